"""The rules of all the instruction files among a checkout's files, or among a commit's."""

import hashlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...protocol.project import Clone
from ...protocol.redaction import redact
from ...protocol.text import decode
from ...workspace.checkout import Checkout
from ...workspace.limits import MIB
from ...workspace.patterns import matches
from ...workspace.tree import LINK, Files, Tree
from .formats import OVERRIDE, is_personal, may_instruct, recognise, scope_of, split_front_matter
from .guides import guides_named, may_name_guides
from .rule import Origin, Rule

if TYPE_CHECKING:
    from .wording import Item, Wording

#: As far as Claude Code and Gemini CLI follow imports.
_IMPORT_DEPTH = 5
#: A guide may send its reader on to guides for single topics.
_GUIDE_DEPTH = 2
_MOST_LINKS = 8
_LARGEST = MIB
#: ``@package.json`` shows the agent a file. Only prose can hold rules.
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt")
_MAY_IMPORT = re.compile(r"(?i)@.*(?:\.md|\.markdown|\.txt|readme|rules)")

#: Gives the content of these files, and for a link its target.
Read = Callable[[Collection[str]], Mapping[str, bytes]]
Scope = tuple[str, ...] | None


class Parsed:
    """The Markdown is slow to parse, so that waits until its words are needed."""

    def __init__(self, text: str) -> None:
        self.is_empty = not text.strip()
        self.settings, self._body = split_front_matter(text.replace("\xa0", " "))

    @cached_property
    def wording(self) -> "Wording":
        from .wording import read_wording

        return read_wording(self._body)

    @cached_property
    def imports(self) -> tuple["Item", ...]:
        return self.wording.imports if _MAY_IMPORT.search(self._body) else ()

    @cached_property
    def guides(self) -> tuple[str, ...]:
        """The files that it tells its reader to follow, as it writes their paths."""
        items = self.wording.rules if may_name_guides(self._body) else ()
        return tuple(path for item in items for path in guides_named(item.text))


@dataclass(frozen=True)
class FileRules:
    rules: tuple[Rule, ...] = ()
    #: The files that were read: the instruction files and what they import.
    sources: frozenset[str] = frozenset()
    problems: tuple[Problem, ...] = ()
    #: The documents that those tell agents to follow. They hold rules, and stay documents too.
    guides: frozenset[str] = frozenset()


@dataclass
class InstructionReader:
    """Keep it between requests: it reads each version of a file once."""

    _parsed: dict[str, Parsed] = field(default_factory=dict[str, Parsed])
    _targets: dict[str, str] = field(default_factory=dict[str, str])

    def of_tree(self, checkout: Checkout, tree: Tree) -> FileRules:
        """The rules as they stand in a working tree."""

        def read(paths: Collection[str]) -> dict[str, bytes]:
            links = checkout.read_links({path: tree.files[path] for path in paths})
            return checkout.read(tree, paths) | links

        found = self.of_files(tree.files, read)
        return replace(found, problems=(*found.problems, *_in_other_clones(checkout, tree)))

    def of_files(self, files: Files, read: Read, paths: Collection[str] | None = None) -> FileRules:
        """Nothing is read that is not among ``files``, so nothing outside them or ignored.

        With ``paths``, the rules are only those that bind work on one of them.
        """
        return _Reading(files, read, self._parsed, self._targets).rules_for(paths)


