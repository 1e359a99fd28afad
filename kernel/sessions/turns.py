"""What each session's turn has changed, told apart from what the user and other sessions changed.

A turn owns the files that its edit tools name, and those that change while one of its commands
runs. Any other change is taken into the turn's baseline, as if it had been there from the start.
All of it is kept in files beside the journal, so that a turn outlasts the daemon.
"""

import threading
import time
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...ontology.turns import Turn
from ...operations import Context, Host, Service
from ...store.records import derive_id
from ...workspace.baseline import Baseline, watched_tree, work_since
from ...workspace.change import Change
from ...workspace.tree import Tree
from ..execution.backends.interface import Control
from ..model.gates import version_name, version_named
from ..model.subjects import write_rules
from .base import Hook, HookSettings

_MOST_SESSIONS = 32
#: How long the baseline of a turn that has ended and was judged is kept, in case it goes on.
_KEPT_SECONDS = 3600
#: How long after its hook an edit tool may take to write.
_WRITE_SECONDS = 3
_UNFINISHED = "The tests had not finished when the turn ended."
_JUDGING_OFF = "Judging is turned off by `judge = false` under `[hooks]`."


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Unjudged(_Stored):
    """A change whose judgement has not ended."""

    turn_id: str
    #: ``MODE ID`` of each file, before the change and after it.
    before: dict[str, str]
    after: dict[str, str]
    #: The paths that this turn changed. The others are left from earlier turns.
    own: set[str]
    #: The kind and subject of what has been found so far, and of what earlier turns were told.
    found: set[str] = set()
    older: set[str] = set()
    #: Somebody else may have written to one of the files since, so the blame is not certain.
    is_shared: bool = False


class News(_Stored):
    """What a judgement found, or the operator decided, after a turn had ended."""

    id: str
    turn_id: str
    turn_ended_at: float = 0
    at: float = 0
    for_model: str
    for_user: str = ""
    #: The messages of the findings that the model is told, and the paths that it may put back.
    caught: list[str] = []
    to_undo: list[str] = []


class TurnState(_Stored):
    """One session's latest turn in one checkout. Times are in seconds since 1970."""

    root: Path
    session: str
    agent: str
    actor: str
    session_began_at: float
    began_at: float = 0
    ended_at: float = 0
    #: The turn has used a tool that can write, or was sent back, and has not ended since.
    is_active: bool = False
    #: When its latest tool began, and when a hook last told of a tool's start or end.
    last_tool_at: float = 0
    last_hook_at: float = 0
    #: When its baseline was last brought up to the files.
    looked_at: float = Field(default=0, exclude=True)
    watched: tuple[str, ...] = ()
    #: Its own paths, each with the time at which it last took it.
    written: dict[str, float] = {}
    #: The path that its latest tool was the first to write, and a line that it was to add there.
    last_write: tuple[str, str] | None = Field(default=None, exclude=True)
    #: The commands and MCP tools that have begun and not ended, and those in the background.
    running: list[str] = []
    has_background: bool = False
    ran_command: bool = False
    subagents: set[str] = set()
    #: The model has stopped, but a subagent of its own had not.
    waits_for_subagents: bool = False
    #: How many hooks for the turn's end are running. Those start its judgement themselves.
    stopping: int = Field(default=0, exclude=True)
    #: When the latest hook began that waits to wake the model.
    awaited_since: float = 0

    times_sent_back: int = 0
    #: A key for each fault for which it was sent back, in the state that the files then had.
    sent_back_for: set[str] = set()
    #: It ended on a question, or was broken off, so only the user may set it going again.
    waits_for_user: bool = False
    last_notice: str = ""

    unjudged: Unjudged | None = None
    #: What earlier turns left unjudged, which is judged together with this one.
    inherited: Unjudged | None = None
    news: list[News] = []
    #: The ids of the news and of the operator's decisions that the session has been given.
    heard: set[str] = set()

    @property
    def key(self) -> str:
        return _key(self.root, self.agent, self.session)


_OUTLAST_A_TURN = {
    *("root", "session", "agent", "actor", "session_began_at", "ended_at"),
    *("stopping", "unjudged", "news", "heard"),
}


