"""What fails a change, and what is listed for its reviewer."""

import os
import shutil

import pytest

from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.project import Project

LEDGER_RULE, TAX_RULE = ".kk/knowledge/ledger.toml", ".kk/knowledge/tax.toml"
WRONG = {"tax.py": "def rate():\n    return 19\n"}


def found(findings, *kinds):
    return [(f.kind, f.path) for f in findings if f.kind in (kinds or [f.kind])]


def said(report, kind):
    return [finding.message for finding in report.remarks if finding.kind == kind]


def test_no_change_runs_and_lists_nothing(check):
    report = check()
    assert [*report.changed, *report.verdict.checks, *report.failures, *report.remarks] == []
    assert report.notices == []


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"ledger/2024.csv": "2\n"}, "ledger/2024.csv"),
        ({"ledger/2024.csv": None, "moved.csv": "1\n"}, "ledger/2024.csv"),
        ({"Ledger/né w.csv": "1\n"}, "Ledger/né w.csv"),
        ({"vendor/a.py": ""}, "vendor/a.py"),
    ],
)
def test_a_protected_path_fails(repo, check, files, path, committed):
    (repo.commit if committed else repo.write)(files)
    assert found(check().failures) == [("protected", path)]


def test_a_change_cannot_drop_the_rule_that_it_breaks(repo, check):
    shutil.rmtree(repo.root / ".kk")
    report = check(
        cwd=repo.commit({"ledger/2024.csv": "2\n", "vendor/a.py": "", **WRONG}).root / "api"
    )
    assert found(report.failures) == [
        ("protected", "ledger/2024.csv"),
        ("protected", "vendor/a.py"),
        ("check", TAX_RULE),
    ]
    assert found(report.remarks, "rule") == [("rule", LEDGER_RULE), ("rule", TAX_RULE)]


def test_the_bases_newer_rules_bind_and_its_newer_changes_are_not_ours(repo, on_main, check):
    rule = 'rule = "Keep the schema."\nprotect = ["schema.sql"]\n'
    on_main({".kk/knowledge/schema.toml": rule, "ledger/2024.csv": "2\n"}, merged=False)
    report = check(cwd=repo.commit({"schema.sql": ""}).root)
    assert report.changed == ("schema.sql",)
    assert (found(report.failures), said(report, "rule")) == ([("protected", "schema.sql")], [])


def test_a_check_runs_only_when_its_paths_are_touched(repo, check):
    repo.write({"other.py": ""})
    assert check().verdict.checks == []
    repo.write({"tax.py": "RATE = 20\n"})
    assert ([run.passed for run in check().verdict.checks], check().failures) == ([True], [])
    repo.write(WRONG)
    [failure] = check().failures
    assert (failure.output, failure.rule.text) == ("wrong rate", "Tax is 20%.")
    assert "exited with 3" in failure.message


def test_a_check_is_timed_and_its_output_is_redacted(repo, check):
    repo.write({"verify.sh": f"echo ghp_{'a1' * 18}; sleep 60", **WRONG})
    [failure] = check(seconds=1.5).failures
    assert failure.output == "[redacted GitHub token]"
    assert "was killed" in failure.message


def test_a_value_of_the_env_file_is_neither_shown_nor_kept(repo, check):
    repo.write({".env": "MILL_TOKEN=Vq7rLm2xZp9Kd4Tn8Ws\n", **WRONG})
    repo.write({"verify.sh": "cut -d= -f2 .env; exit 1"})
    [failure] = check().failures
    assert failure.output == "[redacted secret value]"
    kept = b"".join(file.read_bytes() for file in Project(repo.root).test_history.iterdir())
    assert b"[redacted secret value]" in kept and b"Vq7rLm" not in kept


def test_the_base_chooses_the_back_end_unless_the_caller_does(
    repo, on_main, check, refused, monkeypatch, tmp_path
):
    monkeypatch.setenv("KK_CACHE_HOME", str(tmp_path / "cache"))
    on_main({".kk/config.toml": 'name = "shop"\nbackend = "vm"\n'})
    repo.write({".kk/config.toml": 'name = "shop"\nbackend = "local"\n', **WRONG})
    assert "--backend local" in refused("missing_vm_image", check).hint
    assert check(backend="local").verdict.checks[0].backend == "local"


def test_a_check_in_the_sandbox_sees_only_the_checkout(repo, check, tmp_path):
    (outside := tmp_path / "outside").touch()
    repo.write({"verify.sh": f"test -e tax.py && test ! -e {outside}", **WRONG})
    try:
        assert check(backend="sandbox").failures == []
    except KernelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(error.hint)
    assert found(check(backend="local").failures) == [("check", TAX_RULE)]


@pytest.mark.parametrize(
    ("more", "binds"),
    [
        (None, False),
        ('entity = "billing"\npinned = true\n', True),
        ('entity = "Shop"\naliases = ["Billing"]\n', True),
        ('link = ["shop", "uses", "billing"]\n', True),
        ('link = ["shop", "related_to", "billing"]\n', False),
    ],
)
def test_an_entitys_rule_binds_as_it_does_without_a_task(repo, on_main, check, more, binds):
    rule = 'constraint = ["Billing", "a/b/c", "Keep it."]\nprotect = ["bills/"]\n'
    on_main({".kk/knowledge/billing.toml": rule} | ({".kk/knowledge/x.toml": more} if more else {}))
    assert bool(check(cwd=repo.write({"bills/a": ""}).root).failures) == binds


