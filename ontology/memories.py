"""Memories: the evidence."""

from typing import Annotated

from ..operations import Arg, Context, Opt, Reply, Text, Write
from ..operations.secrets import screened
from ..store.draft import Draft
from ..store.records import derive_id, new_id
from .fields import KeepSecrets, Label, Time
from .mentions import link_mentions
from .records import FromSource, Memory, Next, Session, Source


def add_memory(ctx: Context, draft: Draft, memory: Memory, *, keep_secrets: bool = False) -> Memory:
    """Put a memory, with secrets redacted, tied to its source and to the entities it mentions."""
    text = screened(draft, memory.text, keep_secrets)
    hints = tuple(screened(draft, hint, keep_secrets) for hint in memory.hints)
    heading = memory.heading and screened(draft, memory.heading, keep_secrets)
    actor = memory.actor or ctx.actor
    memory = draft.put(memory.but(text=text, hints=hints, heading=heading, actor=actor))
    if memory.source_id:
        draft.put(FromSource.between(memory, Source.handle_of(memory.source_id)))
    link_mentions(ctx, draft)
    return memory


def continue_session(draft: Draft, memory: Memory) -> None:
    """Make a new memory the last of its session, after the one that was."""
    if memory.session:
        id = derive_id("session", memory.scope, memory.session)
        if (session := draft.get(Session, id)) and session.last_memory_id != memory.id:
            draft.put(Next.between(Memory.handle_of(session.last_memory_id), memory))
        draft.put(Session(id=id, scope=memory.scope, name=memory.session, last_memory_id=memory.id))


def retire_memory(draft: Draft, memory: Memory, status: str = "retired") -> Memory:
    """Take a memory out of recall. It stays in the graph for the audit."""
    if memory.status in (status, "erased") or memory.status == "forgotten":
        return memory
    return draft.put(memory.but(status=status, retired_at=draft.now))


class Remembered(Reply):
    id: str
    #: False if exactly this was known already.
    new: bool
    notices: list[str]


class Remember(Write[Remembered]):
    """Store one piece of evidence. It can be recalled as soon as this returns.

    Saying exactly the same thing again stores nothing new, except within a session.
    """

    op = "remember"

    text: Annotated[Text, Arg("What to remember; - reads standard input.", stdin=True)]
    ref: Annotated[
        str | None, Opt("Your own id for it, which recall returns.", max_length=2000)
    ] = None
    speaker: Annotated[Label | None, Opt("Who said it.")] = None
    session: Annotated[Label | None, Opt("The conversation that it continues.")] = None
    at: Annotated[Time | None, Opt("When it happened. [default: now]")] = None
    hints: Annotated[list[Text], Opt("Another phrasing to find it by.", flag="--hint")] = []
    tags: Annotated[list[Label], Opt("A tag.", flag="--tag")] = []
    expires_at: Annotated[Time | None, Opt("When it stops being recalled.")] = None
    keep_secrets: KeepSecrets = False

    def write(self, ctx: Context, draft: Draft) -> Remembered:
        text = screened(draft, self.text.strip(), self.keep_secrets)
        given = (self.ref, self.speaker, self.session, self.at and self.at.timestamp())
        id = derive_id("mem", ctx.scope, text, *(str(part or "") for part in given))
        if self.session and not self.ref:
            id = new_id("mem")
        old = draft.get(Memory, id)
        known = old if old and old.status == "active" else None
        memory = Memory(
            id=id,
            scope=ctx.scope,
            text=text,
            ref=self.ref,
            speaker=self.speaker,
            session=self.session,
            at=self.at or draft.now,
            recorded_at=draft.now,
        )
        memory = (known or memory).but(
            hints=tuple(dict.fromkeys([*(known or memory).hints, *self.hints])),
            tags=tuple(dict.fromkeys([*(known or memory).tags, *self.tags])),
            expires_at=self.expires_at,
        )
        add_memory(ctx, draft, memory, keep_secrets=self.keep_secrets)
        if old is None:
            continue_session(draft, memory)
        return Remembered(id=id, new=known is None, notices=draft.notices)
