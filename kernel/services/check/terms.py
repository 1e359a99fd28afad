"""The policy, the settings and the rules as each of a change's trees states them."""

from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import TypeVar

from ....ontology.rules.files import FileRules, InstructionReader
from ....ontology.rules.formats import may_instruct
from ....ontology.rules.rule import Rule
from ....ontology.sharing.format import FOLDER
from ....ontology.sharing.reading import Knowledge, read_knowledge
from ....protocol.errors import KernelError
from ....workspace.diff import Diff
from ....workspace.tree import File, Tree
from ...model.policy.guards import POLICY_FILE, SETTINGS_FILE
from .settings import Guards, Settings
from .shared_rules import shared_rules

T = TypeVar("T")


class Reader:
    """The trees have most of their files in common, and those are parsed once."""

    def __init__(self, diff: Diff) -> None:
        self.diff = diff
        self._instructions = InstructionReader()
        self._knowledge: dict[frozenset[tuple[str, File]], Knowledge] = {}

    def instructions(self, tree: Tree) -> FileRules:
        """Unless the change edits instructions, only those that bind its paths are read."""
        diff, before = self.diff, self._binding_before
        if before.problems or any(may_instruct(p) or p in before.sources for p in diff.paths):
            return self._instructions_in(tree, None)
        is_as_before = tree is diff.after or tree.head == diff.before.head
        return before if is_as_before else self._instructions_in(tree, diff.paths)

    def knowledge(self, tree: Tree) -> Knowledge:
        files = frozenset(item for item in tree.files.items() if item[0].startswith(FOLDER))
        if files not in self._knowledge:
            self._knowledge[files] = read_knowledge(self.diff.read(tree, dict(files)))
        return self._knowledge[files]

    def parsed(self, tree: Tree, path: str, parse: Callable[[bytes], T]) -> T:
        """A file that was broken before the change is read as the change has it."""
        diff = self.diff
        try:
            return parse(diff.read(tree, [path]).get(path, b""))
        except KernelError as error:
            if error.code == "partial_clone" or tree is diff.after:
                raise
            if path not in diff.paths:
                message = f"On the base: {error.message}"
                hint = "Mend it there. A change that does so is judged by the mended file."
                raise KernelError(error.code, message, hint=hint, **error.details) from None
        return self.parsed(diff.after, path, parse)

    @cached_property
    def _binding_before(self) -> FileRules:
        return self._instructions_in(self.diff.before, self.diff.paths)

    def _instructions_in(self, tree: Tree, paths: Collection[str] | None) -> FileRules:
        return self._instructions.of_files(tree.files, partial(self.diff.read, tree), paths)


class Terms:
    def __init__(self, reader: Reader, tree: Tree) -> None:
        self.reader, self.tree = reader, tree

    @cached_property
    def guards(self) -> Guards:
        return self.reader.parsed(self.tree, POLICY_FILE, Guards.parse)

    @cached_property
    def settings(self) -> Settings:
        return self.reader.parsed(self.tree, SETTINGS_FILE, Settings.parse)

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
            if self.tree is self.reader.diff.base:
                raise
            name = None  # Settings that the change breaks are a finding of their own.
        by_hand = shared_rules(self.knowledge, name or self.reader.diff.checkout.root.name)
        return by_hand | {rule: not rule.on_request for rule in self.instructions.rules}

    @property
    def binding(self) -> list[Rule]:
        return [rule for rule, binds in self.rules.items() if binds]
