"""Random operations, checked against a model that is small enough to trust by reading."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count, pairwise

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from knowledge_kernel.migrations import schema
from knowledge_kernel.ontology.records import Claim, Supersedes
from knowledge_kernel.protocol.errors import KernelError

SCOPES = ("one", "two", "shared")
SLOTS = ("a/g/x", "b/g/x")
DAYS = [datetime(2020, 1, day, tzinfo=UTC) for day in (1, 2, 3, 4)]

scopes, slots = st.sampled_from(SCOPES), st.sampled_from(SLOTS)
names, words = st.sampled_from("pq"), st.sampled_from(["red", "green", "blue"])


@dataclass
class Version:
    value: str
    start: datetime
    recorded: datetime
    ended: datetime | None = None


def held(line, as_of=None, known_at=None):
    """The value of one slot: the known version that began last, unless it had been ended."""
    known = [v for v in line if not known_at or v.recorded <= known_at]
    begun = sorted((v for v in known if not as_of or v.start <= as_of), key=lambda v: v.start)
    if not begun:
        return None
    ended = begun[-1].ended
    if ended and (not known_at or ended <= known_at) and (not as_of or ended <= as_of):
        return None
    return begun[-1].value


def latest(line):
    return sorted(line, key=lambda version: version.start)[-1]


def now():
    return datetime.now(UTC)


def machine(client, host):
    runs = count()

    class Ontology(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.run = f"run{next(runs)}"
            self.kk = {scope: client(agent=scope) for scope in SCOPES}
            self.lines = {}  # (scope, name, slot) -> versions, in the order of recording
            self.archived = {}  # (scope, name) -> the slots that were archived with it
            self.moments = []

        def edit(self, scope, op, **args):
            """Try the edit, then apply it: both must say the same."""
            call = self.kk[scope].call
            position = host.store.position
            tried = call(f"ontology {op}", **args, dry_run=True)
            assert host.store.position == position
            done = call(f"ontology {op}", **args)
            assert (tried.id, tried.version, tried.changes) == (done.id, done.version, done.changes)

        def entity(self, name):
            return f"{self.run} {name}"

        def claims(self, scope, name, slot):
            found = self.kk[scope].knowledge.history(self.entity(name), slot).claims
            return sorted((c for c in found if c.scope == scope), key=lambda c: c.version)

        def state(self, key, value, day=None):
            line = self.lines.setdefault(key, [])
            same_day = [version.value for version in line if version.start == day][-1:]
            if value not in (same_day if day else [held(line)]):
                line.append(Version(value, day or now(), now()))

        def usable(self, scope, name):
            exists = any(key[:2] == (scope, name) for key in self.lines)
            return exists and (scope, name) not in self.archived

        @initialize(scope=scopes, name=names, slot=slots)
        def begin_with_a_lineage(self, scope, name, slot):
            for word in ("red", "green"):
                self.set_value(scope, name, slot, word, day=None, proposed=False)

        @rule(
            scope=scopes,
            name=names,
            slot=slots,
            word=words,
            day=st.none() | st.sampled_from(DAYS),
            proposed=st.booleans(),
        )
        def set_value(self, scope, name, slot, word, day, proposed):
            args = {
                "entity": self.entity(name),
                "slot": slot,
                "value": f"{scope} {word}",
                "valid_from": day,
            }
            if (scope, name) in self.archived:
                with pytest.raises(KernelError, match="entity_archived"):
                    self.edit(scope, "claim set", **args)
                return
            if proposed:
                ontology = self.kk[scope].ontology
                ontology.proposal.apply([ontology.claim.set(**args, propose=True).id])
            else:
                self.edit(scope, "claim set", **args)
            self.state((scope, name, slot), args["value"], day)

        @rule(data=st.data(), restore=st.booleans())
        def archive_or_restore_value(self, data, restore):
            if not (keys := [key for key in self.lines if self.usable(*key[:2])]):
                return
            key = data.draw(st.sampled_from(keys))
            claims = self.claims(*key)
            if restore:
                chosen = claims[data.draw(st.integers(0, len(claims) - 1))]
                self.edit(key[0], "claim restore", id=chosen.id)
                self.state(key, chosen.value)
            elif held(self.lines[key]):
                [current] = [claim for claim in claims if claim.status == "current"]
                self.edit(key[0], "claim archive", id=current.id)
                latest(self.lines[key]).ended = now()

        @rule(scope=scopes, name=names)
        def archive_or_restore_entity(self, scope, name):
            if (scope, name) in self.archived:
                self.edit(scope, "entity restore", entity=self.entity(name))
                for key in self.archived.pop((scope, name)):
                    self.state(key, latest(self.lines[key]).value)
            elif self.usable(scope, name):
                self.edit(scope, "entity archive", entity=self.entity(name))
                keys = [
                    k for k, line in self.lines.items() if k[:2] == (scope, name) and held(line)
                ]
                self.archived[scope, name] = keys
                for key in keys:
                    latest(self.lines[key]).ended = now()

        @rule(scope=scopes)
        def merge_and_undo(self, scope):
            if not (self.usable(scope, "p") and self.usable(scope, "q")):
                return
            self.edit(scope, "entity merge", source=self.entity("p"), target=self.entity("q"))
            self.edit(scope, "entity unmerge", entity=self.entity("p"))
            for slot in SLOTS:
                source, target = (scope, "p", slot), (scope, "q", slot)
                if value := held(self.lines.get(source, [])):
                    if not held(self.lines.get(target, [])):
                        self.state(target, value)
                        latest(self.lines[target]).ended = now()
                    latest(self.lines[source]).ended = now()
                    self.state(source, value)

        @rule()
        def note_the_time(self):
            self.moments.append(now())

        @rule(scope=scopes, data=st.data())
        def ask_about_the_past(self, scope, data):
            as_of = data.draw(st.sampled_from([None, *DAYS, *self.moments]))
            known_at = data.draw(st.sampled_from([None, *self.moments]))
            self.compare(scope, as_of, known_at)

        def compare(self, scope, as_of=None, known_at=None):
            answer = self.kk[scope].knowledge.claims(as_of=as_of, known_at=known_at, limit=10**6)
            ours = [c for c in answer.claims if c.entity.split()[0] == self.run]
            assert sorted((c.scope, c.entity[-1], c.slot, c.value) for c in ours) == sorted(
                (*key, value)
                for key, line in self.lines.items()
                if key[0] in (scope, "shared") and (value := held(line, as_of, known_at))
            )

        @invariant()
        def each_scope_sees_one_current_value_and_only_its_own(self):
            self.compare("one")
            self.compare("two")

        def teardown(self):
            for key, line in self.lines.items():
                claims = sorted(
                    self.claims(*key), key=lambda c: datetime.fromisoformat(c.valid_from)
                )
                assert sorted(claim.version for claim in claims) == list(range(1, len(line) + 1))
                with host.store.read() as graph:
                    chain = [
                        (e.target.id, e.source.id)
                        for c in claims
                        for e in graph.edges(Supersedes, Claim.handle_of(c.id))
                    ]
                assert chain == list(pairwise(claim.id for claim in claims))
            for as_of in [*DAYS, *self.moments]:
                self.compare("one", as_of)

    return Ontology


def dump(host):
    with host.store.read() as graph:
        return {
            name: graph.edge_rows(name)
            if table.ends
            else {row["id"]: row for row in graph.rows(name)}
            for name, table in schema().items()
        }


@pytest.mark.parametrize("examples", [6, pytest.param(60, marks=pytest.mark.slow)])
def test_the_ontology_agrees_with_its_model(client, host, examples):
    options = settings(
        max_examples=examples,
        stateful_step_count=30,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(20260101)(machine(client, host)), settings=options)
    with host.store.still():
        live = dump(host)
        assert len(live["SUPERSEDES"]) > 3
        host.store.rebuild_graph()
        assert dump(host) == live
