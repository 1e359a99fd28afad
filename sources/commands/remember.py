"""``kk remember``."""

from textwrap import shorten
from typing import Annotated

from ...ontology.anchors.citing import Cites
from ...ontology.anchors.records import Replaces
from ...ontology.anchors.taking import take_anchors
from ...ontology.fields import KeepSecrets, Label, Time
from ...ontology.lessons import LESSONS, Lesson
from ...ontology.memories import add_memory, continue_session, memory_id, retire_memory
from ...ontology.records import Claim, Memory
from ...ontology.scopes import visible, writable
from ...operations import Arg, Context, Opt, Reply, Text, Write
from ...operations.extensions import SIMILAR_MEMORY
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import new_id
from .share import require_shareable


class Similar(Reply):
    id: str
    text: str


class Remembered(Reply):
    id: str
    #: False if exactly this was known already.
    new: bool
    #: The files and symbols whose change makes it stale, as ``--cite`` spells them.
    anchors: list[str] = []
    #: An older memory that says nearly the same.
    similar: Similar | None = None
    notices: list[str]


class Remember(Write[Remembered]):
    """Store one piece of evidence. It can be recalled as soon as this returns.

    Saying exactly the same thing again stores nothing new, except within a session. It is
    anchored to the files and symbols that it cites or names, and is stale once they change.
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
    cite: Cites = []
    replaces: Annotated[str | None, Opt("The id of a memory or lesson that it replaces.")] = None
    share: Annotated[bool, Opt("Put it in .kk/knowledge/ too, for the team; see `kk share`.")] = (
        False
    )
    keep_secrets: KeepSecrets = False

    def write(self, ctx: Context, draft: Draft) -> Remembered:
        text = screened(draft, self.text.strip(), self.keep_secrets)
        id = memory_id(ctx.scope, text, self.ref, self.speaker, self.session, self.at)
        if self.share:
            require_shareable(ctx, draft)
        elif self.session and not self.ref:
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
            shared=self.share or (known and known.shared),
        )
        memory = add_memory(ctx, draft, memory, keep_secrets=self.keep_secrets)
        if old is None:
            continue_session(draft, memory)
        if self.replaces:
            _replace(ctx, draft, self.replaces, memory)
        anchors = [anchor.target for anchor in take_anchors(ctx, draft, memory, self.cite)]
        # A conversation repeats itself, and nobody wants to hear of that at each turn.
        similar = None if known or self.session else _similar(ctx, memory, self.replaces)
        if similar:
            draft.notices.append(
                f"{similar.id} says nearly the same: {shorten(similar.text, 200)!r} "
                f"If this takes its place, remember it again with --replaces {similar.id}."
            )
        return Remembered(
            id=id, new=known is None, anchors=anchors, similar=similar, notices=draft.notices
        )


def _replace(ctx: Context, draft: Draft, id: str, new: Memory) -> None:
    if visible(ctx, draft, Claim, id):
        raise KernelError(
            "not_a_memory",
            f"{id} is a claim, which only a newer value replaces.",
            hint=f"Use `kk ontology claim supersede {id} VALUE`. Nothing was changed.",
        )
    if visible(ctx, draft, Lesson, id):
        LESSONS.move(draft, writable(ctx, draft, Lesson, id).id, "replace", ended_at=draft.now)
        return
    old = writable(ctx, draft, Memory, id)
    heirs = [edge.source.id for edge in draft.edges(Replaces, target=old)]
    if old.status == "replaced" and heirs and new.id not in heirs:
        raise KernelError(
            "already_replaced",
            f"{id} was already replaced by {heirs[-1]}.",
            hint=f"Read that with `kk knowledge memories {heirs[-1]}`, and replace it if need be.",
        )
    if old.id != new.id:
        draft.put(Replaces.between(new, retire_memory(draft, old, "replaced")))


def _similar(ctx: Context, memory: Memory, besides: str | None) -> Similar | None:
    found = SIMILAR_MEMORY.load()[0](ctx, memory.text, {memory.id, besides})
    return found and Similar(id=found[0], text=found[1])
