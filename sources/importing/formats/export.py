"""The kernel's own export, merged so that it never overwrites a newer edit.

The audit tells which side is newer. A row is replaced only if the export knows of an edit to it
that this store has not seen, and this store has made none that the export has not seen.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ....migrations import m001_knowledge
from ....ontology.anchors.records import Anchor, AnchoredTo, Replaces
from ....ontology.names import name_key
from ....ontology.records import Aspect, Claim, Entity, Memory
from ....ontology.slots import preload_claims, versions
from ....protocol.errors import KernelError
from ....protocol.problems import Problem
from ....store.draft import Draft
from ....store.records import Audit, EdgeKey, Handle, Row
from ...export.jsonlines import FORMAT
from ...export.reading import read_export
from ...export.snapshot import Snapshot, within
from ..candidate import Candidate
from ..importer import Importer, other_scope
from ..registry import Format

_COMMIT = "import export"
_KNOWLEDGE = frozenset(
    {
        *(table.name for table in m001_knowledge.STEPS),
        Anchor.table,
        AnchoredTo.table,
        Replaces.table,
    }
)
# An export is only a file, and anyone can write one. These tables say what happened and permit
# nothing. Any other, such as approvals or a model's address, is the operator's to import.
_HISTORY = frozenset({
    "Task", "Run", "Step", "Artifact", "Receipt", "Lesson", "Ruling", "ModelCall",
    "Hypothesis", "Goal", "Gap", "Discovery", "Pressure", "Handoff", "Milestone", "Checkpoint",
    "Message", "SliceVersion", "Origin", "Recovery", "Turn",
})  # fmt: skip


class OwnExport(Format):
    name = "export"
    by_name_only = True

    def recognises(self, file: Candidate) -> bool:
        return any(item.data.get("format") == FORMAT for item in file.objects[:1])

    def load(self, file: Candidate, importer: Importer) -> None:
        ctx, tally = importer.ctx, importer.tally
        export = read_export(file.path, file.uri)
        scopes = None if importer.everything else ctx.scopes
        everything = export.snapshot
        nodes = {node: row for node, row in everything.nodes.items() if within(row, scopes)}
        foreign = {everything.nodes[node]["scope"] for node in everything.nodes.keys() - nodes}
        edges = {
            key: row
            for key, row in everything.edges.items()
            if within(row, scopes)
            and all(end in nodes or end not in everything.nodes for end in (key.source, key.target))
        }
        with ctx.write(_COMMIT) as draft:
            merge = _Merge(draft, Snapshot(nodes, edges), scopes, ctx.caller.operator)
            merge.run()
            if act := merge.act_for_the_operator():
                ctx.require_operator(act)
            for blob in export.blobs:
                ctx.store.blobs.put(blob)
        tally.imported += merge.imported
        tally.skipped += merge.skipped
        tally.problems += export.problems
        errors = [*map(other_scope, sorted(foreign)), *merge.conflicts]
        errors += [_withheld(sorted(merge.withheld))] if merge.withheld else []
        tally.problems += [Problem.of(error, file.uri) for error in errors]
        if merge.newer_here:
            tally.notices.append(f"Kept {merge.newer_here} records as this store has them.")


class _Merge:
    def __init__(
        self, draft: Draft, export: Snapshot, scopes: tuple[str, ...] | None, operator: bool
    ) -> None:
        self._draft, self._export, self._scopes = draft, export, scopes
        self._operator = operator
        self.withheld: set[str] = set()
        here = {row["id"]: row for row in draft.rows(Audit.table)}
        there = {row["id"]: row for row in export.rows(Audit.table)}
        self._edited_here = _touched(here[id] for id in here.keys() - there)
        self._edited_there = _touched(there[id] for id in there.keys() - here)
        self._was_empty = not any(
            draft.query(f"MATCH (n:{kind.table}) RETURN n.id LIMIT 1") for kind in (Entity, Memory)
        )
        self._added: set[Handle] = set()
        self._replaces = False
        self.imported = Counter[str]()
        self.skipped = self.newer_here = 0
        self.conflicts: list[KernelError] = []

    def run(self) -> None:
        draft, export = self._draft, self._export
        for table in dict.fromkeys(node.table for node in export.nodes):
            draft.preload(table, [row["id"] for row in export.rows(table)])
        diverged = self._diverged_slots()
        for node, row in export.nodes.items():
            old = self._local(node)
            blocked = node.table == Claim.table and _slot(row) in diverged
            if blocked or not self._takes(node.id, old, row):
                self._skip(old, row)
            elif self._operator or self._permits_nothing(node.table, row):
                draft.put_row(node, row)
                if old is None:
                    self._added.add(node)
                self._count("nodes", old)
            else:
                self.withheld.add(node.table)
        tables = dict.fromkeys(key.table for key in export.edges)
        stored = {k: row for table in tables for k, row in draft.edge_rows(table).items()}
        for key, row in export.edges.items():
            self._merge_edge(key, row, stored.get(key))
        for key in stored.keys() - export.edges.keys():
            known = key.source in export.nodes and key.target in export.nodes
            if known and not key.id and self._is_newer_there(key.source.id):
                draft.remove(key)
                self._replaces = True

    def act_for_the_operator(self) -> str | None:
        """Anyone may fill an empty store, or add knowledge. The rest could fake a passed gate."""
        changes = self._draft.changes
        tables = {key.table for key in [*changes.nodes, *changes.edges]}
        if not self._was_empty and tables - _KNOWLEDGE:
            return "Importing tasks and their records into a store that is in use"
        return "Updating this store's records from an export" if self._replaces else None

    def _merge_edge(self, key: EdgeKey, row: Row, old: Row | None) -> None:
        ends = [self._draft.row(end) for end in (key.source, key.target)]
        is_here = all(end is not None and within(end, self._scopes) for end in ends)
        if not (is_here and self._means_the_same(key)):
            self.skipped += 1
        elif not self._added.isdisjoint((key.source, key.target)) or self._takes(
            key.id or key.source.id, old, row
        ):
            self._draft.put_edge_row(key, row)
            self._count("edges", old)
        else:
            self._skip(old, row)

    def _permits_nothing(self, table: str, row: Row) -> bool:
        if table == "Gate":  # A passed check counts toward completing its task, until that ends.
            return "ended_at" in self._export.nodes.get(Handle("Task", row.get("task_id", "")), {})
        return table in _KNOWLEDGE or table in _HISTORY

    def _local(self, node: Handle) -> Row | None:
        old = self._draft.old_row(node)
        if old and node.table == Audit.table:
            return self._export.nodes[node]  # The audit is never rewritten.
        return old

    def _takes(self, id: str, old: Row | None, row: Row) -> bool:
        if old is None:
            # If it was edited here and is absent, it was removed here.
            return id not in self._edited_here
        return old != row and within(old, self._scopes) and self._is_newer_there(id)

    def _is_newer_there(self, id: str) -> bool:
        return id in self._edited_there and id not in self._edited_here

    def _diverged_slots(self) -> set[tuple[str, str, str]]:
        """Slots where this store keeps its own versions, so that no other may be added."""
        draft, slots = self._draft, defaultdict[tuple[str, str, str], list[Row]](list)
        for row in self._export.rows(Claim.table):
            slots[_slot(row)].append(row)
        draft.preload(Aspect.table, aspects := sorted({slot[0] for slot in slots}))
        preload_claims(draft, aspects)
        diverged: set[tuple[str, str, str]] = set()
        for slot, rows in slots.items():
            own = versions(draft, *slot)
            if not all(self._fits(row, own) for row in rows):
                diverged.add(slot)
                seen = {claim.value for claim in own}
                news = (r for r in rows if r.get("status") == "current" and r["value"] not in seen)
                self.conflicts += map(_conflict, news)
        return diverged

    def _fits(self, row: Row, own: list[Claim]) -> bool:
        if (old := self._draft.old_row(Claim.handle_of(row["id"]))) is None:
            return not own or row["version"] > len(own)
        return old == row or (old["version"] == row["version"] and self._takes(row["id"], old, row))

    def _means_the_same(self, key: EdgeKey) -> bool:
        """Release 0.1 gave one id to different claims, and two stores may order versions apart."""
        ends = [end for end in (key.source, key.target) if end.table == Claim.table]
        pairs = [(self._draft.row(end), self._export.nodes.get(end)) for end in ends]
        compared = ("value", "version") if len(ends) == 2 else ("value",)
        return all(a[c] == b[c] for a, b in pairs if a and b for c in compared)

    def _count(self, what: str, old: Row | None) -> None:
        self.imported[what] += 1
        self._replaces |= old is not None

    def _skip(self, old: Row | None, row: Row) -> None:
        self.skipped += 1
        self.newer_here += old != row


def _touched(operations: Iterable[Row]) -> set[str]:
    edits = (row for row in operations if row["name"] != _COMMIT)
    return {id for row in edits for id in row.get("touched", ())}


def _slot(claim: Row) -> tuple[str, str, str]:
    return claim["aspect_id"], name_key(claim["group_name"]), name_key(claim["key"])


def _withheld(tables: list[str]) -> KernelError:
    return KernelError(
        "operator_required",
        f"The rows of {', '.join(tables)} were left out: they are the operator's to import.",
        hint="The operator imports the same file again with --everything.",
    )


def _conflict(claim: Row) -> KernelError:
    return KernelError(
        "export_conflict",
        f"{claim['entity']} {claim['slot']} was changed both here and in the export, which says: "
        f"{claim['value']}",
        hint="This store's value was kept. Take the other with `kk ontology claim set`.",
    )
