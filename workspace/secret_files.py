"""The files that usually hold secrets, which are kept from agents and from their commands."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .checkout import Checkout
from .folders import files_below
from .ignoring import is_debris, is_reserved

_SECRET = re.compile(
    r"(?:^|/)(?:\.env(?!\.(?:example|sample|template|dist)$)(?:[.-][^/]*|rc)?|[^/]+\.env"
    r"|\.(?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*"
    r"|\.?(?:credentials|secrets?)(?:(?:\.[\w-]+)?\.(?:json|ya?ml|toml|ini|txt|xml|properties))?"
    r"|[^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore|kdbx|ppk|gpg|tfvars|tfstate))$"
    r"|(?:^|/)\.(?:ssh|aws|gnupg)/",
    re.IGNORECASE,
)
_FOLDERS = ("secrets", ".secrets")
_TEMPLATES = (".example", ".sample", ".template")
_MARKS_OF_A_TOOLS_FOLDER = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_CODE_OR_TEST_DATA = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|fixtures|testdata)/|\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb)$"
)


def is_named_as_secret(path: str) -> bool:
    return _SECRET.search(path) is not None


def holds_secrets(path: str) -> bool:
    *folders, name = path.casefold().split("/")
    by_name = is_named_as_secret(path) or name.startswith(".env.")
    return not name.endswith(_TEMPLATES) and (by_name or any(f in _FOLDERS for f in folders))


def secret_files(root: Path) -> Iterator[Path]:
    """Those below ``root``, with links followed.

    Left out are those that the project's tests may need: the ones that git tracks, which it would
    show anyway, and new code and test data that it does not ignore.
    """

    def skip(path: str) -> bool:
        marks = _MARKS_OF_A_TOOLS_FOLDER if path.endswith("/") else ()
        made = any(os.path.lexists(f"{root}/{path}{mark}") for mark in marks)
        return made or is_debris(path) or is_reserved(path)

    found = [path for path, _ in files_below(root, skip) if holds_secrets(path)]
    git = Checkout(root).git if found else None
    needed: set[str] = set()
    if git:
        new = git.fields("ls-files", "-z", "--others", "--exclude-standard")
        needed.update(git.fields("ls-files", "-z", "--recurse-submodules"))
        needed.update(filter(_CODE_OR_TEST_DATA.search, new))
    for path in found:
        file = Path(os.path.realpath(root / path))
        if path not in needed and file.is_relative_to(root) and file.is_file():
            yield file
