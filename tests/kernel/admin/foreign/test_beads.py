import json

import pytest


def issue(id, title, status="open", **more):
    return {"id": id, "title": title, "status": status, "priority": 2, "issue_type": "task", **more}


def needs(id, type="blocks"):
    return {"depends_on_id": id, "type": type}


@pytest.fixture
def load(kk, root):
    def run(*lines):
        text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
        (root / "issues.jsonl").write_text(text)
        return kk.call("import", path="issues.jsonl")

    return run


def tasks(host, column="status"):
    with host.store.read() as graph:
        return dict(graph.query(f"MATCH (t:Task) RETURN t.ref, t.{column}"))


def test_issues_become_tasks_with_their_order_and_comments(kk, host, load):
    comment = {"id": 1, "author": "ada", "text": "The flaky part is the websocket handshake."}
    issues = [
        issue("bd-2", "Ship", dependencies=[needs("bd-1"), needs("bd-9", "parent-child")]),
        issue("bd-1", "Fix login", "in_progress", issue_type="bug", priority=0, comments=[comment]),
        issue("bd-3", "Old", "closed", closed_at="2026-06-16T17:56:02.040388562Z"),
        issue("bd-4", "After the old", dependencies=[needs("bd-3"), needs("bd-7")]),
        issue("bd-5", "Some day", "deferred"),
        issue("bd-6", "Stuck", "blocked"),
        issue("bd-7", "Deleted", "tombstone"),
        issue("bd-9", "Launch", issue_type="epic"),
    ]
    first = load(*issues)
    assert (first.kinds, first.problems) == ({"tasks": 7, "memories": 1}, [])
    assert tasks(host) == {
        **dict.fromkeys(["bd-1", "bd-4", "bd-9"], "ready"),
        **dict.fromkeys(["bd-2", "bd-5"], "backlog"),
        "bd-3": "completed",
        "bd-6": "blocked",
    }
    assert tasks(host, "verification")["bd-3"] == "unverified"
    with host.store.read() as graph:
        links = graph.query("MATCH (a:Entity)-[l:LINK]->(b:Entity) RETURN a.name, l.type, b.name")
    assert links == [["Ship", "part_of", "Launch"]]
    assert kk.recall("websocket", limit=1).results[0].ref == "bd-1"

    again = load(*issues)
    assert (again.imported, again.skipped) == (0, 8)
    assert kk.task.next().id == tasks(host, "id")["bd-1"]


def test_the_file_leads_until_somebody_works_on_the_task_here(kk, host, load):
    def version(day, status):
        stamp = {"updated_at": f"2026-01-{day}T00:00:00Z"}
        waiter = issue("c", "C", dependencies=[needs("a")])
        return issue("a", "A", status, **stamp), issue("b", "B", status, **stamp), waiter

    load(*version(10, "open"))
    kk.task.start(tasks(host, "id")["b"])
    closed = load(*version(20, "closed"))
    assert [problem.code for problem in closed.problems] == ["edited_here"]
    assert tasks(host) == {"a": "completed", "b": "in_progress", "c": "ready"}
    assert load(*version(10, "open")).imported == 0
    assert tasks(host)["a"] == "completed"


def test_a_bad_line_costs_only_itself(host, load):
    lines = [
        issue("a", "A", dependencies=[needs("b")]),
        issue("b", "B", dependencies=[needs("a")]),
        issue("c", "C", dependencies=[needs("later")]),
        issue("d", ""),
        issue("e", "E", priority="soon"),
        '{"id": "f", "title": "Cut o',
    ]
    assert [(problem.line, problem.code) for problem in load(*lines).problems] == [
        (2, "dependency_cycle"),
        (3, "unknown_dependency"),
        (4, "missing_field"),
        (5, "invalid_field"),
        (6, "invalid_json"),
    ]
    assert tasks(host) == {"a": "backlog", "b": "ready", "c": "ready"}
    load(lines[2], issue("later", "Later"))
    assert tasks(host)["c"] == "backlog"


def test_what_is_ready_is_what_bd_ready_lists(kk, root, host):
    def child(id, parent, **more):
        return issue(id, id, dependencies=[needs(parent, "parent-child")], **more)

    lines = [
        {"_schema": "beads-jsonl/1", "_sort": "stable-v1"},
        issue("first", "First"),
        issue("epic", "Epic", dependencies=[needs("first")]),
        child("child", "epic"),
        child("grandchild", "child"),
        issue("some-day", "Some day", "deferred"),
        child("with-it", "some-day"),
        issue("far", "Far", defer_until="2999-01-01T00:00:00Z"),
        child("as-far", "far"),
        issue("due", "Due", defer_until="2020-01-01T00:00:00Z"),
        issue("form", "Form", is_template=True),
        issue("pin", "Pin", pinned=True),
        issue("notice", "Notice", "pinned"),
        issue("past-notice", "Past notice", dependencies=[needs("notice")]),
        issue("if-failed", "If failed", dependencies=[needs("first", "conditional-blocks")]),
        issue("gate", "Gate", issue_type="gate"),
        issue("whole", "Whole", dependencies=[needs("part")]),
        child("part", "whole"),
        issue("joins", "Joins", dependencies=[needs("whole", "waits-for")]),
    ]
    (root / ".beads").mkdir()
    (root / ".beads/issues.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert kk.import_(".").problems == []

    def ready():
        return {ref for ref, status in tasks(host).items() if status == "ready"}

    assert ready() == {"first", "due", "past-notice", "part"}
    lines[1]["status"] = "closed"
    (root / ".beads/issues.jsonl").write_text("\n".join(map(json.dumps, lines)))
    kk.import_(".")
    assert ready() == {"due", "past-notice", "part", "epic", "child", "grandchild", "if-failed"}
