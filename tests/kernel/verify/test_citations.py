"""Citations as findings of the verifier: in ``kk check``, in a task and at the end of a turn."""

import subprocess
import sys

TABLE = "Orchard,Tonnes\nNorth,52\nSouth,61\n"
NORTH, SOUTH = (
    f"{name} gave {{}} tonnes ([data](harvest.csv)).\n\n" for name in ("North", "South")
)


def found(findings):
    return [(f.kind, f.line, f.indirect) for f in findings if f.path == "report.md"]


def test_a_citation_that_is_not_found_fails_the_change_only_if_that_is_asked(repo, on_main, check):
    on_main({"harvest.csv": TABLE})
    repo.write({"report.md": NORTH.format(52) + SOUTH.format(16)})
    report = check()
    assert (report.failures, found(report.remarks)) == ([], [("citation", 3, False)])
    assert "“16 tonnes” is not in harvest.csv." in report.verdict.reason
    assert [each["verdict"] for each in report.to_json()["citations"]] == ["supported", "not_found"]
    [failure] = check(fail_on=["citation"]).failures
    assert failure.output == "harvest.csv#row=3: Orchard: South | Tonnes: 61"


def test_a_change_answers_only_for_what_it_wrote_or_broke(repo, on_main, check):
    on_main({"harvest.csv": TABLE, "report.md": NORTH.format(52) + SOUTH.format(16)})
    repo.write({"report.md": "# Crop\n\n" + NORTH.format(52) + SOUTH.format(16)})
    assert found(check().remarks) == [("failing-before", 5, True)]
    repo.git("checkout", "report.md")
    repo.write({"harvest.csv": TABLE.replace("52", "58")})
    assert found(check().remarks) == [("citation", 1, True), ("failing-before", 3, True)]


def test_a_folder_without_git_has_all_its_citations_checked(tmp_path, check):
    (folder := tmp_path / "plain/data/raw").mkdir(parents=True)
    (tmp_path / "plain/.kk").mkdir()
    (folder / "harvest.csv").write_text(TABLE)
    (tmp_path / "plain/report.md").write_text(SOUTH.format(16))
    report = check("HEAD", cwd=folder, fail_on=["citation"])
    assert [(each.kind, each.path) for each in report.failures] == [("citation", "report.md")]
    assert report.summary.endswith("in a folder without git. Citations: 1 not found.")


def test_a_change_to_code_loads_nothing_for_citations(repo):
    repo.write({"other.py": "x = 1\n"})
    command = [sys.executable, "-X", "importtime", "-m", "knowledge_kernel.cli", "check"]
    loaded = subprocess.run(command, cwd=repo.root, capture_output=True, text=True).stderr
    assert "verify.verifier" in loaded and "citations" not in loaded


def test_a_task_is_not_verified_with_a_citation_that_is_not_found(kk, root):
    (root / "harvest.csv").write_text(TABLE)

    def complete(tonnes):
        kk.task.start(id := kk.task.create(f"Report {tonnes}", checks=["true"]).id)
        (root / "report.md").write_text(SOUTH.format(tonnes))
        return kk.task.complete(id, summary="Written")

    wrong = complete(16)
    assert wrong.verification == "unverified" and "report.md:1: “16 tonnes”" in wrong.reason
    assert complete(61).verification == "verified"


def test_a_turn_is_sent_back_only_for_a_citation_that_it_wrote(kk, root):
    def turn(name, text):
        session = {"harness": "claude-code", "session": "s"}
        kk.call("hook prompt", prompt="Go on with the report.", **session)
        kk.call("hook write", path=str(root / name), **session)
        (root / name).write_text(text)
        return kk.call("hook stop", **session).refusal

    (root / "harvest.csv").write_text(TABLE)
    (root / "report.md").write_text(older := NORTH.format(25))
    assert turn("report.md", older + SOUTH.format(61) + "It was dry [@lost].") is None
    assert turn("harvest.csv", TABLE.replace("61", "63")) is None
    refusal = turn("report.md", older + SOUTH.format(36))
    assert "report.md:3: “36 tonnes” is not in harvest.csv" in refusal and "Tonnes: 63" in refusal
    assert "25" not in refusal


def test_a_turn_with_a_task_in_hand_is_sent_back_too(kk, root):
    session = {"harness": "claude-code", "session": "s"}
    (root / "harvest.csv").write_text(TABLE)
    id = kk.task.create("Report").id
    kk.call("hook prompt", prompt="Write the report.", **session)
    kk.call("hook take", words=id, **session)
    kk.task.start(id)
    kk.call("hook write", path=str(root / "report.md"), **session)
    (root / "report.md").write_text(SOUTH.format(16))
    assert "“16 tonnes” is not in harvest.csv" in kk.call("hook stop", **session).refusal


def test_a_value_of_the_env_file_is_not_shown_in_a_citation(repo, on_main, check):
    key = "Vq7rLm2xZp9Kd4Tn8Ws"
    on_main({"harvest.csv": f"Orchard,Tonnes,Gate\nNorth,52,{key}\n", ".gitignore": ".env\n"})
    repo.write({".env": f"GATE_TOKEN={key}\n", "report.md": NORTH.format(25)})
    report = check()
    assert "Tonnes: 52 | Gate: [redacted" in report.verdict.citations[0].passage
    assert key not in str(report.to_json())
