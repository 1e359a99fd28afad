"""What a file of ``.kk/knowledge/`` can say. ``kk check`` reads these, so they need no store.

Each file states one thing, because git merges changes to different files without fail and
changes to neighbouring lines never. The statement is a single line, so that git does not take two
files that merely look alike for one that was renamed.
"""

from dataclasses import dataclass, field
from datetime import datetime

FORMAT = 1
FOLDER = ".kk/knowledge/"
#: It holds the format's version. A checkout shares its knowledge if it has this file.
MARKER = f"{FOLDER}format.toml"

DEFAULT_SCOPE = "default"
SCOPES = ("shared", DEFAULT_SCOPE)


def is_knowledge_file(path: str) -> bool:
    return path.startswith(FOLDER) and path.endswith(".toml") and path != MARKER


@dataclass(frozen=True, slots=True)
class SharedAnchor:
    path: str
    symbol: str | None = None
    cited: bool = False
    fingerprint: str | None = None
    blob: str | None = None

    @property
    def head(self) -> None:
        """The commit that was checked out differs from clone to clone, and is not shared."""


@dataclass(frozen=True, slots=True)
class SharedClaim:
    """A fact or a constraint. A rule of the whole project has neither entity nor slot."""

    entity: str | None
    slot: str | None
    value: str
    kind: str = "attribute"
    confidence: float = 1.0
    applies_to: tuple[str, ...] = ()
    protects: tuple[str, ...] = ()
    check: str | None = None
    anchors: tuple[SharedAnchor, ...] = ()
    line: int = field(default=1, compare=False)

    @property
    def text(self) -> str:
        return f"{self.entity} {self.slot}: {self.value}" if self.entity else self.value


@dataclass(frozen=True, slots=True)
class SharedLink:
    source: str
    type: str
    target: str
    confidence: float = 0.7
    strength: float = 1.0
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class SharedEntity:
    name: str
    type: str = "unknown"
    description: str | None = None
    aliases: tuple[str, ...] = ()
    pinned: bool = False
    #: Another entity has the name in another spelling, as ``NET`` beside ``.NET``.
    exact: bool = False


@dataclass(frozen=True, slots=True)
class SharedMemory:
    text: str
    ref: str | None = None
    speaker: str | None = None
    session: str | None = None
    at: datetime | None = None
    expires_at: datetime | None = None
    hints: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    anchors: tuple[SharedAnchor, ...] = ()


@dataclass(frozen=True, slots=True)
class SharedSlot:
    """The values of one slot. Most have one."""

    claims: tuple[SharedClaim, ...]


Content = SharedSlot | SharedLink | SharedEntity | SharedMemory


@dataclass(frozen=True, slots=True)
class KnowledgeFile:
    scope: str
    content: Content
    #: Where the statement stands.
    line: int = field(default=1, compare=False)
