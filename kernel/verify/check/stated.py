"""The policy, the settings and the rules, as each of a change's trees states them."""

import tomllib
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar, cast, get_args

from ....ontology.rules.files import FileRules, InstructionReader
from ....ontology.rules.formats import may_instruct
from ....ontology.rules.rule import Rule
from ....protocol.backends import DEFAULT_BACKEND, BackendName
from ....protocol.errors import KernelError
from ....protocol.project import Project
from ....protocol.text import decode
from ....sources.sharing.format import FOLDER
from ....sources.sharing.reading import Knowledge, read_knowledge
from ....sources.sharing.rules import shared_rules
from ....workspace.change import Change
from ....workspace.tree import File, Tree
from ...execution.backend_factory import is_users_choice
from ...model.policy.parsing import parse_policy
from ...model.policy.schema import POLICY_FILE, SETTINGS_FILE, Policy

T = TypeVar("T")


class Settings(NamedTuple):
    """The few of the project's settings that ``kk check`` needs."""

    name: str | None = None
    backend: BackendName = DEFAULT_BACKEND
    expose: tuple[str, ...] = ()


def parse_file(path: str, content: bytes) -> Policy | Settings:
    return _policy(content) if path == POLICY_FILE else _settings(content)


def _policy(content: bytes) -> Policy:
    return parse_policy(decode(content, name=POLICY_FILE))


def _settings(content: bytes) -> Settings:
    try:
        given = tomllib.loads(decode(content, name=SETTINGS_FILE))
    except tomllib.TOMLDecodeError as error:
        raise _invalid(str(error)) from None
    if (backend := given.get("backend", DEFAULT_BACKEND)) not in get_args(BackendName):
        raise _invalid(f"there is no back end {backend!r}")
    match given.get("name"), given.get("sandbox", {}):
        case (str() | None) as name, {**sandbox} if isinstance(sandbox.get("expose", []), list):
            return Settings(
                name, backend, tuple(map(str, cast("list[Any]", sandbox.get("expose", []))))
            )
        case _:
            raise _invalid("`name` must be text, and `expose` a list under `[sandbox]`")


def _invalid(fault: str) -> KernelError:
    return KernelError("invalid_config", f"{SETTINGS_FILE}: {fault}.", hint="Correct the file.")


class Reader:
    """The trees have most of their files in common, and those are parsed once."""

    def __init__(self, project: Project, change: Change) -> None:
        self.project, self.change = project, change
        self._instructions = InstructionReader()
        self._knowledge: dict[frozenset[tuple[str, File]], Knowledge] = {}

    def instructions(self, tree: Tree) -> FileRules:
        """Unless the change edits instructions, only those that bind its paths are read."""
        change, before = self.change, self._binding_before
        read = before.sources | before.guides
        if before.problems or any(may_instruct(path) or path in read for path in change.paths):
            return self._instructions_in(tree, None)
        is_as_before = tree is change.after or tree.head == change.before.head
        return before if is_as_before else self._instructions_in(tree, change.paths)

    def knowledge(self, tree: Tree) -> Knowledge:
        files = frozenset(item for item in tree.files.items() if item[0].startswith(FOLDER))
        if files not in self._knowledge:
            self._knowledge[files] = read_knowledge(self.change.read(tree, dict(files)))
        return self._knowledge[files]

    def parsed(self, tree: Tree, path: str, parse: Callable[[bytes], T]) -> T:
        """A file that was broken before the change is read as the change has it."""
        change = self.change
        try:
            return parse(change.read(tree, [path]).get(path, b""))
        except KernelError as error:
            if error.code == "partial_clone" or tree is change.after:
                raise
            if path not in change.paths:
                message = f"On the base: {error.message}"
                hint = "Mend it there. A change that does so is judged by the mended file."
                raise KernelError(error.code, message, hint=hint, **error.details) from None
        return self.parsed(change.after, path, parse)

    @cached_property
    def _binding_before(self) -> FileRules:
        return self._instructions_in(self.change.before, self.change.paths)

    def _instructions_in(self, tree: Tree, paths: Collection[str] | None) -> FileRules:
        return self._instructions.of_files(tree.files, partial(self.change.read, tree), paths)


class Stated:
    def __init__(self, reader: Reader, tree: Tree) -> None:
        self.reader, self.tree = reader, tree

    @cached_property
    def policy(self) -> Policy:
        """Until a policy and its tests are committed, those in force on this machine count."""
        here = _policy(self._in_force or b"")
        if not self.tree.get(POLICY_FILE):
            return here
        committed = self.reader.parsed(self.tree, POLICY_FILE, _policy)
        return committed if committed.tests else replace(committed, tests=here.tests)

    @cached_property
    def settings(self) -> Settings:
        """Until settings are committed, those that this user has set up count."""
        project = self.reader.project
        if not self.tree.get(SETTINGS_FILE) and self._in_force and project.settings_file.exists():
            here = _settings(project.settings_file.read_bytes())
            if is_users_choice(project, here.backend, here.expose):
                return here
        return self.reader.parsed(self.tree, SETTINGS_FILE, _settings)

    @property
    def set_up_here(self) -> list[str]:
        """The files that ``kk init`` or the operator wrote, which are no part of the work."""
        change = self.reader.change
        if not self._in_force:
            return []
        is_in_force = change.read(change.after, [POLICY_FILE]).get(POLICY_FILE) == self._in_force
        return [POLICY_FILE] * is_in_force + [SETTINGS_FILE] * (not self.tree.get(SETTINGS_FILE))

    @cached_property
    def _in_force(self) -> bytes | None:
        copy = self.reader.project.policy_copy
        return copy.read_bytes() if copy.exists() else None

    @cached_property
    def instructions(self) -> FileRules:
        return self.reader.instructions(self.tree)

    @cached_property
    def knowledge(self) -> Knowledge:
        return self.reader.knowledge(self.tree)

    @cached_property
    def rules(self) -> dict[Rule, bool]:
        """Every rule, with whether it can bind a change."""
        try:
            name = self.settings.name
        except KernelError:
            if self.tree is not self.reader.change.after:
                raise
            name = None  # Settings that the change breaks are a finding of their own.
        by_hand = shared_rules(self.knowledge, name or self.reader.project.root.name)
        return by_hand | {rule: not rule.on_request for rule in self.instructions.rules}

    @property
    def binding(self) -> list[Rule]:
        return [rule for rule, binds in self.rules.items() if binds]