class _Reading:
    def __init__(
        self, files: Files, read: Read, parsed: dict[str, Parsed], targets: dict[str, str]
    ) -> None:
        self._files, self._read, self._parsed, self._targets = files, read, parsed, targets
        self._content: dict[str, bytes] = {}
        #: Every scope that a file has, by its own name or by those that link to it or import it.
        self._scopes: dict[str, list[Scope]] = {}
        self._origins: dict[str, list[Origin]] = {}
        self._problems: list[Problem] = []

    def rules_for(self, paths: Collection[str] | None) -> FileRules:
        named = dict(self._named())
        # One call of git for all that is new.
        new = {path for path in named.values() if self._files[path].id not in self._parsed}
        self._content |= self._read(new) if new else {}
        for name, path in named.items():
            if self._is_overridden(name, named):
                continue
            if (found := recognise(name)) and (parsed := self._parse(path)):
                try:
                    scope = scope_of(found, parsed.settings, self._exists)
                except KernelError as error:
                    self._problems.append(Problem.of(error, path, 1))
                    scope = None
                self._apply(name, path, scope, _IMPORT_DEPTH if found.format.imports else 0)
        sources = frozenset(self._scopes)
        self._follow_guides(sources, paths)
        rules, problems = self._rules(paths), tuple(dict.fromkeys(self._problems))
        return FileRules(rules, sources, problems, frozenset(self._scopes) - sources)

    def _is_overridden(self, name: str, named: Mapping[str, str]) -> bool:
        folder, file = posixpath.split(name)
        override = named.get(posixpath.join(folder, OVERRIDE)) if file == "AGENTS.md" else None
        return bool(override and (parsed := self._parse(override)) and not parsed.is_empty)

    def _exists(self, path: str) -> bool:
        if "*" in path:
            return path in self._files
        return any(f"{file}/".startswith(f"{path}/") for file in self._files)

    def _named(self) -> Iterator[tuple[str, str]]:
        """Each name under which an agent finds an instruction file, with the file behind it."""
        for name in sorted(filter(may_instruct, self._files)):
            is_link = self._files[name].mode == LINK
            if not recognise(name) and not (is_link and _may_hold_rules(name)):
                continue
            if (path := self._resolve(name)) and path in self._files:
                yield from [(name, path)] if recognise(name) and not is_personal(path) else []
            elif path and (inside := [p for p in self._files if p.startswith(f"{path}/")]):
                for each in sorted(inside):
                    alias, real = name + each.removeprefix(path), self._resolve(each)
                    if real and real in self._files and recognise(alias):
                        yield alias, real
            else:
                self._report(name, None, "link", f"The link {name}", path)

    def _apply(self, name: str, path: str, scope: Scope, depth: int) -> None:
        # Breadth first, so that a file is reached by its shortest way.
        level, reached = [path], [path]
        for _ in range(depth):
            imported = dict.fromkeys(each for file in level for each in self._imports(file))
            level = [each for each in imported if each not in reached]
            reached += level
        for each in reached:
            self._widen(each, scope)
            self._origins.setdefault(each, []).append(Origin(name, imported=each != path))

    def _widen(self, path: str, scope: Scope) -> bool:
        """Give the file this scope too, and say whether that is new."""
        scopes = self._scopes.setdefault(path, [])
        if is_new := scope not in scopes:
            scopes.append(scope)
        return is_new

    def _follow_guides(self, sources: Collection[str], paths: Collection[str] | None) -> None:
        """A guide binds wherever the file that names it does."""
        level = [(path, _union(self._scopes[path])) for path in sorted(sources)]
        level = [
            (path, s) for path, s in level if s is not None and (not paths or _covers(s, paths))
        ]
        for _ in range(_GUIDE_DEPTH):
            named = [(guide, scope) for path, scope in level for guide in self._guides(path)]
            level = [(g, scope) for g, scope in named if g not in sources and self._widen(g, scope)]

    def _guides(self, path: str) -> Iterator[str]:
        """People write a guide's path from the root as often as from the file's own folder."""
        for written in parsed.guides if (parsed := self._parse(path)) else ():
            places = posixpath.join(posixpath.dirname(path), written), written.lstrip("/")
            found = (each for each in map(self._resolve, places) if each in self._files)
            if (guide := next(found, None)) and not (is_personal(guide) or recognise(guide)):
                yield guide

    def _imports(self, path: str) -> Iterator[str]:
        for line, written in parsed.imports if (parsed := self._parse(path)) else ():
            named = written.partition("#")[0]
            joined = posixpath.join(posixpath.dirname(path), named)
            target = None if named.startswith("~") else self._resolve(joined)
            is_prose = named.lower().endswith(_PROSE)
            if target is not None and target in self._files:
                is_prose = is_prose or posixpath.basename(named) == "README" or recognise(target)
                yield from [target] if is_prose and not is_personal(target) else []
            elif is_prose and not is_personal(named):
                self._report(path, line, "import", f"The import @{written}", target)

    def _resolve(self, path: str) -> str | None:
        """The path with its links followed; None if it leads out of the checkout, or in a ring."""
        for _ in range(_MOST_LINKS):
            parts = posixpath.normpath(path).split("/")
            if parts[0] in ("", ".."):
                return None
            leading = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
            link = next(
                (p for p in leading if p in self._files and self._files[p].mode == LINK), ""
            )
            if not link:
                return "/".join(parts)
            rest = parts[link.count("/") + 1 :]
            path = posixpath.join(posixpath.dirname(link), self._target(link), *rest)
        return None

    def _target(self, link: str) -> str:
        if (id := self._files[link].id) not in self._targets:
            if (target := self._read([link]).get(link)) is None:
                return "/"
            self._targets[id] = target.decode(errors="replace")
        return self._targets[id]

    def _parse(self, path: str) -> Parsed | None:
        if (id := self._files[path].id) not in self._parsed:
            if path not in self._content:
                self._content |= self._read([path])
            try:
                self._parsed[id] = _parse(path, self._content.get(path))
            except KernelError as error:
                self._problems.append(Problem.of(error, path))
        return self._parsed.get(id)

    def _rules(self, paths: Collection[str] | None) -> tuple[Rule, ...]:
        """From the root down. What two files say alike for the same paths counts once."""
        said: dict[tuple[str, Scope], Rule] = {}
        for path in sorted(self._scopes, key=lambda path: (path.count("/"), path)):
            scope, origins = _union(self._scopes[path]), self._origins.get(path, ())
            if (paths is None or _covers(scope, paths)) and (parsed := self._parse(path)):
                for item in parsed.wording.rules:
                    rule = said.get((item.text, scope)) or _rule(path, item, scope, parsed.wording)
                    said[item.text, scope] = replace(rule, origins=(*rule.origins, *origins))
        return tuple(said.values())

    def _report(self, file: str, line: int | None, kind: str, what: str, to: str | None) -> None:
        where = "out of the checkout" if to is None else f"to {to}, which is missing or ignored"
        message = f"{what} leads {where}. It was not read."
        hint = "Rules are read only from the checkout's own files that git does not ignore."
        self._problems.append(Problem(file, line, f"{kind}_not_followed", message, hint))


