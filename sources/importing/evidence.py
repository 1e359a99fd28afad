"""A file's memories: adding the new, keeping their order, and retiring what is gone."""

from contextlib import suppress

from ...ontology.memories import add_memory, continue_session, retire_memory, session_named
from ...ontology.records import FromSource, Memory, Mentions, Next, Source
from ...operations.fields import MAX_TEXT_CHARACTERS
from ...protocol.errors import KernelError
from ...protocol.redaction import redact
from ...store.draft import Draft
from ...store.records import derive_id
from .contents import Contents, FoundMemory
from .state import FileImport, within

_ORDER = (
    "MATCH (a:Memory)-[:NEXT]->(b:Memory)-[:FROM_SOURCE]->(s:Source {id: $id}) "
    "WHERE b.source_id = $id RETURN a.id, b.id"
)
_MEMBERS = "MATCH (n:Memory)-[:FROM_SOURCE]->(s:Source {id: $id})"
_HELD_ELSEWHERE = (
    f"{_MEMBERS}, (n)-[:FROM_SOURCE]->(other:Source) WHERE other.id <> $id RETURN n.id"
)


def found_memory_id(scope: str, identity: tuple[str, ...], keep_secrets: bool = False) -> str:
    """It comes from the redacted text, or the id would let a guess at the secret be checked."""
    return derive_id("mem", scope, *(p if keep_secrets else redact(p)[0] for p in identity))


class Evidence:
    """A memory that several files hold is stored once, and retired when the last lets it go."""

    def __init__(self, file: FileImport, contents: Contents) -> None:
        self._file, self._contents = file, contents
        self.memories = [(self.id_of(found.identity), found) for found in contents.memories]
        self._old: dict[str, Memory] = {}
        self._old_order: set[tuple[str, str]] = set()
        self._order: set[tuple[str, str]] = set()
        self._seen: set[str] = set()
        self._last_of_thread: dict[str, str] = {}
        self._session_ends: dict[str, str] = {}

    def id_of(self, identity: tuple[str, ...]) -> str:
        return found_memory_id(self._file.ctx.scope, identity, self._file.keep_secrets)

    def look_back(self, draft: Draft) -> None:
        id = self._file.source.id
        self._old = {memory.id: memory for memory in draft.select(Memory, _MEMBERS, id=id)}
        self._old_order = {(a, b) for a, b in draft.query(_ORDER, id=id)}

    def add(self, memories: list[tuple[str, FoundMemory]], draft: Draft) -> None:
        for id, found in memories:
            with self._file.record(found.line):
                within(found.text, MAX_TEXT_CHARACTERS, "The text")
                if id in self._seen:
                    self._file.count("memories", new=False)
                    continue
                memory = self._put(draft, id, found)
                self._seen.add(id)
                if found.thread is not None:
                    self._follow(draft, memory, found.thread)

    def finish(self, draft: Draft, keep: bool) -> None:
        for name, last in self._session_ends.items():
            draft.put(session_named(draft, self._file.ctx.scope, name).but(last_memory_id=last))
        if keep:
            # A source without a hash may have been read in part. It holds its old records too.
            unseen = self._old.keys() - self._seen
            self._file.records += len(unseen) if self._file.source.hash is None else 0
            return
        for a, b in self._old_order - self._order:
            # Between two retired memories an edge misleads nobody, and removing it is slow.
            if a in self._old and not self._seen.isdisjoint((a, b)):
                draft.remove(Next.between(Memory.handle_of(a), Memory.handle_of(b)))
        # A line that can no longer be read was not edited out.
        unreadable = {problem.line for problem in self._contents.problems}
        unreadable -= {found.line for found in self._contents.memories}
        gone = [
            old.id
            for old in self._old.values()
            if old.id not in self._seen and old.status == "active" and old.line not in unreadable
        ]
        draft.preload(Memory.table, gone)
        drafted = {key.source.id for key in draft.changes.edges if key.table == FromSource.table}
        stored = draft.query(_HELD_ELSEWHERE, id=self._file.source.id) if gone else []
        shared = drafted | {id for (id,) in stored}
        for id in gone:
            self._let_go(draft, draft.need(Memory, id), may_be_shared=id in shared)

    def _as_stored(self, text: str) -> str:
        return text if self._file.keep_secrets else redact(text)[0]

    def _put(self, draft: Draft, id: str, found: FoundMemory) -> Memory:
        file, old = self._file, draft.get(Memory, id)
        new = old is None or old.status == "retired"
        file.count("memories", new=new)
        place = {"ref": found.ref, "line": found.line, "end_line": found.end_line}
        if old is None or new:
            if old and old.source_id not in (None, file.source.id):
                draft.remove(FromSource.between(old, Source.handle_of(old.source_id or "")))
            memory = Memory(
                id=id,
                scope=file.ctx.scope,
                text=found.text,
                kind=found.kind,
                speaker=found.speaker,
                session=found.session,
                at=found.at,
                recorded_at=old.recorded_at if old else draft.now,
                source_id=file.source.id,
                heading=found.heading,
                hints=found.hints,
                tags=found.tags,
            ).but(**place)
            return self._with_mentions(draft, memory, found)
        if old.status == "active" and old.source_id == file.source.id:
            moved = old.but(at=found.at, tags=found.tags, **place)
            if self._as_stored(found.heading or "") != (old.heading or ""):
                for mention in draft.edges(Mentions, old):
                    draft.remove(mention)
                moved = moved.but(heading=found.heading, hints=found.hints)
                return self._with_mentions(draft, moved, found)
            if found.hints != old.hints:
                moved = moved.but(hints=found.hints)
                return add_memory(file.ctx, draft, moved, keep_secrets=file.keep_secrets)
            return old if moved == old else draft.put(moved)
        if old.status == "active" and old.source_id and id not in self._old:
            draft.put(FromSource.between(old, file.source))
        return old

    def _with_mentions(self, draft: Draft, memory: Memory, found: FoundMemory) -> Memory:
        file = self._file
        memory = add_memory(file.ctx, draft, memory, keep_secrets=file.keep_secrets)
        for name in filter(None, (self._contents.subject, *found.about)):
            with suppress(KernelError):  # An archived entity gains no mentions.
                draft.put(Mentions.between(memory, file.entity(draft, name)))
        return memory

    def _follow(self, draft: Draft, memory: Memory, thread: str) -> None:
        before = self._last_of_thread.get(thread)
        self._last_of_thread[thread] = memory.id
        if memory.source_id != self._file.source.id:
            return
        if before:
            self._order.add((before, memory.id))
            if (before, memory.id) not in self._old_order:
                draft.put(Next.between(Memory.handle_of(before), memory))
        elif not self._old:
            continue_session(draft, memory)
        if memory.session and memory.id not in self._old:
            self._session_ends[memory.session] = memory.id
        elif memory.session:
            self._session_ends.pop(memory.session, None)

    def _let_go(self, draft: Draft, memory: Memory, *, may_be_shared: bool) -> None:
        own = self._file.source
        edges = draft.edges(FromSource, memory) if may_be_shared else []
        others = [edge.target for edge in edges if edge.target != own.handle]
        if not others:
            retire_memory(draft, memory)
            self._file.tally.retired += 1
            return
        draft.remove(FromSource.between(memory, own))
        if memory.source_id == own.id:
            draft.put(memory.but(source_id=others[0].id, line=None, end_line=None))
