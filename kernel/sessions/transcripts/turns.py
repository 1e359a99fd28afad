"""A transcript's turns, and how they join the record without doubling what the hooks recorded."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from ....ontology.records import Memory, Session
from ....ontology.turns import FORGOTTEN, Command, HasTurn, Said, Turn
from ....operations import Context
from ....store.draft import Draft
from ....store.records import derive_id
from ....workspace.secret_files import holds_secrets
from ..learning.learner import Heard, Learner, Observed
from ..record import (
    LONGEST_DIFF,
    LONGEST_TEXT,
    MOST_COMMANDS,
    MOST_FILES,
    NOT_JUDGED,
    Recorder,
    bounded,
    command_of,
    prompt_key,
)
from .events import Event

#: A hook and its harness note the time of one prompt at most this far apart.
_SAME_MOMENT = timedelta(seconds=5)
#: Equal prompts further apart than this are paired by their order instead.
_NEAR = timedelta(minutes=10)


@dataclass(eq=False)
class FoundTurn:
    """A prompt, and all that followed it until the next."""

    session: str
    #: In order. The first opens the turn.
    events: list[Event]
    #: Each message that is kept as evidence, with the ids of its memories.
    said: list[tuple[Event, str, list[str]]] = field(default_factory=list[Any])

    @property
    def opening(self) -> Event:
        return self.events[0]

    @property
    def ended_at(self) -> datetime | None:
        return max((event.at for event in self.events if event.at), default=None)

    @cached_property
    def origin(self) -> str:
        """It stays the same when a resumed session copies the turn into another file."""
        key = self.opening.key or f"{self.session}:{self.opening.line}"
        return derive_id("turn", key, *self.prompt[1][:1])

    @property
    def prompt(self) -> tuple[str, list[str]]:
        """The text and the ids of its memories."""
        if self.opening.kind == "slash":
            return self.opening.text, []
        parts = [(text, ids) for event, text, ids in self.said if self.opens_with(event)]
        return "\n\n".join(text for text, _ in parts), [id for _, ids in parts for id in ids]

    @property
    def answer(self) -> tuple[str, list[str]]:
        answers = [(text, ids) for event, text, ids in self.said if event.kind == "assistant"]
        return answers[-1] if answers else ("", [])

    def opens_with(self, event: Event) -> bool:
        """Whether the event is a part of the prompt, which may have several."""
        opening = self.opening
        return event.kind == "user" and (event.line, event.key) == (opening.line, opening.key)

    def having(self, kind: str) -> list[Event]:
        return [event for event in self.events if event.kind == kind]


def turns_in(
    events: Iterable[Event], said: Mapping[Event, tuple[str, list[str]]], session: str
) -> list[FoundTurn]:
    """``session`` names the turns of a harness that does not."""
    turns: list[FoundTurn] = []
    for event in events:
        opens = event.kind == "slash" or (event.kind == "user" and event in said)
        if opens and not event.is_aside and not (turns and turns[-1].opens_with(event)):
            turns.append(FoundTurn(event.session or session, []))
        if turns:
            turns[-1].events.append(event)
            turns[-1].said += [(event, *said[event])] if event in said else []
    # Many of the harness's own commands never reach the model.
    return [turn for turn in turns if turn.opening.kind != "slash" or turn.events[1:]]


class TurnImport:
    """Joins one session's turns to the record. The slow work is done before the draft opens."""

    def __init__(self, recorder: Recorder, found: Sequence[FoundTurn], saved_at: datetime) -> None:
        """A transcript without times counts as of ``saved_at``, in the order of its lines."""
        self._recorder, self._found, self._saved_at = recorder, found, saved_at
        self._turns = {each: self._as_turn(each) for each in found}
        self._heard = {each: _heard(recorder.ctx, each) for each in found}
        self._observed = {each: _observed(recorder.ctx, each) for each in found}

    def write(self, draft: Draft) -> None:
        recorded = self._recorded(draft)
        for found in self._found:
            new, old = self._turns[found], recorded.get(found)
            if found.opening.rewound and self._heard[found]:
                learner = Learner(self._recorder.ctx, draft, self._recorder.id, draft.now)
                learner.take_back(found.prompt[0])
            if found.opening.rewound and not (old or new).changed:
                if old and old.status == "active":
                    draft.put(old.but(status="retired"))
                continue
            new = _without_forgotten(draft, found, new)
            turn = _completed(old, new) if old else self._recorder.add(draft, new)
            if turn.session_id == self._recorder.id:
                self._recorder.extend_session(draft, turn)
            _link_memories(draft, found, draft.put(turn))
            if turn.status == "active":
                self._learn(draft, found, turn)

    def _learn(self, draft: Draft, found: FoundTurn, turn: Turn) -> None:
        def learner(event: Event) -> Learner:
            at = event.at or turn.started_at + timedelta(microseconds=event.line)
            return Learner(self._recorder.ctx, draft, turn.session_id, at)

        for event, heard, ids in self._heard[found]:
            if all((m := draft.get(Memory, id)) and m.status == "active" for id in ids):
                learner(event).hear(heard)
        for event, observed in self._observed[found]:
            learner(event).observe(observed, lambda: turn.changed)

    def _recorded(self, draft: Draft) -> dict[FoundTurn, Turn]:
        """The turn of the record that each found one is, if it has that already."""
        origins = [found.origin for found in self._found]
        match = "MATCH (n:Turn) WHERE n.scope = $scope AND n.origin IN $origins"
        known = draft.select(Turn, match, scope=self._recorder.ctx.scope, origins=origins)
        drafted = draft.changes.put(Turn)
        by_origin = {turn.origin: turn for turn in (*known, *drafted)}
        pairs = {f: by_origin[f.origin] for f in self._found if f.origin in by_origin}
        match = f"MATCH (:{Session.table} {{id: $id}})-[:{HasTurn.table}]->(n:Turn)"
        of_hooks = draft.select(Turn, f"{match} WHERE n.origin IS NULL", id=self._recorder.id)
        of_hooks = [turn for turn in of_hooks if draft.need(Turn, turn.id).origin is None]
        of_hooks.sort(key=lambda turn: turn.started_at, reverse=True)
        likeliest = sorted(
            ((found, turn) for found in reversed(self._found) for turn in of_hooks),
            key=lambda pair: self._distance(*pair),
        )
        taken: set[str] = set()
        for found, turn in likeliest:
            if found not in pairs and turn.id not in taken and self._is_same(found, turn):
                pairs[found] = turn
                taken.add(turn.id)
        return pairs

    def _distance(self, found: FoundTurn, turn: Turn) -> tuple[bool, float]:
        gap = abs(turn.started_at - found.opening.at) if found.opening.at else _NEAR
        differs = turn.prompt_key != self._turns[found].prompt_key
        return differs, gap.total_seconds() if gap < _NEAR else math.inf

    def _is_same(self, found: FoundTurn, turn: Turn) -> bool:
        """A harness may spell a prompt otherwise for its hooks, as it does a slash command."""
        # A turn has no prompt if the hooks saw only its end.
        if turn.prompt_key in (None, self._turns[found].prompt_key):
            return True
        start, end = found.opening.at, found.ended_at
        return bool(start and end and start - _SAME_MOMENT <= turn.started_at <= end)

    def _as_turn(self, found: FoundTurn) -> Turn:
        ctx, edits = self._recorder.ctx, found.having("edited")
        top = _top_folder(ctx, found)
        hunks = defaultdict[str, str](str)
        for edit in edits:
            if path := _relative(top, edit.folder, edit.text):
                hunks[path] += edit.output
        changed = sorted(hunks)[:MOST_FILES]
        diff = "".join(
            f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{hunks[path]}"
            for path in changed
            if not holds_secrets(path)
        )
        prompt = bounded(ctx, found.prompt[0], LONGEST_TEXT)
        turn = Turn(
            id=derive_id("turn", ctx.scope, found.origin),
            scope=ctx.scope,
            session_id=self._recorder.id,
            origin=found.origin,
            started_at=found.opening.at
            or self._saved_at + timedelta(microseconds=found.opening.line),
            ended_at=found.ended_at,
            prompt=prompt,
            prompt_key=prompt_key(prompt),
            answer=bounded(ctx, found.answer[0], LONGEST_TEXT),
            branch=next((event.branch for event in reversed(found.events) if event.branch), None),
            changed=tuple(changed),
            diff=bounded(ctx, diff, LONGEST_DIFF),
            verification="unverified" if changed else None,
            reason=NOT_JUDGED if changed else None,
        )
        ran = found.having("ran")[-MOST_COMMANDS:]
        return turn.having_run([_command(ctx, top, event) for event in ran])


