import pytest

FOLDER = {
    "MEMORY.md": """# Truths
## Operating Rules
<!-- Example: never feed the gremlins -->
- Never restart the kiln controller during a firing.
- Ask before deleting a volume.

## Active Preferences
- Short commit messages.

## Lessons Learned
- Glaze recipes drift when the scales are cold.
""",
    "TODO.md": """# Priorities
## Medium Priority
- [ ] Label the shelves
## High Priority
- [ ] Replace the **thermocouple**
## Completed Recently
- [x] Order clay
""",
    "index/hosts.md": """# Hosts
| Alias | IP/Hostname | SSH User | Port | Role | Notes |
|---|---|---|---|---|---|
| `kiln-1` | kiln.example | potter | 2222 | Controller | |
""",
    "memory/2026-03-04.md": "Fired the first batch.\n",
    "handoffs/README.md": "How to write a handoff.\n",
    "handoffs/glaze-2026-03-05.md": """# Handoff: Glaze tests
**Task:** Find a blue
**Author:** night shift

## Current Status
Six are dipped.

## Blocker (if any)
Out of cobalt.

## Exact Next Steps
1. Order cobalt
2. Dip the rest

## Files/Paths
| Path | Description |
|---|---|
| tiles.csv | Results |

## Risks
None.
""",
    "build-state/example-build.md": "## Milestones\n- [ ] A sample\n",
    "build-state/rewire.md": """# Build State: Rewire the kiln
## Goal
Three-phase power.
## Definition of Done
It reaches cone 10.
## Milestones
- [x] Isolate
- [ ] Pull cable    ← current
## Last Checkpoint
The breaker is locked out.
## Blockers
None currently.
""",
    "docs/decisions/0001-stoneware.md": "- **Status:** Accepted\n\n## Decision\nUse stoneware.\n",
    "docs/decisions/0002-raku.md": "- **Status:** Proposed\n\n## Decision\nTry raku.\n",
    "docs/workflows/wedging.md": "# Wedging\nWedge the clay fifty times.\n",
}


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), pytest.param("utf-16", "\r\n", marks=pytest.mark.slow)],
)
def test_each_layer_arrives_as_what_it_is(kk, host, root, encoding, newline):
    for name, text in FOLDER.items():
        (root / "os" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "os" / name).write_text(text, encoding, newline=newline)
    first = kk.call("import", path="os")
    assert (first.problems, first.kinds.tasks, first.kinds.handoffs) == ([], 4, 1)

    booted = {section.name: "\n".join(section.entries) for section in kk.boot().sections}
    assert booted["rules"].count("\n") == 1
    assert "Never restart the kiln controller" in booted["rules"]
    assert booted["work"].index("Replace the thermocouple") < booted["work"].index("Label")
    assert booted["notes"] == '2026-03-04: "Fired the first batch."'
    for truth in ("kiln-1 access/ssh/port: 2222", "Short commit messages.", "Use stoneware."):
        assert truth in booted["truths"]
    assert "raku" not in booted["truths"]
    assert '1 of 2 milestones reached; next is 2: "Pull cable"' in booted["jobs"]
    assert "The breaker is locked out." in booted["jobs"]

    handoff = kk.handoff.take().handoff
    assert (handoff.summary, handoff.author) == ("Glaze tests: Six are dipped.", "night shift")
    assert (handoff.blocker, handoff.risks) == ("Out of cobalt.", [])
    assert handoff.next_steps == ["Order cobalt", "Dip the rest"]
    assert handoff.files == ["tiles.csv - Results"]
    with host.store.read() as graph:
        stored = " ".join(text for (text,) in graph.query("MATCH (m:Memory) RETURN m.text"))
    assert "Wedge the clay" in stored
    assert "gremlins" not in stored

    again = kk.call("import", path="os")
    assert (again.imported, again.retired, kk.handoff.list().handoffs) == (0, 0, [])
    (root / "os/TODO.md").write_text(FOLDER["TODO.md"].replace("[ ] Label", "[x] Label"))
    assert kk.call("import", path="os").kinds == {"tasks": 1}
    assert "Label" not in kk.boot().text


def test_an_ordinary_todo_file_makes_no_tasks(kk, root):
    (root / "TODO.md").write_text("- [ ] Think\n")
    (root / "MEMORY.md").write_text("Some notes.\n")
    assert kk.call("import", path=".").formats == {"markdown": 2}