class Turns(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._folder, self._began_at = host.project.store / "turns", time.time()
        self._lock = threading.RLock()
        self._worker = ThreadPoolExecutor(1, "turns")
        self._states: dict[str, TurnState] = {}
        self._baselines: dict[str, Future[Baseline]] = {}
        #: By checkout and path: when each session's turn last took it, or left it to another.
        self._claims: dict[tuple[Path, str], dict[str, tuple[float, bool]]] = {}
        #: For each checkout, the one judgement that goes on behind.
        self.behind: dict[Path, Control] = {}
        #: The checkouts in which an agent has edited since a turn last ended.
        self.being_edited: set[Path] = set()
        for file in self._folder.glob("*.json"):
            with suppress(OSError, ValidationError):
                self._states[file.stem] = TurnState.model_validate_json(file.read_bytes())
        for turn in self.every():
            for path, at in turn.written.items():
                self._claims.setdefault((turn.root, path), {})[turn.key] = at, True

    def close(self) -> None:
        self._worker.shutdown()

    def of(self, ctx: Context, session: str) -> TurnState:
        key = _key(ctx.project.root, ctx.scope, session)
        with self._lock:
            if key not in self._states:
                self._drop_oldest()
                self._states[key] = TurnState(
                    root=ctx.project.root,
                    session=session,
                    agent=ctx.scope,
                    actor=ctx.actor,
                    session_began_at=time.time(),
                )
            return self._states[key]

    def every(self) -> list[TurnState]:
        return list(self._states.values())

    def of_session(self, ctx: Context, session: str) -> list[TurnState]:
        """Its turn in each worktree where it has been."""
        own = (t for t in self.every() if (t.session, t.agent) == (session, ctx.scope))
        return [turn for turn in own if turn.root.is_dir()]

    def active(self, ctx: Context, session: str) -> list[TurnState]:
        """Those that have written come first, and among equals the caller's checkout."""
        active = (turn for turn in self.of_session(ctx, session) if turn.is_active)
        return sorted(active, key=lambda turn: (not turn.written, turn.root != ctx.project.root))

    @contextmanager
    def editing(self, turn: TurnState) -> Generator[None]:
        """Changes made in the block are saved. Other hooks wait for it."""
        with self._lock:
            yield
            self._save(f"{turn.key}.json", turn.model_dump_json().encode())

    def begin(self, ctx: Context, hook: Hook, prompt: str) -> None:
        """A turn that the user broke off had no end, so it is ended here."""
        for broken_off in self.active(ctx, hook.session):
            self.disown_refused(there := context_of(ctx, broken_off), broken_off)
            self.end(there, hook, broken_off, "", is_shared=_was_edited_since(broken_off))
        hook.record(ctx).begin_turn(prompt)
        current = self.of(ctx, hook.session)
        for turn in self.of_session(ctx, hook.session):
            with self.editing(turn):
                for name in TurnState.model_fields.keys() - _OUTLAST_A_TURN:
                    setattr(turn, name, TurnState.model_fields[name].get_default())
        self._take_baseline(ctx, current)

    def disown_refused(self, ctx: Context, turn: TurnState) -> None:
        """A user who breaks a turn off may have refused its last tool, and then edited by hand."""
        turn.running, turn.has_background = [], False
        if turn.last_write:
            path, line = turn.last_write
            if line.encode(errors="replace") not in ctx.checkout.read_now([path]).get(path, b""):
                turn.written.pop(path, None)

    def note_write(self, ctx: Context, hook: Hook, path: str, text: str | None) -> None:
        """An edit tool is about to add this text to the file."""
        with self._using_tool(ctx, hook) as turn:
            if turn:
                line = max((text or "").split("\n"), key=len).strip()
                turn.last_write = None if path in turn.written else (path, line)
                self._claim(turn, path, True)
        self._give_way(ctx.project.root)

    def note_start(self, ctx: Context, hook: Hook, name: str) -> None:
        """A command or an MCP tool is about to run, and may write anything."""
        with self._using_tool(ctx, hook) as turn:
            if turn:
                turn.running.append(derive_id("", name))
                turn.ran_command = True

    def note_end(self, ctx: Context, hook: Hook, name: str, *, goes_on: bool = False) -> None:
        with self._using_tool(ctx, hook, has_run=True) as turn:
            if turn:
                with suppress(ValueError):
                    turn.running.remove(derive_id("", name))
                turn.ran_command = True
                turn.has_background |= goes_on

    def end(
        self, ctx: Context, hook: Hook, turn: TurnState, answer: str, *, is_shared: bool = False
    ) -> tuple[Turn, Change]:
        """Record what the turn has changed so far, to be judged."""
        now = self._observe(ctx, turn)
        change = work_since(self.baseline(ctx, turn), ctx.checkout, now, turn.watched).change
        if not turn.ran_command:
            change = change.without(set(change.paths).difference(turn.written))
        is_judged = HookSettings.of(ctx.project).judge
        reason = _UNFINISHED if is_judged else _JUDGING_OFF
        recorded = hook.record(ctx).end_turn(answer, change, reason=reason)
        with self.editing(turn):
            turn.is_active, turn.running, turn.ended_at = False, [], time.time()
            turn.last_write = None
            if change.paths and turn.unjudged and turn.unjudged.turn_id != recorded.id:
                turn.inherited = self._still_standing(ctx, turn, turn.unjudged)
            if change.paths and is_judged:
                turn.unjudged = self._unjudged(turn, recorded.id, change)
                turn.unjudged.is_shared |= is_shared
            elif not is_judged or (turn.unjudged and turn.unjudged.turn_id == recorded.id):
                turn.unjudged = turn.inherited if is_judged else None
            self.being_edited.discard(turn.root)
        return recorded, change

    def baseline(self, ctx: Context, turn: TurnState) -> Baseline:
        """It is taken now if no prompt began the turn, or if its file is lost."""
        with self._lock:
            if not (turn.began_at and turn.key in self._baselines):
                if turn.began_at and (saved := self._saved_baseline(turn)):
                    return saved
                self._take_baseline(ctx, turn)
            taking = self._baselines[turn.key]
        return taking.result()

    def kept(self, turn: TurnState) -> dict[str, bytes]:
        """By id, the old content of the unjudged files that git does not have."""
        if taking := self._baselines.get(turn.key):
            return dict(taking.result().kept)
        return dict(saved.kept) if (saved := self._saved_baseline(turn)) else {}

    @contextmanager
    def _using_tool(
        self, ctx: Context, hook: Hook, *, has_run: bool = False
    ) -> Generator[TurnState | None]:
        """None for a subagent in a worktree of its own, whose work is no part of the turn yet."""
        if hook.subagent and _key(ctx.project.root, ctx.scope, hook.session) not in self._states:
            yield None
            return
        turn = self.of(ctx, hook.session)
        with self._lock:
            if not turn.is_active and 0 < turn.began_at < turn.ended_at < self._began_at:
                # The hook for this turn's prompt gave up while the daemon was starting.
                self.begin(ctx, hook, "")
        self._observe(ctx, turn, has_run=has_run)
        with self.editing(turn):
            turn.is_active, turn.last_write, turn.last_hook_at = True, None, time.time()
            turn.last_tool_at = turn.last_tool_at if has_run else time.time()
            yield turn

    def _observe(self, ctx: Context, turn: TurnState, *, has_run: bool = False) -> Tree:
        """Look at the files, and decide whose each change is that has come since the last look."""
        # The baseline may still be being taken, and must be older than this look at the files.
        self.baseline(ctx, turn)
        is_newer = turn.began_at < turn.looked_at < ctx.began_at
        now = ctx.tree if is_newer else ctx.checkout.tree()
        # Ignored folders may be large, so they are looked into only when the turn ends.
        shallow = replace(now, ignored=tuple(p for p in now.ignored if not p.endswith("/")))
        tree = watched_tree(ctx.checkout, shallow, turn.watched)
        with self._lock:
            baseline = self.baseline(ctx, turn)
            changes = tree.changes_since(baseline.tree(ctx.checkout))
            paths = [p for p, file in changes.items() if file or not now.ignores(p)]
            paths = [path for path in paths if path not in turn.written]
            could_write = has_run or turn.running or turn.has_background
            own = {p for p in paths if could_write and not self._is_anothers(turn, p)}
            for path in paths:
                self._claim(turn, path, path in own)
            if foreign := set(paths) - own:
                baseline = baseline.including(ctx.checkout, tree, foreign)
                self._baselines[turn.key] = taken = Future[Baseline]()
                taken.set_result(baseline)
                self._save(f"{turn.key}.zip", baseline.to_bytes())
            turn.looked_at = time.time()
        if own:
            self._give_way(turn.root)
        return now

    def _claim(self, turn: TurnState, path: str, is_own: bool) -> None:
        if is_own:
            turn.written[path] = time.time()
        if is_own or (turn.root, path) in self._claims:
            self._claims.setdefault((turn.root, path), {})[turn.key] = time.time(), is_own

    def _is_anothers(self, turn: TurnState, path: str) -> bool:
        """Whether another session has taken the path since this turn last saw it change."""
        claims = self._claims.get((turn.root, path), {})
        since = max(turn.began_at, claims.get(turn.key, (0.0, False))[0])
        return any(at > since and is_own for at, is_own in claims.values())

    def _give_way(self, root: Path) -> None:
        self.being_edited.add(root)
        if control := self.behind.get(root):
            control.cancelled = True

    def _unjudged(self, turn: TurnState, turn_id: str, change: Change) -> Unjudged:
        before = {path: version_name(change.before.get(path)) for path in change.paths}
        before |= turn.inherited.before if turn.inherited else {}
        return Unjudged(
            turn_id=turn_id,
            before=before,
            after={path: version_name(change.after.get(path)) for path in before},
            own=set(change.paths),
            older=turn.inherited.found | turn.inherited.older if turn.inherited else set(),
            is_shared=any(self._is_anothers(turn, path) for path in change.paths),
        )

    def _still_standing(self, ctx: Context, turn: TurnState, earlier: Unjudged) -> Unjudged:
        """The part of an earlier turn's change that nobody else has edited since."""
        start = self.baseline(ctx, turn).tree(ctx.checkout)
        paths = [p for p, name in earlier.after.items() if version_name(start.get(p)) == name]
        before, after = ({p: side[p] for p in paths} for side in (earlier.before, earlier.after))
        return earlier.model_copy(update={"before": before, "after": after})

    def _take_baseline(self, ctx: Context, turn: TurnState) -> None:
        """The files are read in the background, so that a prompt need not wait."""
        with ctx.read() as graph:
            watched = write_rules(ctx, graph).protected
        versions = map(version_named, turn.unjudged.before.values() if turn.unjudged else ())
        needed = {file.id for file in versions if file}

        def take() -> Baseline:
            baseline = Baseline.take(ctx.checkout, watched, lambda _: True, ctx.tree)
            if needed and (earlier := self._saved_baseline(turn)):
                kept = {id: earlier.kept[id] for id in needed & earlier.kept.keys()}
                baseline = replace(baseline, kept={**kept, **baseline.kept})
            self._save(f"{turn.key}.zip", baseline.to_bytes())
            turn.looked_at = time.time()
            return baseline

        with self.editing(turn):
            turn.began_at, turn.watched = time.time(), watched
            self._put_baselines_away()
            self._baselines[turn.key] = self._worker.submit(take)

    def _put_baselines_away(self) -> None:
        """Those of idle turns leave the memory, and later the disk, since each may be large."""
        for turn in (turn for turn in self.every() if not turn.is_active):
            if (taking := self._baselines.get(turn.key)) and taking.done():
                del self._baselines[turn.key]
            idle = time.time() - max(turn.began_at, turn.ended_at)
            if idle > _KEPT_SECONDS and not turn.unjudged:
                (self._folder / f"{turn.key}.zip").unlink(missing_ok=True)

    def _saved_baseline(self, turn: TurnState) -> Baseline | None:
        with suppress(OSError, BadZipFile, KeyError, ValueError):
            return Baseline.from_bytes((self._folder / f"{turn.key}.zip").read_bytes())
        return None

    def _save(self, name: str, content: bytes) -> None:
        """It is not flushed, since every tool call would wait for that."""
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            (new := self._folder / f"{name}.new").write_bytes(content)
            new.replace(self._folder / name)

    def _drop_oldest(self) -> None:
        def last_used(turn: TurnState) -> float:
            return max(turn.session_began_at, turn.began_at, turn.last_tool_at)

        for turn in sorted(self.every(), key=last_used)[:-_MOST_SESSIONS]:
            del self._states[turn.key]
            self._baselines.pop(turn.key, None)
            for file in self._folder.glob(f"{turn.key}.*"):
                file.unlink(missing_ok=True)


def context_of(ctx: Context, turn: TurnState) -> Context:
    """The same context for the turn's own checkout, scope and actor."""
    return ctx.acting_as(checkout=turn.root, agent=turn.agent, actor=turn.actor)


def _was_edited_since(turn: TurnState) -> bool:
    """A harness may not say that a turn was broken off, so the user has had time to edit."""
    for path in turn.written:
        with suppress(OSError):
            if (turn.root / path).lstat().st_mtime > turn.last_hook_at + _WRITE_SECONDS:
                return True
    return False


def _key(root: Path, agent: str, session: str) -> str:
    return derive_id("turn", str(root), agent, session)
