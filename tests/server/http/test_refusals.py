"""What keeps a server from starting, or a client from using one."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from knowledge_kernel import connect
from knowledge_kernel.server.http.app import listen, web_server


def test_a_port_that_is_taken_and_a_bad_certificate_are_named(tmp_path, refused):
    with listen("127.0.0.1", 0) as taken:
        refused("cannot_listen", listen, *taken.getsockname())
    (file := tmp_path / "certificate.pem").write_text("rubbish")
    refused("invalid_certificate", web_server, lambda *_: None, str(file), str(file))


def test_another_kind_of_server_is_told_apart(refused, monkeypatch):
    class Page(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("KK_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("KK_TOKEN", "any")
        with connect() as kk:
            assert "404" in refused("not_a_server", kk.recall, "anything").message


def test_tokens_are_listed_without_their_secrets(kk, operator, host, refused):
    issued = operator.token.create("ci", role="reader")
    listed = kk.token.list()
    assert [(token.name, token.role) for token in listed.tokens] == [("ci", "reader")]
    assert issued.token not in str(listed)
    (host.project.store / "tokens.json").write_text("[")
    refused("tokens_damaged", kk.token.list)
