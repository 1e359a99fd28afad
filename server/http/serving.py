"""Listening on a port."""

import socket
import ssl

import uvicorn
from starlette.types import ASGIApp

from ...protocol.errors import KernelError


def listen(host: str, port: int) -> socket.socket:
    """A socket that queues clients from now on. Port 0 takes any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise KernelError(
            "cannot_listen",
            f"Cannot listen on {host}, port {port}: {error}",
            hint="Choose another with --port; 0 takes any free one.",
        ) from None
    # Headers and body are two writes, and the second would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket, *, tls: bool = False) -> str:
    host, port = listener.getsockname()[:2]
    return f"http{'s' if tls else ''}://{f'[{host}]' if ':' in host else host}:{port}"


def web_server(
    app: ASGIApp, certificate: str | None = None, key: str | None = None
) -> uvicorn.Server:
    """``.run([listener])`` serves until a signal comes or ``.should_exit`` is set."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=5,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise KernelError(
            "invalid_certificate",
            f"The certificate or its key cannot be used: {error}",
            hint="Give PEM files with --tls-cert and --tls-key.",
        ) from None
    return uvicorn.Server(config)
