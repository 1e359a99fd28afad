"""Assertions about one file, such as ``report.md contains Total``."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from ....protocol.errors import KernelError
from ....workspace.hashes import file_sha256
from ....workspace.patterns import spellings
from ....workspace.text import clean, read_text

_FORM = re.compile(
    r"(.+?) (?:(exists|not-empty|changed)|(contains) (.+)"
    r"|(sha256) ([0-9a-fA-F]{64})|(json) (.+=.*))",
    re.DOTALL,
)
_LARGEST_READ = 256 * 2**20
_MISSING = object()


@dataclass(frozen=True)
class Expectation:
    path: str
    test: str
    value: str = ""

    @classmethod
    def parse(cls, text: str) -> "Expectation":
        if found := _FORM.fullmatch(text.strip()):
            return cls(*(part for part in found.groups() if part is not None))
        raise KernelError(
            "invalid_expectation",
            f"{text!r} is not an assertion about a file.",
            hint="Write a path, then one of: exists, not-empty, changed, contains TEXT, "
            "sha256 HEX, json KEY.KEY=VALUE.",
        )

    def __str__(self) -> str:
        return f"{self.path} {self.test} {self.value}".rstrip()

    def fault(self, root: Path, *, changed: bool) -> str | None:
        """What is wrong, or None if the assertion holds."""
        file = root / self.path
        if spellings(root, self.path) is None:
            return "it leads outside the project"
        if self.test == "changed":
            return None if changed else "it has not changed"
        if not file.exists():
            return "it does not exist"
        if self.test == "exists":
            return None
        if not file.is_file():
            return "it is not a file"
        try:
            return self._content_fault(file)
        except KernelError as error:
            return error.message.rstrip(".")
        except (OSError, ValueError, RecursionError) as error:
            return f"it cannot be read ({error})"

    def _content_fault(self, file: Path) -> str | None:
        if self.test == "not-empty":
            return "it is empty" if is_blank(file) else None
        if self.test == "sha256":
            return (
                None if (hash := file_sha256(file)) == self.value.lower() else f"its hash is {hash}"
            )
        text = read_text(file, limit=_LARGEST_READ)
        if self.test == "contains":
            return None if clean(self.value) in text else "that text is not in it"
        key, _, wanted = (part.strip() for part in self.value.partition("="))
        found = _at(json.loads(text), key.split("."))
        if found is _MISSING:
            return f"it has no {key}"
        return None if _equals(found, wanted) else f"{key} is {json.dumps(found)[:200]}"


def is_blank(file: Path) -> bool:
    """Whether it holds nothing but white space, in whichever encoding."""
    if not file.is_file():
        return True
    with suppress(KernelError):
        return file.stat().st_size < 4096 and not read_text(file, limit=2**20).strip()
    return file.stat().st_size == 0


def _at(data: Any, keys: list[str]) -> Any:
    for key in keys:
        if isinstance(data, list):
            data = {str(index): item for index, item in enumerate(cast("list[Any]", data))}
        if not isinstance(data, dict) or key not in data:
            return _MISSING
        data = cast("Any", data[key])
    return data


def _equals(found: Any, wanted: str) -> bool:
    with suppress(ValueError):
        value = json.loads(wanted)
        if found == value and isinstance(found, bool) == isinstance(value, bool):
            return True
    return found == wanted
