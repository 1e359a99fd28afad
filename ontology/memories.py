"""Memories: the evidence."""

from datetime import datetime

from ..operations import Context
from ..operations.secrets import screened
from ..store.draft import Draft
from ..store.records import derive_id
from .anchors.taking import anchor_new
from .mentions import link_mentions
from .records import FromSource, Memory, Next, Session, Source


def memory_id(
    scope: str,
    text: str,
    ref: str | None,
    speaker: str | None,
    session: str | None,
    at: datetime | None,
) -> str:
    """The same in every store for the same memory."""
    given = (ref, speaker, session, at and at.timestamp())
    return derive_id("mem", scope, text, *(str(part or "") for part in given))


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
    anchor_new(ctx, draft)
    return memory


def continue_session(draft: Draft, memory: Memory) -> None:
    """Make a new memory the last of its session, after the one that was."""
    if memory.session:
        session = session_named(draft, memory.scope, memory.session)
        if session.last_memory_id and session.last_memory_id != memory.id:
            draft.put(Next.between(Memory.handle_of(session.last_memory_id), memory))
        draft.put(session.but(last_memory_id=memory.id))


def session_named(draft: Draft, scope: str, name: str) -> Session:
    """The stored session, or a new one that is not stored yet."""
    id = derive_id("session", scope, name)
    return draft.get(Session, id) or Session(id=id, scope=scope, name=name)


def retire_memory(draft: Draft, memory: Memory, status: str = "retired") -> Memory:
    """Take a memory out of recall. It stays in the graph for the audit."""
    if memory.status in (status, "erased") or memory.status == "forgotten":
        return memory
    return draft.put(memory.but(status=status, retired_at=draft.now))
