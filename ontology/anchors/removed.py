"""The paths and symbols that a checkout once had, and what took them away."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath

from ...codegraph import past
from ...codegraph.code import Place, last_part
from ...codegraph.symbols import language_of
from ...workspace.tree import Edits
from .judging import Judge, Stale
from .naming import Mention, ends_in

_WORD = re.compile(r"\w+")


class Removed:
    """``replaced`` is what some edits replaced, and ``cause`` names them for a reader.

    Without ``history``, only what those edits removed is known.
    """

    def __init__(
        self, judge: Judge, replaced: Edits, cause: str, history: past.Removals | None = None
    ) -> None:
        self._judge, self._cause, self._history = judge, cause, history
        self._old = {path: file.id for path, file in replaced.items() if file}
        self._deleted = [path for path in self._old if not judge.tree.get(path)]

    @property
    def is_anything(self) -> bool:
        return bool(self._history or self._deleted or self._dropped)

    def may_be_named_in(self, text: str) -> bool:
        """A quick look, which spares most documents and lines the search for their mentions."""
        if self._history and not self._old_words.isdisjoint(_WORD.findall(text)):
            return True
        return any(name in text for name in self._names)

    def path(self, path: str) -> Stale | None:
        """What became of a file or a folder that is not there."""
        if not (fate := self._fate(path)):
            return None
        # What git ignores is made by a build, or by each user for themselves.
        git = self._judge.code.checkout.git
        is_ignored = git and git.line("check-ignore", "--", path, f"{path}/")
        return None if is_ignored else Stale(path, f"{path} was {fate}.")

    def symbols(self, named: Collection[Mention]) -> dict[Mention, Stale]:
        """Those that a file once defined, and whose name no source file has any more."""
        code, history = self._judge.code, self._history
        names = {last_part(mention.symbol or "") for mention in named}
        absent = code.absent(names if history else names & self._dropped.keys())
        steps = history.words(absent) if history else {}
        found: dict[Mention, Stale] = {}
        for mention in named:
            if (name := last_part(mention.symbol or "")) in absent and mention not in found:
                versions = [(path, self._old[path], self._cause) for path in self._dropped[name]]
                versions += [(s.path, s.before or "", str(s)) for s in steps.get(name, ())]
                if stale := self._last_definition(mention.symbol or "", versions):
                    found[mention] = stale
        return found

    def _fate(self, path: str) -> str | None:
        if any(f"{deleted}/".startswith(f"{path}/") for deleted in self._deleted):
            heir = self._judge.copy_of(self._old.get(path))
            return f"renamed to {heir} by {self._cause}" if heir else f"removed by {self._cause}"
        if self._history and (step := self._history.paths.get(path)):
            heir = past.new_path(self._history.git, step) if step.path == path else None
            return f"renamed to {heir} by {step}" if heir else f"removed by {step}"
        return None

    @cached_property
    def _old_words(self) -> set[str]:
        """The longest word in the name of each symbol, file and folder that commits removed."""
        assert self._history
        paths = (path for path in self._history.paths if not self._judge.paths.ending_in(path))
        names = {path.rpartition("/")[2] for path in paths}
        names |= self._judge.code.absent(self._history.lost_words)
        return {max(_WORD.findall(name), key=len, default="") for name in names}

    @cached_property
    def _names(self) -> set[str]:
        """Those of the symbols, the files and the folders that the edits removed."""
        folders = {str(above) for path in self._deleted for above in PurePosixPath(path).parents}
        left = self._judge.tree.files
        emptied = (f for f in folders - {"."} if not any(p.startswith(f"{f}/") for p in left))
        absent = self._judge.code.absent(list(self._dropped))
        return {*absent, *(path.rpartition("/")[2] for path in (*self._deleted, *emptied))}

    @cached_property
    def _dropped(self) -> dict[str, list[str]]:
        """For each name, the files that the edits took a definition of it from."""
        found = defaultdict[str, list[str]](list)
        for path in filter(language_of, self._old):
            if not (now := self._judge.tree.get(path)) and self._judge.copy_of(self._old[path]):
                continue  # It was moved whole.
            if now and not self._judge.code.lost_a_word(path, self._old[path], now.id):
                continue
            kept = self._judge.code.symbols(path, now.id) if now else ()
            old = self._judge.code.symbols(path, self._old[path])
            for name in {last_part(s.name) for s in old} - {last_part(s.name) for s in kept}:
                found[name].append(path)
        return found

    def _last_definition(self, written: str, versions: list[tuple[str, str, str]]) -> Stale | None:
        for path, blob, cause in versions:
            if not past.is_product_source(path):
                continue
            for symbol in self._judge.code.symbols(path, blob):
                # A field's name alone may as well be an argument's or a setting's, anywhere.
                is_bare_field = (
                    symbol.kind == "variable" and "." in symbol.name and "." not in written
                )
                if ends_in(Place(path, symbol), written) and not is_bare_field:
                    reason = f"{symbol.name} in {path} was removed by {cause}."
                    return Stale(path, reason, symbol.name)
        return None
