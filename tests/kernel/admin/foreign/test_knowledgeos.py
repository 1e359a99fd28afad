import pytest

PLANE = {
    "project.yaml": "project:\n  name: CHANGE_ME\n  goal: >\n    Map the river.\n",
    "tasks.yaml": """tasks:
  - id: T001
    title: Write the survey
    type: report_task
    status: ready
    outputs: [reports/drafts/, ../elsewhere]
    acceptance:
      - Sources: all cited
  - {id: T002, title: Collect samples, type: general, status: completed}
  - {id: T003}
""",
    "decisions.yaml": "decisions:\n  - {id: D1, decision: Use metres., rationale: The maps do.}\n",
    "artifacts.yaml": "artifacts:\n  - {id: A1, path: samples.dat, produced_by_task: T002}\n",
    "evals.yaml": "evals:\n  report: {required_checks: [traceable], human_gate: final_reading}\n",
    "workflows/router.yaml": """workflows:
  report_task: {eval_profile: report, allowed_outputs: [reports/drafts/]}
""",
    "write-policy.yaml": "write_policy:\n  immutable: [field/**]\n",
    "tool-registry.yaml": """tools:
  - {id: reviewer, kind: subagent, task_fit: "report_task,other", human_gate: false}
  - {id: tidy, kind: workflow, task_fit: "*", human_gate: true}
""",
    "read-policy.yaml": "read_policy: [unclosed\n",
}


@pytest.mark.parametrize("path", [".", pytest.param(".agent-os", marks=pytest.mark.slow)])
def test_work_comes_in_and_the_policy_waits_for_the_operator(kk, operator, host, root, path):
    for name, text in PLANE.items():
        (root / ".agent-os" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / ".agent-os" / name).write_text(text)
    (root / "samples.dat").write_text("1 2 3\n")
    first = kk.call("import", path=path)
    assert (first.kinds.tasks, first.kinds.artifacts) == (2, 1)
    assert [(problem.file, problem.code) for problem in first.problems] == [
        (".agent-os/read-policy.yaml", "invalid_yaml"),
        (".agent-os/tasks.yaml", "missing_field"),
    ]
    text = kk.boot().text
    assert "Use metres. (Why: The maps do.)" in text.partition("## Truths")[0]
    assert "Map the river." in text
    assert "CHANGE_ME" not in text
    with host.store.read() as graph:
        rows = graph.query("MATCH (t:Task {ref: 'T001'}) RETURN t.id, t.outputs, t.acceptance")
    ((id, outputs, acceptance),) = rows
    assert (outputs, acceptance) == (["reports/drafts"], ["Sources: all cited", "traceable"])
    assert kk.task.show(id).status == "backlog"
    assert kk.policy.verdict(["field/a.txt"]).verdicts[0].verdict == "unclassified"

    (root / ".kk/policy.imported.yaml").replace(host.project.policy_file)
    operator.policy.apply()
    assert kk.policy.verdict(["field/a.txt"]).verdicts[0].verdict == "denied"
    assert "reviewer" in kk.task.start(id).text
    assert kk.call("import", path=path).imported == 0
    assert not (root / ".kk/policy.imported.yaml").exists()
