"""YAML, with the file and line in every error."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ...protocol.errors import KernelError
from ...protocol.text import clean
from ...workspace import limits
from ...workspace.text import read_text

# The library lets the last three out for a bad escape or directive.
_REFUSALS = (YAMLError, ValueError, AssertionError, OverflowError)
_INDENT = re.compile(r"^[ \t\xa0]+", re.MULTILINE)
_HARD_SPACE = re.compile(r"(?<=[:-])\xa0")


def read_yaml(path: Path) -> Any:
    """The data of a YAML file, as ``parse_yaml`` gives it."""
    return parse_yaml(read_text(path, limit=limits.YAML_CHARS * 4), name=str(path))


def parse_yaml(text: str, *, name: str, first_line: int = 1, as_written: bool = False) -> Any:
    """Plain data: dictionaries with string keys, lists, strings, numbers, booleans and None.

    Dates stay strings, for ``parse_time``. An empty document is None. Tabs may indent.
    With ``as_written`` numbers stay strings too, so that ``3.10`` and ``01234`` keep their zeros.
    """
    return Document(text, name, first_line, as_written).data


def _loader() -> Any:
    loader: Any = YAML(typ="safe", pure=True)
    loader.max_depth = limits.NESTING
    return loader


class Document:
    """Parsed YAML that still knows the line of each value."""

    def __init__(self, text: str, name: str, first_line: int = 1, as_written: bool = False) -> None:
        self._typed = ("null", "bool") if as_written else ("null", "bool", "int", "float")
        self._name, self._first_line = name, first_line
        self._values_left = limits.YAML_VALUES
        if len(text) > limits.YAML_CHARS:
            raise self.error(f"it holds more than {limits.YAML_CHARS // limits.MIB} MiB", 0)
        self._loader = _loader()
        self._root = self._compose(_HARD_SPACE.sub(" ", text))
        self.data = None if self._root is None else self._plain(self._root, 0)

    def error(self, cause: str, line: int) -> KernelError:
        line += self._first_line
        return KernelError(
            "invalid_yaml",
            f"{self._name}, line {line}: {cause}.",
            hint="Mend that line. Put quotes around a value that holds ': ' or starts with a sign.",
            file=self._name,
            line=line,
        )

    def line_of(self, keys: Sequence[str | int]) -> int:
        node, line = self._root, 0
        for key in keys:
            members: dict[str | int, tuple[Any, Any]] = {}
            if node and node.id == "mapping":
                members = {label.value: (label, value) for label, value in node.value}
            elif node and node.id == "sequence":
                members = {index: (item, item) for index, item in enumerate(node.value)}
            if key in members:
                label, node = members[key]
                line = label.start_mark.line
        return line

    def _compose(self, text: str) -> Any:
        spaced = _INDENT.sub(lambda found: found[0].replace("\xa0", " ").expandtabs(4), text)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if spaced != text:
                with suppress(*_REFUSALS):
                    return _loader().compose(text)
            try:
                return self._loader.compose(spaced)
            except MaxDepthExceededError as error:
                raise self._too_deep(cast("Any", error).problem_mark.line) from None
            except MarkedYAMLError as error:
                marked = cast("Any", error)
                mark = marked.problem_mark or marked.context_mark
                raise self.error(marked.problem or marked.context, mark.line) from None
            except _REFUSALS as error:
                raise self.error(str(error).partition("\n")[0], 0) from None

    def _plain(self, node: Any, depth: int) -> Any:
        line: int = node.start_mark.line
        self._values_left -= 1
        if self._values_left < 0:
            raise self.error(f"it expands to more than {limits.YAML_VALUES:,} values", line)
        if depth > limits.NESTING:
            raise self._too_deep(line)
        if node.id == "sequence":
            return [self._plain(item, depth + 1) for item in node.value]
        if node.id == "mapping":
            return self._mapping(node, depth)
        if str(node.tag).rpartition(":")[2] in self._typed:
            with suppress(ValueError, LookupError):
                return self._loader.constructor.construct_object(node)
        return clean(node.value)

    def _mapping(self, node: Any, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for label, member in node.value:
            line: int = label.start_mark.line
            if label.id != "scalar":
                raise self.error("a key must be plain text", line)
            key, value = clean(label.value), self._plain(member, depth + 1)
            if key in own:
                raise self.error(f"the key '{key}' appears twice", line)
            if key != "<<":
                own[key] = value
                continue
            for base in cast("list[Any]", value) if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self.error("only a mapping can be merged", line)
                merged = cast("dict[str, Any]", base) | merged
        return merged | own

    def _too_deep(self, line: int) -> KernelError:
        return self.error(f"it is nested more than {limits.NESTING} levels deep", line)