def _command(ctx: Context, top: str, ran: Event) -> Command:
    folder = _relative(top, "", ran.folder) or ".."
    return command_of(ctx, ran.text, ran.output, ran.exit_code)._replace(folder=folder)


def _heard(ctx: Context, found: FoundTurn) -> list[tuple[Event, Heard, list[str]]]:
    """What each of the user's messages may teach, with the ids of its memories."""
    said = ((event, text, ids) for event, text, ids in found.said if event.kind == "user")
    return [(event, heard, ids) for event, text, ids in said if (heard := Heard.of(ctx, text))]


def _observed(ctx: Context, found: FoundTurn) -> list[tuple[Event, Observed]]:
    top = _top_folder(ctx, found)
    return [
        (ran, Observed.of(ran.text, ran.output, ran.exit_code, Path(top), folder))
        for ran in found.having("ran")
        if (folder := _relative(top, "", ran.folder))
    ]


def _top_folder(ctx: Context, found: FoundTurn) -> str:
    """The checkout's root as the transcript spells it, which may be on another machine.

    It is the folder around the session's own from which most of the edited paths exist here. If
    the harness does not name that folder, those around an edited file are tried.
    """
    root, edits = ctx.project.root, [(edit.folder, edit.text) for edit in found.having("edited")]
    if start := next((e.folder for e in found.events if e.folder.startswith("/")), None):
        folders = [start, *map(str, PurePosixPath(start).parents)]
    else:
        folders = [str(root), *(str(p) for _, path in edits[:1] for p in (root / path).parents)]

    def fit(top: str) -> tuple[int, bool]:
        paths = filter(None, (_relative(top, folder, path) for folder, path in set(edits)))
        return sum(os.path.lexists(root / path) for path in paths), Path(top) == root

    return max(folders, key=fit)


