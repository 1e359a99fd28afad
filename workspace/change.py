"""A change: the files as they are with some work, and as they would be without it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from .checkout import Checkout
from .tree import Edits, File, Files, Tree

#: Gives the content of these versions of files, by path. Those that are lost are left out.
Content = Callable[[Files], dict[str, bytes]]
#: Paths with the file and the content that each is to have, or None if it is to be absent.
Replaced = Mapping[str, tuple[File, bytes] | None]


@dataclass(frozen=True)
class Change:
    before: Tree
    after: Tree
    #: The files and submodules that differ between the two.
    paths: tuple[str, ...]
    content: Content
    #: Files that earlier or parallel work changed, each as it was when it was last accepted.
    unaccepted: Edits = field(default_factory=dict[str, File | None])

    @classmethod
    def undone_by(cls, edits: Edits, after: Tree, content: Content) -> "Change":
        """The change that these edits would take back."""
        return cls(after.edited(edits), after, tuple(sorted(edits)), content)

    @property
    def accepted(self) -> Tree:
        """The last state that was accepted, whose tests the work is held to."""
        return self.before.edited(self.unaccepted)

    def without(self, paths: Iterable[str]) -> "Change":
        """The change less these paths, which are then the same on both sides."""
        same = {path: self.after.get(path) for path in paths}
        left = tuple(path for path in self.paths if path not in same)
        return replace(self, before=self.before.edited(same), paths=left)

    def read(self, tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of those of the paths that the tree has. Of a link, that is its target."""
        return self.content({path: file for path in paths if (file := tree.get(path))})

    def verb(self, path: str) -> str:
        before, after = self.before.get(path), self.after.get(path)
        return "changed" if bool(before) == bool(after) else "added" if after else "deleted"


def content_of(checkout: Checkout, on_disk: Tree, kept: Mapping[str, bytes]) -> Content:
    """Reads from ``kept``, which is by id, then from the disk, and otherwise from git."""

    def read(files: Files) -> dict[str, bytes]:
        found = {path: kept[file.id] for path, file in files.items() if file.id in kept}
        edited = {p: f for p, f in files.items() if p not in found and on_disk.edits.get(p) == f}
        found |= checkout.read_now(edited) | checkout.read_links(edited)
        return found | checkout.checked_out(
            {p: file for p, file in files.items() if p not in found}
        )

    return read
