import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from knowledge_kernel.protocol.project import Project
from knowledge_kernel.recall.models.loading import Models

FETCH = "from knowledge_kernel.recall.models.files import model_file; model_file('a/b', 'x', 'y')"


def test_a_hub_that_cannot_be_reached_is_tried_once(tmp_path):
    calls = []

    def hang_up(hub):
        with suppress(OSError):
            while True:
                with hub.accept()[0] as connection:
                    calls.append(connection.recv(4096))

    with socket.create_server(("127.0.0.1", 0)) as hub:
        threading.Thread(target=hang_up, args=(hub,), daemon=True).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        env["NO_PROXY"] = env["no_proxy"] = "127.0.0.1"
        done = subprocess.run([sys.executable, "-c", FETCH], env=env, capture_output=True)
    assert b"model_not_loaded" in done.stderr
    assert len([call for call in calls if b" /a/b/" in call]) == 1


def test_a_models_folder_may_be_named_from_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "ranker").mkdir()
    models = Models(Project(tmp_path / "shop"))
    assert models.located("~/ranker") == str(tmp_path / "ranker")
    assert models.located("acme/ranker") == "acme/ranker"
