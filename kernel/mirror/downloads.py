"""Fetching a URL or a git repository, with every hop judged before it is contacted."""

import os
import socket
import ssl
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection, HTTPException, HTTPResponse
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urljoin

from ...protocol.errors import KernelError
from ...workspace.folders import remove
from ...workspace.git import clone_command
from ..execution.backends.host import supervise
from ..execution.backends.interface import Command, Limits
from ..execution.governance.addresses import Address, Target, parse_target
from .trees import LARGEST_FILE

#: Refuses a target by raising, or returns the addresses at which it may be contacted.
Admit = Callable[[Target], Sequence[Address]]

_MOST_REDIRECTS = 5
_SILENCE_SECONDS = 30
_TOTAL_SECONDS = 600
_GIT_PROBE = "/info/refs?service=git-upload-pack"
_TRUST_STORES = ("GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR")


def resolve(target: Target) -> list[Address]:
    try:
        found = socket.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise _failed(target, error) from error
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def _failed(target: Target, reason: object) -> KernelError:
    return KernelError(
        "download_failed",
        f"Fetching from {target.host} failed: {reason}.",
        hint="Check the address and the network, then try again.",
    )


def _connect(target: Target, addresses: Sequence[Address]) -> socket.socket:
    # By address, not by name: a second look-up could give another answer than the one judged.
    *others, last = (str(address) for address in addresses)
    for address in others:
        try:
            return socket.create_connection((address, target.port), _SILENCE_SECONDS)
        except OSError:
            continue
    return socket.create_connection((last, target.port), _SILENCE_SECONDS)


@contextmanager
def _get(target: Target, admit: Admit) -> Generator[tuple[Target, Address, HTTPResponse]]:
    for _ in range(_MOST_REDIRECTS + 1):
        addresses = admit(target)
        try:
            with closing(HTTPConnection(target.host, target.port)) as connection:
                link = connection.sock = _connect(target, addresses)
                peer = ip_address(link.getpeername()[0])
                if target.scheme == "https":
                    context = ssl.create_default_context()
                    connection.sock = context.wrap_socket(link, server_hostname=target.host)
                headers = {"Host": target.url.split("/")[2], "User-Agent": "knowledge-kernel"}
                connection.request("GET", target.path, headers=headers)
                response = connection.getresponse()
                if response.status == 200:
                    yield target, peer, response
                    return
        except (OSError, HTTPException) as error:
            raise _failed(target, error) from error
        location = response.getheader("Location")
        if response.status not in (301, 302, 303, 307, 308) or not location:
            raise _failed(target, f"the server answered {response.status}")
        onward = parse_target(urljoin(target.url, location), redirected=True)
        if (target.scheme, onward.scheme) == ("https", "http"):
            raise _failed(target, "it redirects from https to plain http")
        target = onward
    raise _failed(target, f"more than {_MOST_REDIRECTS} redirects")


def download(target: Target, admit: Admit, file: Path) -> None:
    deadline = time.monotonic() + _TOTAL_SECONDS
    with _get(target, admit) as (source, _, response), file.open("wb") as output:
        while chunk := response.read1(2**16):
            output.write(chunk)
            if output.tell() > LARGEST_FILE:
                raise _failed(source, f"it is larger than {LARGEST_FILE >> 20} MiB")
            if time.monotonic() > deadline:
                raise _failed(source, f"it takes longer than {_TOTAL_SECONDS} s")
        if response.length:
            raise _failed(source, "the connection ended early")


def clone(target: Target, admit: Admit, folder: Path, ref: str | None) -> None:
    """Put the files of the repository's newest commit in ``folder``, without its ``.git``.

    Redirects are followed here. git is told the final address, and may go nowhere else.
    """
    probe = replace(target, path=target.path.rstrip("/") + _GIT_PROBE)
    with _get(probe, admit) as (source, address, _):
        pinned = f"[{address}]" if address.version == 6 else address
    settings = (
        "http.followRedirects=false",
        f"http.curloptResolve={source.host}:{source.port}:{pinned}",
        "core.symlinks=false",
    )
    argv = clone_command(source.url.removesuffix(_GIT_PROBE), folder, ref, settings)
    command = Command(argv, Limits(seconds=_TOTAL_SECONDS))
    # With no home and no system file, git finds no credential helper, proxy or URL rewrite.
    env = command.environment({"PATH": os.defpath, "HOME": os.devnull})
    env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
    env |= {"GIT_ALLOW_PROTOCOL": source.scheme}
    env |= {name: os.environ[name] for name in _TRUST_STORES if name in os.environ}
    outcome = supervise(command, cwd=folder.parent, env=env)
    if not outcome.passed:
        raise _failed(source, outcome.stderr.strip()[-300:] or outcome.stopped)
    remove(folder / ".git")
