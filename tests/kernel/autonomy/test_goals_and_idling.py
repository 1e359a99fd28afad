import threading

import pytest
from scripted_model import Silence


@pytest.fixture
def failing(kk, bug, refused):
    """A task whose check has failed twice."""
    task = kk.task.create("Make add add", checks=[bug.check]).id
    kk.task.start(task)
    for attempt in range(2):
        bug.file.write_text(f"add() {{ echo {attempt}; }}\n")
        refused("completion_refused", kk.task.complete, task, summary="Done")
    return task


@pytest.fixture
def rivals(kk):
    return [kk.hypothesis.create(f"It is the {x}", question="Why slow?").id for x in ("db", "net")]


def ticks(kk, count):
    return [kk.agent.idle.tick() for _ in range(count)][-1]


@pytest.mark.slow
def test_a_goal_is_achieved_when_its_gaps_are_closed(kk, operator, root, refused):
    (root / ".kk" / "policy.yaml").write_text("project: {goal: Exact invoices}")
    operator.policy.apply()
    goal = kk.goal.create("Round once", constraints=["Whole cents only"]).id
    kk.goal.gap(goal, "Describe rounding", checks=["true"])
    refused("gaps_open", kk.goal.achieve, goal)

    task = kk.goal.discover().tasks[0].id
    assert "Whole cents only" in kk.task.start(task).text
    kk.task.complete(task, summary="Described")

    ledger = kk.goal.list()
    assert (ledger.north_star, ledger.goals[0].gaps[0].status) == ("Exact invoices", "completed")
    assert kk.goal.achieve(goal).status == "achieved" and kk.goal.list().goals == []


def test_every_source_yields_a_task_with_evidence_and_never_twice(kk, failing, rivals):
    kk.goal.gap(kk.goal.create("Ship", priority=0).id, "Write the changelog")
    kk.ontology.claim.set("api", "net/port", "80")
    done = kk.task.create("Open the port", about=["api"]).id
    kk.task.start(done)
    kk.task.complete(done, summary="Opened")
    kk.ontology.claim.set("api", "net/port", "443")
    planned = kk.goal.discover(dry_run=True).tasks

    found = kk.goal.discover().tasks

    assert [task.title for task in found] == [task.title for task in planned]
    assert {task.kind for task in found} == {
        "gap",
        "failure",
        "hypothesis",
        "changed_fact",
        "hygiene",
    }
    assert (found[0].kind, found[-1].kind) == ("gap", "hygiene")
    for task in found:
        terms = [float(reason.split()[1].rstrip(":")) for reason in task.reasons]
        assert task.evidence and sum(terms) == pytest.approx(task.score, abs=0.035)
    grounded = kk.cypher("MATCH (d:Discovery)-[:GROUNDED_IN]->() RETURN count(DISTINCT d.id)")
    assert grounded.rows == [[len(found)]]
    for task in found:
        kk.task.cancel(task.id, reason="Not now")
    assert kk.goal.discover().tasks == []


@pytest.mark.slow
def test_a_task_does_not_quote_a_private_scope(client):
    private = client(agent="private")
    private.hypothesis.create("The merger is off")
    task = private.goal.discover().tasks[0].id
    assert "merger" not in str(client().task.show(task))


def test_an_idle_tick_only_proposes_and_notes_each_finding_once(kk, rivals):
    for name in ("payment service", "payment services"):
        kk.ontology.claim.set(name, "net/port", "80")
    tick = ticks(kk, 2)
    assert len(tick.proposals) == 1 and kk.task.next().id is None
    assert kk.cypher("MATCH (e:Entity {status: 'merged'}) RETURN count(*)").rows == [[0]]
    assert [(p.kind, p.status, p.ticks) for p in tick.pressures] == [("uncertainty", "watching", 2)]
    noted = "MATCH (m:Memory {kind: 'diagnostic'}) RETURN m.status"
    assert kk.cypher(noted).rows == [["active"]]

    for words in ("One.", "Two."):
        kk.hypothesis.contradict(rivals[0], words)
    assert ticks(kk, 1).pressures == [] and kk.cypher(noted).rows == [["retired"]]


@pytest.mark.slow
def test_lasting_doubt_gets_deeper_thought(kk, client, model, rivals):
    modes = []

    def think():
        modes.append(client().status().mode)
        return {"hypotheses": [{"statement": "It is the index", "test": "Drop the index"}]}

    model.connect(kk)
    model.say(think)
    assert ticks(kk, 4).pressures[0].status == "answered" and modes == ["DEEP_THINK"]
    assert [h.status for h in kk.hypothesis.list().hypotheses] == ["open"] * 3


@pytest.mark.slow
def test_idle_work_asks_a_person_rather_than_a_remote_model(operator, model, rivals):
    model.connect(operator, remote=True)
    pressure = ticks(operator, 3).pressures[0]
    assert pressure.status == "escalated" and model.requests == []
    assert operator.status().mode == "WAITING_HUMAN"
    operator.agent.idle.dismiss(pressure.id)
    assert ticks(operator, 1).pressures[0].status == "answered"
    assert operator.status().mode == "SLEEP"


def test_repeated_failure_is_investigated_only_once_approved(kk, operator, failing):
    executions = "MATCH (e:Execution) RETURN count(*)"
    assert ticks(kk, 4).pressures[0].status == "asked" and kk.cypher(executions).rows == [[0]]
    (approval,) = kk.approvals.list().approvals
    operator.approvals.approve(approval.id)

    assert ticks(kk, 2).pressures[0].status == "answered" and kk.cypher(executions).rows == [[1]]
    assert any("exits with 1" in hit.text for hit in kk.recall("clean mirror").results)
    assert kk.mirror.list().mirrors == []


@pytest.mark.slow
def test_an_anomaly_goes_to_a_person_at_once(kk, host):
    (host.store.blobs.folder / host.store.blobs.put(b"value")).write_text("damaged")
    assert [(p.kind, p.status) for p in ticks(kk, 1).pressures] == [("anomaly", "escalated")]


@pytest.mark.slow
def test_switched_on_it_ticks_unasked(kk, model, rivals):
    asked = threading.Event()
    model.connect(kk)
    model.say(lambda: asked.set() or Silence(hang_up=True))
    assert kk.status().mode == "SLEEP"
    assert kk.agent.idle.on().mode == "IDLE"
    kk.agent.idle.on(minutes=0.0005)
    assert asked.wait(120)
    assert not kk.agent.idle.off().enabled