def _relative(top: str, folder: str, path: str) -> str | None:
    full = PurePosixPath(os.path.normpath(PurePosixPath(top, folder, path)))
    return str(full.relative_to(top)) if full.is_relative_to(top) and "\0" not in path else None


def _without_forgotten(draft: Draft, found: FoundTurn, turn: Turn) -> Turn:
    for column, (_, ids) in (("prompt", found.prompt), ("answer", found.answer)):
        memories = filter(None, (draft.get(Memory, id) for id in ids))
        if any(memory.status in ("forgotten", "erased") for memory in memories):
            turn = turn.but(**{column: FORGOTTEN})
    return turn


def _completed(old: Turn, new: Turn) -> Turn:
    """A recorded turn with what only the transcript knows. What the hooks saw is kept."""
    turn = old.but(origin=new.origin)
    if old.status != "active":
        return turn
    turn = turn.but(
        prompt=old.prompt or new.prompt,
        answer=(old.answer or new.answer) if old.was_watched else (new.answer or old.answer),
    )
    # A file that was copied from a longer one must not shorten the turn.
    if not old.was_watched and {*new.changed} >= {*old.changed}:
        seen = ("ended_at", "branch", "changed", "diff", "verification", "reason")
        turn = turn.but(**{column: getattr(new, column) for column in seen})
    if old.commands and {*new.outcomes} <= {"unknown"}:
        return turn
    # The transcript has each exit status, and the hooks have the commands of subagents.
    others = [command for command in old.ran if command.line not in new.commands]
    return turn.having_run([*others, *new.ran][-MOST_COMMANDS:])


def _link_memories(draft: Draft, found: FoundTurn, turn: Turn) -> None:
    memories = (draft.get(Memory, id) for _, _, ids in found.said for id in ids)
    for memory in filter(None, memories):
        draft.put(Said.between(turn, memory))
        if memory.status == "active" and turn.status in ("forgotten", "erased"):
            draft.put(memory.but(status="forgotten", retired_at=draft.now))
        elif turn.expires_at and not memory.expires_at:
            draft.put(memory.but(expires_at=turn.expires_at))