def _in_other_clones(checkout: Checkout, tree: Tree) -> Iterator[Problem]:
    """The instruction files of the clones inside the project. Its own worktrees are not meant."""
    own = Clone.around(checkout.root)
    for folder in (
        path for path in tree.ignored if path.endswith("/") and checkout.is_foreign(path)
    ):
        clone = Clone.around(checkout.root / folder)
        names = ("AGENTS.md", OVERRIDE, "CLAUDE.md", "GEMINI.md")
        for name in names if clone and own and clone.common != own.common else ():
            if (checkout.root / folder / name).exists():
                message = f"It is left out, because {folder} is another repository."
                hint = f"Add {folder} as a submodule, or run `kk init` in it."
                yield Problem(folder + name, None, "nested_repository", message, hint)


def _may_hold_rules(folder: str) -> bool:
    inside = ("a.md", "rules/a.md", "a.instructions.md", "instructions/a.instructions.md")
    return any(recognise(f"{folder}/{name}") for name in inside)


def _parse(path: str, content: bytes | None) -> Parsed:
    if content is None or len(content) > _LARGEST:
        raise KernelError(
            "unreadable_file",
            f"{path} cannot be read, or holds more than {_LARGEST // MIB} MiB.",
            hint="Check that you may read it, or split it.",
        )
    return Parsed(decode(content, name=path))


def _covers(scope: Scope, paths: Collection[str]) -> bool:
    return scope is not None and (not scope or any(matches(scope, path) for path in paths))


def _union(scopes: list[Scope]) -> Scope:
    if not (binding := [scope for scope in scopes if scope is not None]):
        return None
    # A later pattern wins, so one scope's exceptions go before what the others take in.
    binding.sort(key=lambda scope: not any(pattern.startswith("!") for pattern in scope))
    return tuple(pattern for scope in binding for pattern in scope) if all(binding) else ()


def _rule(path: str, item: "Item", scope: Scope, wording: "Wording") -> Rule:
    """Its id lasts for as long as the file says these words for these paths, on whatever line."""
    content = "\0".join([path, item.text, *(scope or ())]).encode(errors="replace")
    id = f"rule_{hashlib.blake2b(content, digest_size=8).hexdigest()}"
    text, lead = redact(item.text)[0], wording.leads.get(item.line, 0)
    return Rule(id, text, path, item.line, scope or (), on_request=scope is None, lead=lead)
