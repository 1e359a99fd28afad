"""One real ``kk serve`` for these tests, which keep apart by using scopes of their own."""

import itertools
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

from knowledge_kernel import connect
from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.protocol.project import Project

KK = str(Path(sys.executable).with_name("kk"))


class Served:
    kk = KK

    def __init__(self, root):
        self.root = root
        self.url = ""
        self._numbers = itertools.count()

    @contextmanager
    def serving(self, *options):
        command = [KK, "serve", "--port", "0", "--json", *options]
        with subprocess.Popen(command, cwd=self.root, stdout=subprocess.PIPE) as process:
            try:
                yield json.loads(process.stdout.readline())["url"]
            finally:
                process.terminate()

    def local(self, agent=None):
        return connect(self.root, agent=agent, operator_token=operator_token())

    def issue(self, role="writer", scope=None, **options):
        name = f"holder-{next(self._numbers)}"
        with self.local(scope or name) as kk:
            return kk.token.create(name, role=role, **options)

    def client(self, issued, **options):
        return connect(url=self.url, token=issued.token, **options)

    def request(self, path, issued=None, *, method="POST", url=None, headers=(), **options):
        headers = {
            **({"Authorization": f"Bearer {issued.token}"} if issued else {}),
            **dict(headers),
        }
        with httpx2.Client(trust_env=False, timeout=600) as http:
            return http.request(method, (url or self.url) + path, headers=headers, **options)


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    served = Served(tmp_path_factory.mktemp("served"))
    subprocess.run([KK, "init", "--backend", "local"], cwd=served.root, check=True)
    with Project(served.root).config_file.open("a") as config:
        config.write('\n[recall]\nembedder = "none"\n')
    stop_daemon(Project(served.root))
    with served.serving("--rate", "1000000", "--max-body", "256") as served.url:
        yield served
    stop_daemon(Project(served.root))
