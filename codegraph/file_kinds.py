"""Which of a checkout's files are the team's own text.

Generated, minified, vendored, binary and secret files are not. ``linguist-generated`` and
``linguist-vendored`` in ``.gitattributes`` overrule the guess at the first three, either way.
"""

import re
from collections.abc import Collection
from enum import Enum
from functools import lru_cache

from ..protocol.errors import KernelError
from ..protocol.text import decode
from ..workspace.git import Git
from ..workspace.secret_files import holds_secrets, is_named_as_secret
from .symbols.languages import language_of


class Reason(Enum):
    """Why something is left out of the index."""

    BINARY = "binary"
    SECRET = "may hold secrets"
    VENDORED = "vendored"
    GENERATED = "generated"
    MINIFIED = "minified"
    DECLARED = "vendored or generated, says .gitattributes"
    KERNELS_OWN = "the kernel's own"
    NAME = "its name cannot be printed"
    LINK = "a link"
    LARGE = "too large, so only its path is indexed"
    IGNORED = "ignored by git"
    CLONE = "another clone, whose files and rules are not this project's"


_BINARY = re.compile(
    r"\.(?:png|jpe?g|gif|ico|webp|avif|bmp|tiff?|svg|pdf|zip|gz|tgz|bz2|xz|zst|7z|tar|jar|whl"
    r"|woff2?|[ot]tf|eot|mp[34]|ogg|wav|webm|mov|so|dylib|dll|exe|[ao]|class|py[co]|wasm|mo)$",
    re.IGNORECASE,
)
# An application may have pages about its vendors, so such a name counts only where copies are kept.
_VENDORED = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|_vendor|vendored|site-packages|\.yarn|\.venv)/"
    r"|(?:^|(?:^|/)(?:static|assets|public|wwwroot|js|javascripts|css|deps|ios)/)"
    r"(?:vendor|third[-_]?party|3rdparty|Pods|venv)/"
    r"|/(?:vendor/(?=[\w-]+\.[a-z]+/|modules\.txt$|bundle/|composer/)|venv/(?=[Ll]ib/|bin/|Scripts/))"
)
_GENERATED = re.compile(
    r"^dist/|/dist/(?=.*\.(?:[cm]?js|d\.[cm]?ts|css|html|map)$)"
    r"|(?:^|/)(?:__generated__|__pycache__|__snapshots__)/"
    r"|(?:[.-]min\.(?:m?js|css)|\.(?:m?js|css)\.map|\.lockb?|-lock\.(?:json|ya?ml)|\bgo\.sum"
    r"|_pb2(?:_grpc)?\.pyi?|\.pb\.(?:go|cc|h)|[._]generated\.\w+|\.[Dd]esigner\.cs)$"
)
# A comment that says so of its own file, and not one that tells how some value is generated.
_SAYS_GENERATED = re.compile(
    r"^[ \t]*(?:#|//|/?\*|<!--|--|;|\"\"\")[^\w\n]*(?:@generated\b|auto-?generated ?/?>"
    r"|this (?:file|code) (?:is |was |has been )(?:auto(?:matically )?-?)?@?generated\b"
    r"|this is an auto-?generated (?:file|code)\b"
    r"|(?:(?:file|code) )?(?:auto(?:matically )?-?)?generated\b.*\n?.*do not (?:edit|modify))",
    re.IGNORECASE | re.MULTILINE,
)
_PRIVATE_KEY = re.compile(r"^-----BEGIN [A-Z ]*PRIVATE KEY", re.MULTILINE)
_HEAD_CHARACTERS = 600
_MINIFIABLE = (".js", ".mjs", ".cjs", ".css", ".json", ".html")
_MINIFIED_LINE_LENGTH = 300

_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|testing|e2e)(?:[-_][\w-]+)?/|[-_.][Tt]ests?/"
    r"|(?:^|/)(?:test[-_][^/]*|tests?\.\w+)$|(?:[-_.](?:test|spec)s?|[a-z0-9]Tests?|Spec)\.\w+$"
)
_CHANGE_LOG = re.compile(
    r"(?:^|/)(?:change(?:s|log)|news|history|release.?notes)(?:\.(?:md|rst|txt|adoc))?$"
    r"|(?:^|/)(?:changelogs?|release.?notes|releases(?=/v?\d))[-_./].*\.(?:mdx?|rst|txt|adoc)$",
    re.I,
)
_PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")


def own_paths(git: Git | None, paths: Collection[str]) -> dict[str, bool]:
    """The paths that may be the team's own, each with whether ``.gitattributes`` says it is."""
    plain = [path for path in paths if not _never_read(path)]
    declared = _declared_own(git, plain) if git and plain else {}
    return {path: path in declared for path in plain if declared.get(path, not _guessed(path))}


def own_text(path: str, content: bytes, *, declared: bool = False) -> str | Reason:
    """The file's text, or why its content shows that it is not the team's own."""
    try:
        text = decode(content, exact=True)
    except KernelError:
        return Reason.BINARY
    if _PRIVATE_KEY.search(head := text[:_HEAD_CHARACTERS]):
        return Reason.SECRET
    if declared:
        return text
    if path.endswith(_MINIFIABLE) and len(text) > _MINIFIED_LINE_LENGTH * (text.count("\n") + 2):
        return Reason.MINIFIED
    return Reason.GENERATED if _SAYS_GENERATED.search(head) else text


def why_not_own(path: str) -> Reason:
    """For a path that ``own_paths`` leaves out."""
    return _never_read(path) or _guessed(path) or Reason.DECLARED


@lru_cache(maxsize=50_000)
def _never_read(path: str) -> Reason | None:
    if not path.isprintable():
        return Reason.NAME
    if path.startswith(".kk/"):
        return Reason.KERNELS_OWN
    return Reason.SECRET if _is_secret(path) else Reason.BINARY if _BINARY.search(path) else None


@lru_cache(maxsize=50_000)
def _guessed(path: str) -> Reason | None:
    if _VENDORED.search(path):
        return Reason.VENDORED
    return Reason.GENERATED if _GENERATED.search(path) else None


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def is_change_log(path: str) -> bool:
    return _CHANGE_LOG.search(path) is not None


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE)


def _declared_own(git: Git, paths: Collection[str]) -> dict[str, bool]:
    fields = git.run(
        *("check-attr", "-z", "--stdin", "linguist-generated", "linguist-vendored"),
        input="".join(f"{path}\0" for path in paths).encode(),
    )
    own: dict[str, bool] = {}
    answers = fields.decode().split("\0")
    for path, value in zip(answers[::3], answers[2::3], strict=False):
        if value != "unspecified":
            own[path] = own.get(path, True) and value in ("unset", "false")
    return own


def _is_secret(path: str) -> bool:
    """Source code in a folder named ``secrets`` handles them, and is the team's own."""
    return is_named_as_secret(path) or (holds_secrets(path) and language_of(path) is None)
