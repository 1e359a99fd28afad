"""The release number, which client and daemon compare on every request."""

VERSION = "0.3.0"


def is_newer(version: str) -> bool:
    """Whether ``version`` is a later release than this one."""
    return _numbers(version) > _numbers(VERSION)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