def test_remarks_fail_only_on_request(repo, check):
    repo.write({"deploy/prod.yaml": "", "verify.sh": "exit 0\n", "tests/test_tax.py": None})
    repo.write({"tests/test_new.py": "", "tests/conftest.py": "", ".kk/config.toml": ""})
    report = check()
    assert report.failures == []
    assert found(report.remarks, "human-gate", "judge") == [
        ("human-gate", ".kk/config.toml"),
        ("human-gate", "deploy/prod.yaml"),
        ("judge", "tests/conftest.py"),
        ("judge", "tests/test_tax.py"),
        ("judge", "verify.sh"),
    ]
    assert {finding.kind for finding in check(fail_on=["judge"]).failures} == {"judge"}


def test_a_new_dependency_changes_no_judge(repo, on_main, check):
    on_main({"package.json": '{"dependencies": {}, "scripts": {"test": "jest"}}'})
    repo.write({"package.json": '{"dependencies": {"a": "1"}, "scripts": {"test": "jest"}}'})
    assert said(check(), "judge") == []
    repo.write({"package.json": '{"dependencies": {}, "scripts": {"test": "true"}}'})
    assert found(check().remarks, "judge") == [("judge", "package.json")]


def test_changed_rules_are_listed_and_moved_ones_are_not(repo, check):
    repo.write({"AGENTS.md": "- Use spaces.\n", "api/AGENTS.md": "\n\n- Version each route.\n"})
    repo.write({LEDGER_RULE: 'rule = "The ledger is never edited."\n'})
    loosened, reworded = said(check(), "rule")
    assert "enforced: protects ledger/]\nNow: " in loosened and loosened.endswith("advisory]")
    assert (
        reworded
        == "Was: Use tabs. [AGENTS.md:1; advisory]\nNow: Use spaces. [AGENTS.md:1; advisory]"
    )


def test_the_advisory_rules_are_the_bases_for_the_changed_paths(repo, check):
    repo.write({"web/a.ts": ""})
    assert said(check(), "advisory") == ["Use tabs."]
    repo.write({"api/AGENTS.md": None})
    assert said(check(), "advisory") == ["Version each route.", "Use tabs."]


def test_the_advisory_rules_that_the_change_may_break_come_first(repo, check):
    rules = "This repository contains a shop.\n\n- Be brief.\n- No `eval()`.\n- No `print()`.\n"
    repo.git("checkout", "main")
    repo.commit({"AGENTS.md": rules, "a.py": "eval(old)\n"})
    repo.write({"a.py": "eval(old)\nprint(new)\n"})
    remarks = [(f.message, f.output) for f in check().remarks if f.kind == "advisory"]
    assert remarks == [
        ("No `print()`.", "The change to a.py may break it."),
        ("Be brief.", None),
        ("No `eval()`.", None),
    ]


def test_a_change_that_breaks_a_file_of_rules_fails_with_its_line(repo, check):
    repo.write({LEDGER_RULE: 'rule = "a"\n<<<<<<< ours\n', ".kk/config.toml": "backend = 3\n"})
    repo.write({".kk/policy.yaml": "judges: []\nwrit: {}\n"})
    assert [(f.kind, f.place) for f in check().failures] == [
        ("unreadable", f"{LEDGER_RULE}:2"),
        ("unreadable", ".kk/config.toml"),
        ("unreadable", ".kk/policy.yaml:2"),
    ]


def test_a_broken_base_passes_only_the_change_that_mends_it(repo, on_main, check, refused):
    on_main({LEDGER_RULE: 'rule = "Keep it."\nprotekt = ["ledger/"]\n'})
    assert found(check().failures) == [("unreadable", LEDGER_RULE)]
    on_main({".kk/policy.yaml": "write:\n  imutable: [a]\n"})
    assert "imutable" in refused("invalid_policy", check).message
    repo.write({LEDGER_RULE: 'rule = "Keep it."\n', ".kk/policy.yaml": ""})
    assert check().failures == []


def test_a_base_without_shared_rules_says_so(repo, on_main, check):
    on_main(dict.fromkeys([LEDGER_RULE, TAX_RULE, ".kk/knowledge/format.toml", ".kk/policy.yaml"]))
    report = check(cwd=repo.write({"data/raw/a.csv": ""}).root)
    assert found(report.failures) == [("protected", "data/raw/a.csv")]
    assert "kk share" in report.notices[0]


def test_a_project_in_a_subfolder_is_found_by_the_base(repo, on_main, check):
    on_main({"app/.kk/knowledge/a.toml": 'rule = "Keep it."\nprotect = ["/src/"]\n'})
    repo.commit({"app/.kk/knowledge/a.toml": None, "app/src/a.py": "", "ledger/2024.csv": "2\n"})
    report = check(cwd=repo.root / "app/src")
    assert (report.folder, found(report.failures)) == ("app/", [("protected", "src/a.py")])
    assert check(cwd=repo.root / "app", staged=True).changed == report.changed


def test_lines_that_name_what_the_change_removes_are_stale(repo, on_main, check):
    guide = "Call `round_tax()`.\n\nSee `tools/old/run.py`.\n\nAnd `tools/old/`, or `ledger/`.\n"
    code = {"money.py": "def round_tax(): ...\n", "tools/old/run.py": "def go_on(): ...\n"}
    on_main({"README.md": guide, **code})
    repo.write({"money.py": "def round_vat(): ...\n", "tools/old/run.py": None})
    stale = [finding for finding in check().remarks if finding.kind == "stale"]
    assert [finding.place for finding in stale] == ["README.md:1", "README.md:3", "README.md:5"]
    assert stale[0].message.endswith("round_tax in money.py was removed by this change.")
