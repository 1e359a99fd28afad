"""Every server here is started by the test, on loopback."""

import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from knowledge_kernel.protocol.errors import KernelError

pytestmark = pytest.mark.slow


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        if self.path.startswith("/to/"):
            self.answer(302, b"", Location=self.path.removeprefix("/to/"))
        elif self.path == "/loop":
            self.answer(302, b"", Location="/loop")
        elif self.path == "/cut":
            self.answer(200, b"half", length=100)
        elif self.path.endswith("service=git-upload-pack"):
            refs = b"001e# service=git-upload-pack\n0000" + self.upload_pack("--advertise-refs")
            self.answer(
                200, refs, **{"Content-Type": "application/x-git-upload-pack-advertisement"}
            )
        else:
            self.answer(200 if self.path == "/data.txt" else 404, b"payload")

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200, self.upload_pack(input=request))

    def upload_pack(self, *options, input=b""):
        command = ["git", "upload-pack", "--stateless-rpc", *options, self.server.repository]
        return subprocess.run(command, input=input, capture_output=True).stdout

    def answer(self, status, body, length=None, **headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": length or len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def serve():
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def fetch(kk, operator):
    """Fetches into one mirror with an operator who approves everything."""
    mirror = kk.mirror.init(network=True).id

    def call(**source):
        try:
            return kk.mirror.fetch(mirror, **source)
        except KernelError as error:
            if error.code != "waiting_for_approval":
                raise
            operator.approvals.approve(error.details["approval"])
            return call(**source)

    call.mirror = mirror
    return call


def test_the_network_is_off_unless_enabled(kk, serve, refused):
    server = serve()
    refused("network_disabled", kk.mirror.fetch, kk.mirror.init().id, url=f"{server.url}/data.txt")
    assert server.seen == []
    assert [(r.layer, r.verdict) for r in kk.capability.log().rulings] == [("network", "denied")]


def test_the_layer_and_each_private_host_are_approved_before_contact(kk, operator, serve, refused):
    first, second = serve(), serve()
    mirror, url = kk.mirror.init(network=True).id, f"{first.url}/to/{second.url}/data.txt"
    for subject, untouched in ((None, first), (first.url[7:], first), (second.url[7:], second)):
        waiting = refused("waiting_for_approval", kk.mirror.fetch, mirror, url=url)
        assert untouched.seen == []
        assert operator.approvals.approve(waiting.details["approval"]).subject == subject
    assert kk.mirror.fetch(mirror, url=url).files == ["data.txt"]
    assert "+payload" in kk.mirror.plan(mirror).diff


@pytest.mark.parametrize("rule", ["blocked_hosts: [localhost]", "allowed_hosts: [127.0.0.1]"])
def test_the_lists_bind_a_redirect(root, operator, serve, fetch, refused, rule):
    (root / ".kk/policy.yaml").write_text(f"capabilities:\n  {rule}\n")
    operator.policy.apply()
    first, second = serve(), serve()
    onward = f"http://localhost:{second.server_port}/data.txt"
    refused("host_blocked", fetch, url=f"{first.url}/to/{onward}")
    assert first.seen and not second.seen


def test_a_credential_in_a_url_is_refused_and_not_recorded(root, serve, fetch, refused):
    server = serve()
    url = server.url.replace("//", "//me:hunter2@") + "/data.txt"
    assert "hunter2" not in str(refused("credentials_in_url", fetch, url=url))
    assert server.seen == []
    assert not any(b"hunter2" in f.read_bytes() for f in root.glob(".kk/store/journal*"))


def test_a_failed_download_leaves_nothing(serve, fetch, refused, sh):
    server = serve()
    for path in ("/absent", "/loop", "/cut"):
        refused("download_failed", fetch, url=server.url + path, to="got")
    refused("invalid_url", fetch, url=f"{server.url}/to/file:///absent", to="got")
    assert sh(fetch.mirror, "ls -A").stdout == ""


@pytest.mark.skipif(shutil.which("git") is None, reason="needs git")
def test_a_repository_arrives_as_plain_files(kk, serve, fetch, tmp_path):
    first, second = serve(), serve()
    second.repository = tmp_path / "library"
    second.repository.mkdir()
    (second.repository / "lib.py").write_text("VERSION = 1\n")
    (second.repository / "link").symlink_to("lib.py")
    script = "git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm first"
    subprocess.run(script, shell=True, cwd=second.repository, check=True)
    fetched = fetch(git=f"{first.url}/to/{second.url}/library.git", to="vendor/library")
    assert fetched.files == ["vendor/library/lib.py", "vendor/library/link"]
    assert "+VERSION = 1" in kk.mirror.plan(fetch.mirror).diff
