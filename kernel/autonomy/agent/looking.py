"""Listing, searching and reading, within the mirror and within a size."""

from collections import Counter

from ....protocol.errors import KernelError
from ....workspace.diffs import is_binary
from ....workspace.patterns import matches
from ....workspace.secret_files import holds_secrets
from ...mirror import trees
from ...mirror.copies import WorkingCopy

_MOST_LINES = 250
_MOST_HITS = 40
_LINE_CHARACTERS = 200


class Window:
    """The files that the model may see: the mirror's, less those in cold storage."""

    def __init__(self, copy: WorkingCopy, cold: tuple[str, ...], characters: int) -> None:
        self._copy = copy
        self._cold = cold
        self._characters = characters

    def path(self, path: str) -> str:
        """The path, unless it leaves the mirror or names what no model may see."""
        if path != ".":
            self._copy.path(path)
        if holds_secrets(path) or matches(self._cold, path):
            raise KernelError(
                "permission_denied",
                f"{path!r} may hold secrets or is in cold storage, so no model sees it.",
                hint="Do without it.",
            )
        return path

    def text(self, path: str) -> str | None:
        """None if there is no such file. Bytes that are not UTF-8 survive being written back."""
        if path == "." or self._copy.path(path).is_dir():
            raise KernelError("not_text", f"{path!r} is a folder.", hint="List it instead.")
        if trees.state_of(self._copy.work, path) is None:
            return None
        if is_binary(content := trees.read_file(self._copy.work, path)):
            raise KernelError(
                "not_text", f"{path!r} is binary, or too large.", hint="Do without it."
            )
        return content.decode(errors="surrogateescape")

    def listing(self, folder: str) -> str:
        prefix = "" if folder == "." else f"{folder}/"
        below = [path for path in self._files() if path.startswith(prefix)]
        if not below:
            raise KernelError(
                "not_in_project",
                f"There is no folder {folder!r}.",
                hint='Read a file, or list ".".',
            )
        if sum(len(path) + 1 for path in below) <= self._characters:
            return "\n".join(below)
        tops = Counter("".join(path.removeprefix(prefix).partition("/")[:2]) for path in below)
        return self._fitted(
            [
                f"{prefix}{top} ({n} files)" if top[-1] == "/" else prefix + top
                for top, n in tops.items()
            ]
        )

    def search(self, text: str) -> str:
        """For the text as it is, in any letter case: a pattern could run for ever."""
        wanted, hits = text.strip().casefold(), list[str]()
        for path in self._files():
            if is_binary(content := trees.read_file(self._copy.work, path)):
                continue
            if wanted in path.casefold():
                hits.append(path)
            if wanted in (whole := content.decode(errors="replace")).casefold():
                hits += [
                    f"{path}:{number}: {line.strip()[:_LINE_CHARACTERS]}"
                    for number, line in enumerate(whole.split("\n"), 1)
                    if wanted in line.casefold()
                ][: _MOST_HITS + 1]
            if len(hits) > _MOST_HITS:
                return f"{self._fitted(hits[:_MOST_HITS])}\n(There are more. Be more exact.)"
        return self._fitted(hits) or "Nothing was found."

    def read(self, path: str, first: int) -> str:
        if (text := self.text(path)) is None:
            return f"{path} does not exist. An edit with an empty `old` would create it."
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        start = end = min(max(first, 1), len(lines)) - 1
        room = self._characters
        while end < min(len(lines), start + _MOST_LINES) and (
            end == start or len(lines[end]) < room
        ):
            room -= len(lines[end]) + 1
            end += 1
        shown = "\n".join(lines[start:end])[: self._characters]
        return f"{path}, lines {start + 1} to {end} of {len(lines)}:\n{shown}"

    def _files(self) -> list[str]:
        tree = self._copy.scan()
        return sorted(p for p in tree if tree[p] != trees.IRREGULAR and not matches(self._cold, p))

    def _fitted(self, lines: list[str]) -> str:
        text = "\n".join(lines)
        if len(text) <= self._characters:
            return text
        kept = text[: self._characters].rpartition("\n")[0]
        return f"{kept}\n({len(lines) - len(kept.splitlines())} more are left out.)"
