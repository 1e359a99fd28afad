"""Which URLs may be fetched. These are pure decisions: nothing here opens a connection."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import parse_qsl, quote, urlsplit

from ....protocol.errors import KernelError
from ...model.capabilities import Capabilities

Address = IPv4Address | IPv6Address

_PORTS = {"http": 80, "https": 443}
_SECRET_PARAMETERS = ("token", "password", "passwd", "secret", "apikey", "signature", "credential")
_CARRY_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::/96"), ip_network("::ffff:0:0/96"))


@dataclass(frozen=True)
class Target:
    """A URL in the one spelling that is both judged and requested."""

    scheme: str
    host: str
    port: int
    path: str

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        authority = self.authority.removesuffix(f":{_PORTS[self.scheme]}")
        return f"{self.scheme}://{authority}{self.path}"


def parse_target(url: str, *, redirected: bool = False) -> Target:
    """No error repeats the URL, which may hold a secret.

    A server may redirect to a URL that it has signed itself, so only then may a query carry one.
    """
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").rstrip(".").encode("idna").decode().lower()
        port = parts.port or _PORTS[parts.scheme]
        if parts.scheme not in _PORTS or not host.translate(_PUNCTUATION).isalnum():
            raise ValueError
    except (ValueError, KeyError):
        raise KernelError(
            "invalid_url",
            "Only a well-formed http or https URL can be fetched.",
            hint="Write it like https://example.org/file.txt.",
        ) from None
    names = [name.lower().translate(_PUNCTUATION) for name, _ in parse_qsl(parts.query)]
    in_query = not redirected and any(name.endswith(_SECRET_PARAMETERS) for name in names)
    if "@" in parts.netloc or in_query:
        raise KernelError(
            "credentials_in_url",
            f"The URL for {host} carries a credential, which would end up in the audit.",
            hint="Use a public URL, or download the file yourself and fetch it from the project.",
        )
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Target(parts.scheme, host, port, quote(path, safe="%/?&=:@+,;$!*'()~"))


_PUNCTUATION = str.maketrans("", "", ".-_:")


def check_host(
    target: Target, capabilities: Capabilities, addresses: Sequence[Address] = ()
) -> None:
    """Refuse a host that the lists rule out.

    Ask once before its name is looked up, since a look-up already tells the name's owner
    something, and again with the ``addresses`` that it has.
    """
    named = _as_address(target.host)
    literal = [] if named is None else [named]
    blocked = any(
        _covers(entry, target.host, [*literal, *addresses]) for entry in capabilities.blocked_hosts
    )
    allowed = not capabilities.allowed_hosts or any(
        _covers(entry, target.host, literal) for entry in capabilities.allowed_hosts
    )
    if blocked or not allowed:
        raise KernelError(
            "host_blocked",
            f"The policy's {'blocked' if blocked else 'allowed'}_hosts rules out {target.host}.",
            hint="The operator can change that list under capabilities in .kk/policy.yaml.",
        )


def is_private(address: Address) -> bool:
    """Whether it is anything but an ordinary address on the internet."""
    address = _unwrapped(address)
    return not address.is_global or address.is_multicast


def _covers(entry: str, host: str, addresses: Sequence[Address]) -> bool:
    with suppress(ValueError):
        network = ip_network(entry.strip(), strict=False)
        return any(form in network for a in addresses for form in (a, _unwrapped(a)))
    name = entry.strip().lower().removeprefix("*.").strip(".")
    with suppress(UnicodeError):
        name = name.encode("idna").decode()
    return name in ("*", host) or host.endswith(f".{name}")


def _as_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 address stands for, if it is of such a kind."""
    if isinstance(address, IPv6Address):
        if any(address in network for network in _CARRY_IPV4):
            return IPv4Address(address.packed[-4:])
        return address.sixtofour or address
    return address
