from contextlib import closing

import pytest

from knowledge_kernel.kernel.model.policy.parsing import parse_policy
from knowledge_kernel.kernel.model.policy.schema import Policy
from knowledge_kernel.kernel.model.policy.template import default_text
from knowledge_kernel.kernel.model.policy.verdicts import WriteRules
from knowledge_kernel.operations import Host
from knowledge_kernel.protocol.project import Project


def test_the_written_policy_is_the_default():
    assert parse_policy(default_text()) == parse_policy("") == Policy()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("write:\n  immutable: [a\n", 3),
        ("write:\n  immutible: [a]\n", 2),
        ("write:\n  immutable:\n    - a\n    - ../b\n", 4),
        ("runs:\n  retries: many\n", 2),
        ("routes:\n  code:\n    profile: nope\n", 3),
        ("tools:\n- {id: a, kind: mcp}\n- {id: a, kind: skill}\n", 3),
        ("- a list\n", 1),
    ],
)
def test_a_broken_policy_names_its_line(refused, text, line):
    error = refused("invalid_policy", parse_policy, text)
    assert f".kk/policy.yaml, line {line}:" in error.message


@pytest.mark.parametrize(
    ("path", "type", "verdict"),
    [
        (".env", "code", "human_gate"),
        ("app/.ENV.production", None, "human_gate"),
        (".env.example", "code", "allowed"),
        (".KK/Policy.yaml", "code", "human_gate"),
        (".kk/store/journal", "code", "denied"),
        ("Data/RAW/a.csv", "code", "denied"),
        ("data/raw", "code", "denied"),
        ("src/../data/raw/a.csv", "code", "denied"),
        ("shortcut/a.csv", "code", "denied"),
        ("shortcut/../raw/a.csv", "code", "denied"),
        ("../sibling", "code", "denied"),
        ("exit/a", "code", "denied"),
        ("data/rawhide.csv", "code", "allowed"),
        ("src/app.py", "docs", "outside_route"),
        ("docs/code.py", "docs", "outside_route"),
        ("docs/guide.md", "docs", "allowed"),
        ("src/app.py", None, "allowed"),
        ("Makefile", None, "unclassified"),
    ],
)
def test_paths_are_judged_as_resolved(root, write, path, type, verdict):
    write("data/raw/a.csv"), write("docs/guide.md")
    (root / "shortcut").symlink_to("data/raw")
    (root / "exit").symlink_to(root.parent)
    (root / "docs/code.py").symlink_to("../src/app.py")
    assert WriteRules(Policy(), type).verdict(root, path).verdict == verdict


def test_an_edit_waits_for_the_operator(kk, operator, root, write, refused):
    def verdict():
        return kk.policy.verdict(["vault/key"]).verdicts[0].verdict

    (root / ".kk/policy.yaml").write_text("write:\r\n\timmutable: [vault/]\r\n", "utf-16")
    assert "vault/" in kk.policy.check().diff and verdict() == "unclassified"
    assert operator.policy.apply().version == 2 and verdict() == "denied"

    write(".kk/policy.yaml", "write: [")
    refused("invalid_policy", operator.policy.apply)
    (root / ".kk/policy.yaml").unlink()
    refused("no_policy_file", operator.policy.apply)
    kk.call("init")
    assert kk.policy.check().in_force and verdict() == "denied"


@pytest.mark.slow
def test_the_pack_has_the_goal_the_decisions_and_the_tools_in_order(kk, begin, enact):
    enact("""
        project: {goal: Ship in May., decisions: [No new database.]}
        tools:
          - {id: lint, kind: script}
          - {id: reviewer, kind: subagent, task_fit: [code]}
          - {id: scholar, kind: mcp, task_fit: [research]}
          - {id: old, kind: skill, status: disabled}
    """)
    pack = kk.task.context(begin(type="code"))
    assert [tool.id for tool in pack.tools] == ["reviewer", "lint"]
    assert "Ship in May." in pack.text and "No new database." in pack.text


@pytest.mark.slow
def test_cold_storage_is_never_imported(kk, root, write):
    write("notes/new.md", "The zeppelin is blue."), write("Archive/old.md", "The zeppelin is red.")
    kk.call("import", path=str(root))
    assert [hit.text for hit in kk.recall("zeppelin").results] == ["The zeppelin is blue."]


def test_a_strict_verdict_fails_on_a_path_that_may_not_be_written(kk, refused):
    assert kk.policy.verdict(["src/a.py"], strict=True).permitted
    error = refused("write_denied", kk.policy.verdict, ["src/a.py", "data/raw/a"], strict=True)
    assert [verdict["path"] for verdict in error.details["verdicts"]] == ["data/raw/a"]


def test_a_fresh_clone_is_under_its_committed_policy_from_the_first_call(
    tmp_path, repository, without_embeddings, client_of
):
    (clone := tmp_path / "clone").mkdir()
    repo = repository(without_embeddings(clone)).init()
    repo.commit({".kk/policy.yaml": 'write: {immutable: ["/gen/"]}\n'})
    repo.write({".kk/policy.yaml": "write: {immutable: []}\n"})
    with closing(Host(Project(clone))) as host:
        assert client_of(host).policy.verdict(["gen/a.js"]).verdicts[0].verdict == "denied"


def test_init_names_the_tests_and_only_offers_them_to_an_existing_policy(
    kk, write, tmp_path, repository, without_embeddings, client_of
):
    files = {"tests/test_a.py": "def test_a(): ...\n", "pytest.ini": "[pytest]\n"}
    (new := tmp_path / "new").mkdir()
    repository(without_embeddings(new)).init().commit(files)
    with closing(Host(Project(new))) as host:
        [found] = client_of(host).call("init").tests
    assert "pytest" in found and found in (new / ".kk/policy.yaml").read_text()
    for path, text in files.items():
        write(path, text)
    again = kk.call("init")
    assert (again.tests, again.offered_tests, kk.policy.show().policy.tests) == ([], [found], [])


def test_what_an_earlier_release_accepted_is_still_read():
    policy = parse_policy("profiles: {code: {check_required: yes}}\nruns: {retries: '2'}\nwrite:\n")
    assert policy.profiles["code"].check_required and policy.runs.retries == 2


def test_an_absolute_path_is_refused_since_it_would_protect_nothing(root, enact, refused):
    error = refused("invalid_policy", enact, f"write: {{immutable: ['{root}/ledger/']}}")
    assert "write /ledger/" in error.hint
