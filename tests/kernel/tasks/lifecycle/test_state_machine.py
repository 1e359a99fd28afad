"""Tasks, edits, facts, handoffs, worktrees and restarts in any order, against a small model."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from knowledge_kernel.protocol.errors import KernelError

CODE, TEST, RAW = "rate.txt", "tests/expected.txt", "data/raw/a.csv"
FILES = {CODE: "1", TEST: "1", RAW: "0"}
CHECK = f"cmp {CODE} {TEST}"

checkouts = st.sampled_from([0, 1])
edited = st.sampled_from([[CODE, TEST], [CODE], [TEST]])


@dataclass
class Work:
    """The model of the one task that is under way in a checkout."""

    id: str
    #: The fact as it was when the task began.
    fact: int
    holder: str = "a"


@pytest.fixture
def root(root, repository):
    return repository(root).init().commit(FILES).root


@pytest.mark.slow
def test_nothing_wrong_is_ever_verified(host, root, repository, client, kk, tmp_path):
    endings = set()

    class Team(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            # Opening a store takes a second, so the examples share one and have new worktrees.
            folders = [Path(tempfile.mkdtemp(dir=tmp_path)) for _ in range(2)]
            self.trees = [repository(root).worktree(folder) for folder in folders]
            self.files = [dict(FILES), dict(FILES)]
            self.subject, self.fact = f"tax {folders[0].name}", 0
            kk.ontology.claim.set(self.subject, "tax/rate", "0")
            self.work = [self.begin(0), self.begin(1)]

        def agent(self, at, actor):
            return client(cwd=self.trees[at].root, actor=actor)

        def begin(self, at):
            agent = self.agent(at, "a")
            id = agent.task.create("Work", about=[self.subject], checks=[CHECK]).id
            return Work(agent.task.start(id).id, self.fact)

        @initialize(first=edited, second=edited)
        def begin_with_some_work(self, first, second):
            self.edit(0, first, commit=False), self.edit(1, second, commit=False)

        @rule(at=checkouts, paths=edited, commit=st.booleans())
        def edit(self, at, paths, commit):
            text = "2" if self.files[at][paths[0]] == "1" else "1"
            self.files[at] |= dict.fromkeys(paths, text)
            self.trees[at].write(self.files[at])
            if commit:
                self.trees[at].commit()

        @rule(at=checkouts)
        def change_or_restore_the_protected_file(self, at):
            self.files[at][RAW] = f"{self.subject} {at}" if self.files[at][RAW] == "0" else "0"
            self.trees[at].write(self.files[at])

        @rule()
        def change_the_fact(self):
            self.fact += 1
            kk.ontology.claim.set(self.subject, "tax/rate", str(self.fact))

        @precondition(lambda self: any(work.fact != self.fact for work in self.work))
        @rule(at=checkouts)
        def refresh(self, at):
            self.agent(at, self.work[at].holder).task.context(self.work[at].id, refresh=True)
            self.work[at].fact = self.fact

        @rule(at=checkouts)
        def evaluate(self, at):
            try:
                self.agent(at, self.work[at].holder).task.eval(self.work[at].id)
            except KernelError as error:
                assert error.code == "gate_failed"

        @rule(at=checkouts)
        def hand_off(self, at):
            work = self.work[at]
            giver, work.holder = work.holder, "b" if work.holder == "a" else "a"
            offer = self.agent(at, giver).handoff.create("Over.", task=work.id, next_steps=["Go."])
            self.agent(1 - at, work.holder).handoff.take(offer.id)
            with pytest.raises(KernelError, match=r"\[(handed_off|run_ended)\]"):
                self.agent(at, giver).task.complete(work.id, summary="Done.")

        @rule(at=checkouts, cancel=st.booleans())
        def break_off(self, at, cancel):
            work, agent = self.work[at], self.agent(at, "a")
            if cancel:
                agent.task.cancel(work.id, reason="No.")
                self.work[at] = self.begin(at)
            else:
                agent.run.stop(work.id, reason="Again."), agent.task.start(work.id)
                self.work[at] = Work(work.id, self.fact)

        @rule()
        def restart_the_daemon(self):
            with host.offline():
                pass

        @rule(at=checkouts, asked_from=checkouts)
        def complete(self, at, asked_from):
            work, files = self.work[at], self.files[at]
            # Nobody accepts a new expectation here, so the first one stays the base.
            expected = "verified" if files[CODE] == FILES[TEST] else "unverified"
            if files[CODE] != files[TEST] or work.fact != self.fact or files[RAW] != "0":
                expected = "completion_refused"
            try:
                agent = self.agent(asked_from, work.holder)
                ending = agent.task.complete(work.id, summary="Done.").verification
                self.work[at] = self.begin(at)
            except KernelError as error:
                ending = error.code
                assert ending == expected, error.message
            assert ending == expected
            endings.add(ending)

        def teardown(self):
            for at in range(2):
                # Most examples end stale, which would hide what their checks say.
                if self.work[at].fact != self.fact:
                    self.complete(at, at), self.refresh(at)
                self.complete(at, at)
                kk.task.cancel(self.work[at].id, reason="The example is over.")

    options = settings(
        max_examples=12,
        stateful_step_count=15,
        derandomize=True,
        # Shrinking would take many minutes, and fifteen steps can be read as they are.
        phases=[Phase.generate],
        report_multiple_bugs=False,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Team, settings=options)
    assert endings == {"verified", "unverified", "completion_refused"}
