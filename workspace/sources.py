"""Which of a checkout's files are the team's own text.

Generated, minified, vendored, binary and secret files are not. ``linguist-generated`` and
``linguist-vendored`` in ``.gitattributes`` overrule the guess at the first three, either way.
"""

import re
from collections.abc import Collection

from ..protocol.errors import KernelError
from ..protocol.text import decode
from .git import Git
from .secret_files import holds_secrets, is_named_as_secret
from .symbols.languages import language_of

_BINARY = re.compile(
    r"\.(?:png|jpe?g|gif|ico|webp|avif|bmp|tiff?|svg|pdf|zip|gz|tgz|bz2|xz|zst|7z|tar|jar|whl"
    r"|woff2?|[ot]tf|eot|mp[34]|ogg|wav|webm|mov|so|dylib|dll|exe|[ao]|class|py[co]|wasm|mo)$",
    re.IGNORECASE,
)
_VENDORED = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|_?vendor(?:ed)?|third[-_]?party|3rdparty"
    r"|site-packages|Pods|\.yarn|\.?venv)/"
)
_GENERATED = re.compile(
    r"(?:^|/)(?:dist|__generated__|__pycache__|__snapshots__)/"
    r"|(?:[.-]min\.(?:m?js|css)|\.(?:m?js|css)\.map|\.lockb?|-lock\.(?:json|ya?ml)|\bgo\.sum"
    r"|_pb2(?:_grpc)?\.pyi?|\.pb\.(?:go|cc|h)|[._]generated\.\w+|\.[Dd]esigner\.cs)$"
)
# A comment that says so of its own file, and not one that speaks of generating something else.
_SAYS_GENERATED = re.compile(
    r"^[ \t]*(?:#|//|/?\*|<!--|--|;|\"\"\").*?@generated\b"
    r"|^[^\w\n]+(?:(?:this )?(?:file|code) (?:is |was |has been )?)?(?:auto(?:matically )?-?)?"
    r"generated\b(?: (?:by|from|with|automatically)\b|>|.*do not (?:edit|modify))",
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
    r"(?:^|/)(?:change(?:s|log)|news|history|release.?notes)(?:\.(?:md|rst|txt|adoc))?$", re.I
)
_PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")


def own_paths(git: Git | None, paths: Collection[str]) -> dict[str, bool]:
    """The paths that may be the team's own, each with whether ``.gitattributes`` says it is."""
    plain = [
        path
        for path in paths
        if path.isprintable()
        and not (path.startswith(".kk/") or _is_secret(path) or _BINARY.search(path))
    ]
    declared = _declared_own(git, plain) if git and plain else {}
    return {
        path: path in declared
        for path in plain
        if declared.get(path, not (_VENDORED.search(path) or _GENERATED.search(path)))
    }


def own_text(path: str, content: bytes, *, declared: bool = False) -> str | None:
    """The file's text, or None if its content shows that it is not the team's own."""
    try:
        text = decode(content, exact=True)
    except KernelError:
        return None
    if _PRIVATE_KEY.search(head := text[:_HEAD_CHARACTERS]):
        return None
    is_minified = path.endswith(_MINIFIABLE) and len(text) > _MINIFIED_LINE_LENGTH * (
        text.count("\n") + 2
    )
    return None if not declared and (is_minified or _SAYS_GENERATED.search(head)) else text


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
