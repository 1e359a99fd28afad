"""Keeping the store and each checkout's knowledge files in step, around every request."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...operations import Context, Host, Service
from ...protocol.errors import KernelError
from ...store.followers import Follower
from ...store.journal import Commit, Position
from ...store.view import View
from ...workspace.tree import Edits, Tree
from ..readers.problems import Problem
from .format import FOLDER, MARKER
from .incoming import WAITS, is_rebasing, take_news
from .keys import Key, changed_keys
from .ledger import Ledger
from .outgoing import Written, write_files

_MOST_NOTICES = 3
#: The checkout whose request this thread serves. None stands for the kernel's own work.
_checkout = ContextVar[Path | None]("checkout", default=None)
#: Set while the files are being read, as what comes from them need not be written back.
_reading = ContextVar("reading", default=False)


def is_sharing(ctx: Context) -> bool:
    """Whether the caller's checkout has knowledge files that git does not ignore."""
    return (ctx.project.root / MARKER).exists() and ctx.tree.get(MARKER) is not None


def keep_in_step(ctx: Context, perform: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Read the files before a request and write them after it. Trouble with them only warns."""
    notices: list[str] = []
    with _serving(ctx.project.root):
        with _noting(notices, "read"):
            ctx.service(Exchange).read(ctx)
        try:
            reply = perform()
        finally:
            # A request may have closed the store, and with it the service.
            with _noting(notices, "written"):
                notices += ctx.service(Exchange).write(ctx) if ctx.host.is_open else []
    if ctx.host.is_open and ctx.name != "share":
        problems = ctx.service(Exchange).problems(ctx)
        notices += [f"{p.place}: {p.message} {p.hint}" for p in problems[:_MOST_NOTICES]]
        if more := problems[_MOST_NOTICES:]:
            notices.append(f"{len(more)} more files of {FOLDER} were not taken; see `kk share`.")
    if notices and isinstance(reply.get("notices"), list):
        reply["notices"] += dict.fromkeys(notices)
    return reply


class _State(NamedTuple):
    """While this stays the same, a checkout's knowledge files have no news."""

    head: str | None
    edits: Edits
    is_rebasing: bool

    @classmethod
    def of(cls, ctx: Context) -> "_State":
        edits = {path: file for path, file in ctx.tree.edits.items() if path.startswith(FOLDER)}
        return cls(ctx.tree.head, edits, is_rebasing(ctx))

    def with_files(self, files: Edits, tree: Tree) -> "_State":
        now = {**self.edits, **files}.items()
        return self._replace(edits={p: file for p, file in now if file != tree.committed.get(p)})


@dataclass(frozen=True)
class _Seen:
    #: None while files are being written, and after that has failed.
    state: _State | None
    problems: list[Problem]


class Exchange(Service, Follower):
    """It does nothing until a checkout that shares has been seen."""

    eager = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._file = host.store.folder / "shared-knowledge.json"
        self._ledger = Ledger.load(self._file)
        if self._ledger and not host.store.journal.holds(self._ledger.position):
            self._ledger = None  # The store has gone back to a backup.
        self._position = self._ledger.position if self._ledger else host.store.position
        self._is_new = host.store.position.seq == 0
        self._seen: dict[Path, _Seen] = {}
        #: What each checkout's requests have changed. The journal's follower fills it.
        self._due = defaultdict[Path | None, set[Key]](set)
        self._due_lock, self._lock = threading.Lock(), threading.RLock()
        host.store.follow(self)

    def read(self, ctx: Context) -> None:
        """A new store trusts what it finds, as it does the policy: the clone was the choice."""
        if not is_sharing(ctx):
            self._is_new = False
            self._seen.pop(ctx.project.root, None)
        elif (seen := self._seen.get(ctx.project.root)) is None or seen.state != _State.of(ctx):
            with self._lock:
                self._take(ctx, ctx.tree.files if self._is_new else {})
                self._is_new = False
                if unwritten := self._open().unwritten:
                    self.note(unwritten)
                self._save()

    def write(self, ctx: Context) -> list[str]:
        """Write what this checkout's requests changed, and what changed where none is shared."""
        root = ctx.project.root
        if not (self._due.get(root) or self._due.get(None)):
            return []
        # Files may have changed during the request, and an edit by hand is never overwritten.
        self.read(ctx := ctx.afresh())
        with self._lock:
            with self._due_lock:
                keys = self._due.pop(root, set[Key]()) | self._due.pop(None, set[Key]())
            self._open().unwritten |= keys
            return self._give(ctx, keys).notices

    def write_all(self, ctx: Context, trusted: Edits) -> Written:
        with self._lock:
            self._take(ctx, trusted)
            return self._give(ctx, None)

    def start_anew(self, ctx: Context) -> None:
        """Files that went with the whole folder did not withdraw what they said."""
        with self._lock:
            entries = self._open().entries
            for path in [p for p, entry in entries.items() if entry.blob and not ctx.tree.get(p)]:
                del entries[path]

    def problems(self, ctx: Context) -> list[Problem]:
        """The files of the caller's checkout that are broken or wait for the operator."""
        return seen.problems if (seen := self._seen.get(ctx.project.root)) else []

    def paths(self) -> dict[Key, str]:
        with self._lock:
            return self._ledger.paths() if self._ledger else {}

    def note(self, keys: Iterable[Key]) -> None:
        """Have their files written when the request ends."""
        if self._ledger:
            with self._due_lock:
                self._due[_checkout.get()].update(keys)

    def status(self, ctx: Context) -> dict[str, Any]:
        waiting = sum(problem.code == WAITS for problem in self.problems(ctx))
        counts = {"waiting": waiting, "broken": len(self.problems(ctx)) - waiting}
        return {"shared_knowledge": counts} if is_sharing(ctx) else {}

    def close(self) -> None:
        with self._lock:
            if self._ledger and self._ledger.position != self._position:
                self._save()

    def position(self) -> Position:
        return self._position

    def apply(self, commit: Commit) -> None:
        # Another node has written its own change into its own checkout.
        if not (_reading.get() or commit.foreign):
            self.note(changed_keys(commit.changes))
        self._position = commit.position

    def rebuild(self, graph: View, position: Position) -> None:
        self._position = position

    def _open(self) -> Ledger:
        self._ledger = self._ledger or Ledger(position=self._position)
        return self._ledger

    def _take(self, ctx: Context, trusted: Edits) -> None:
        # Another request may have written files while this one waited for the lock.
        ctx, reading = ctx.afresh(), _reading.set(True)
        try:
            problems = take_news(ctx, self._open(), trusted)
        finally:
            _reading.reset(reading)
        self._seen[ctx.project.root] = _Seen(_State.of(ctx), problems)

    def _give(self, ctx: Context, keys: set[Key] | None) -> Written:
        ledger, root = self._open(), ctx.project.root
        try:
            seen = self._seen.get(root)
            if not seen or any(problem.file == MARKER for problem in seen.problems):
                return Written()
            self._seen[root] = _Seen(None, seen.problems)
            written = write_files(ctx, ledger, keys)
            if seen.state:
                own = {path: ctx.checkout.file(path) for path in (*written.files, *written.removed)}
                self._seen[root] = _Seen(seen.state.with_files(own, ctx.tree), seen.problems)
            left = set[Key]() if keys is None else ledger.unwritten - keys
            ledger.unwritten = left | written.blocked
            return written
        finally:
            self._save()

    def _save(self) -> None:
        ledger = self._open()
        with self._due_lock:
            ledger.position = self._position
            ledger.unwritten = ledger.unwritten.union(*self._due.values())
        ledger.save(self._file)


@contextmanager
def _serving(root: Path) -> Generator[None]:
    token = _checkout.set(root)
    try:
        yield
    finally:
        _checkout.reset(token)


@contextmanager
def _noting(notices: list[str], done: str) -> Generator[None]:
    try:
        yield
    except KernelError as error:
        notices.append(f"{FOLDER} could not be {done}. {error.message} {error.hint}")
    except OSError as error:
        notices.append(f"{FOLDER} could not be {done}: {error}. Mend that, and run `kk share`.")
