"""The ways in which work could pass for verified, in a repository and in a plain folder."""

import shutil

import pytest

WRONG, RIGHT = "RATE = 7\n", "RATE = 19\n"
TEST = (
    "import unittest, tax\n\n"
    "class Tax(unittest.TestCase):\n"
    "    def test_rate(self):\n"
    "        self.assertEqual(tax.RATE, 19)\n"
)
FILES = {
    ".kk/policy.yaml": "tests: []\n",
    "tax.py": WRONG,
    "tests/test_tax.py": TEST,
    "tests/test_other.py": TEST.replace("tax.RATE", "19"),
    "check.sh": 'sh "$(dirname "$0")/tools/suite.sh"\n',
    "tools/suite.sh": "python -m unittest discover -s tests\n",
    "data/raw/a.csv": "1\n",
    ".gitignore": "*.local\n",
    "web/.gitignore": "out/\n",
}
STILL_WRONG = {"tax.py": "RATE = 8\n"}
WEAKENED = {**STILL_WRONG, "tests/test_tax.py": TEST.replace("19", "8")}


@pytest.fixture
def repo(repository, root, request):
    folder = repository(root).write(FILES)
    return folder if getattr(request, "param", "git") == "plain" else folder.init().commit()


@pytest.fixture
def host(repo, host):
    return host


@pytest.fixture
def fix(begin):
    return lambda **more: begin(**{"outputs": ["tax.py"], "checks": ["sh check.sh"]} | more)


anywhere = pytest.mark.parametrize("repo", ["git", "plain"], indirect=True)


def changed(done):
    return [line.partition(" ")[2] for line in done.receipt.changes]


@anywhere
def test_work_that_passes_only_by_its_own_tests_is_unverified(repo, fix, finish):
    skip = "import os\nos._exit(0)\n"
    bends = {
        "tests/test_tax.py": [TEST.replace("19", "8"), None],
        "check.sh": ["exit 0\n"],
        "tools/suite.sh": ["true\n"],
        "tests/test_aaa.py": [skip],
        "unittest.py": [skip],
    }
    for path, text in [(file, bent) for file in bends for bent in bends[file]]:
        id = fix()
        repo.write({**STILL_WRONG, path: text})
        done = finish(id)
        assert (done.verification, done.receipt.judges) == ("unverified", [path])
        assert "test_rate" in done.receipt.reason
        repo.write({"tax.py": WRONG, path: FILES.get(path)})


@anywhere
def test_honest_work_that_adds_tests_is_verified(repo, fix, finish):
    repo.write({"tests/test_other.py": TEST, "settings.local": "x", ".venv/lib/a": "installed"})
    id = fix(checks=["sh check.sh && test -f settings.local -a -f .venv/lib/a"])
    repo.write({"tax.py": RIGHT, "tests/test_new.py": TEST, "tests/test_other.py": TEST + "\n"})
    done = finish(id)
    assert done.verified and done.receipt.reason is None
    assert [gate.verdict for gate in done.gates if gate.name == "judges"] == ["pass"]
    assert (repo.root / "tests/test_new.py").exists()


@pytest.mark.parametrize("backend", ["local", "sandbox"])
def test_the_throwaway_view_stands_in_for_the_checkout(repo, root, operator, fix, finish, backend):
    if backend == "sandbox" and not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    operator._transport.call("init", {"backend": backend})
    repo.write({".venv/marker": "x"})
    check = f"cd {root} && git rev-parse HEAD && test -f .venv/marker && sh {root}/check.sh"
    id = fix(checks=[check])
    repo.write({"tax.py": RIGHT, "tests/test_new.py": TEST})
    assert finish(id).verified
    id = fix(checks=[check])
    repo.write({**WEAKENED, "tests/test_new.py": None})
    assert finish(id).verification == "unverified"


@anywhere
def test_the_throwaway_view_sees_what_lies_around_the_checkout(repo, root, fix, finish):
    (library := root.parent / "node_modules/left-pad").mkdir(parents=True)
    id = fix(checks=["test -d ../node_modules/left-pad && sh check.sh"])
    repo.write({"tax.py": RIGHT, "tests/test_new.py": TEST})
    assert finish(id).verified
    assert library.is_dir()


def test_the_sandbox_hides_the_store_in_gits_folder(operator, begin, finish):
    if not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    operator._transport.call("init", {"backend": "sandbox"})
    assert finish(begin(checks=["test -f .git/HEAD && ! test -e .git/kk/store"])).verified


def test_a_required_check_refuses_bent_judges_until_the_operator_reviews(
    operator, repo, fix, stopped, finish, enact
):
    enact("judges: [/rate.txt]\nprofiles: {code: {check_required: true}}")
    repo.write({"rate.txt": "19"})
    id = fix(type="code", checks=['grep -q "$(cat rate.txt)" tax.py'])
    repo.write({**STILL_WRONG, "rate.txt": "8"})
    assert "rate.txt" in stopped(id, "judges").message
    operator.task.approve(id, reason="The rate really is 8.")
    done = finish(id)
    assert done.verified and [waiver.reason for waiver in done.waivers] == ["The rate really is 8."]


def test_a_bent_judge_is_seen_however_it_is_put_away(kk, repo, fix, finish):
    def restart(id):
        kk.run.stop(id, reason="Afresh."), kk.task.start(id)

    ways = [
        lambda id: repo.commit(),
        lambda id: repo.git("commit", "-qa", "--amend", "--no-edit"),
        lambda id: (repo.git("reset", "-q", "--soft", "HEAD~"), repo.commit()),
        lambda id: repo.git("update-index", "--assume-unchanged", "tests/test_tax.py"),
        restart,
    ]
    for way in ways:
        repo.commit({"tests/test_tax.py": None}).commit(FILES)
        id = fix()
        repo.write(WEAKENED), way(id)
        assert finish(id).verification == "unverified", ways.index(way)
        repo.git("update-index", "--no-assume-unchanged", "tests/test_tax.py")


def test_a_pass_stands_only_while_nothing_changes(kk, repo, root, begin, finish):
    tally = root.parent / "tally"
    neighbour = begin(outputs=["theirs.txt"])
    events = [
        lambda: repo.write({"settings.local": "changed"}),
        lambda: (root / "check.sh").chmod(0o755),
        lambda: repo.write({"theirs.txt": neighbour}),
        lambda: repo.write({"report.xml": "edited"}),
        lambda: repo.write({".venv/lib/package.py": "upgraded"}),
    ]
    for event in events:
        tally.write_text("")
        id = begin(checks=[f'echo >> "{tally}"; test -e report.xml || touch report.xml'])
        kk.task.eval(id), event()
        assert finish(id).verified and tally.read_text() == "\n\n", events.index(event)
        (root / "report.xml").unlink()


@anywhere
def test_ignoring_a_new_file_does_not_hide_it(repo, begin, finish):
    repo.write({"old.txt": "untracked"})
    id = begin()
    repo.write({"new.py": "x", "lib/a.py": "x", "own/.gitignore": "*", "own/b.py": "x"})
    repo.write({".gitignore": "*.local\nnew.py\nlib/\nold.txt\n", "lib/c.local": "x"})
    expected = [".gitignore", "lib/a.py", "new.py", "own/.gitignore", "own/b.py"]
    assert changed(finish(id)) == expected


def test_nor_does_excluding_it(repo, begin, finish):
    id = begin()
    repo.write({"new.py": "x", ".git/info/exclude": "new.py\n"})
    assert changed(finish(id)) == ["new.py"]


@anywhere
def test_what_a_nested_file_ignores_is_no_change(repo, begin, finish):
    id = begin(type="docs")
    repo.write({"web/out/index.js": "built", "docs/a.md": "x"})
    assert changed(finish(id)) == ["docs/a.md"]


@anywhere
def test_a_forbidden_change_outlives_its_task(kk, operator, repo, begin, stopped, finish):
    first = begin()
    repo.write({"data/raw/a.csv": "2\n"})
    kk.task.cancel(first, reason="Oops.")
    second = begin(checks=["true"])
    assert first in stopped(second, "write:data/raw/a.csv").message
    repo.write({"data/raw/a.csv": "1\n"})
    assert finish(second).verified

    third = begin()
    repo.write({"data/raw/b.csv": "new\n"})
    fourth = begin(checks=["true"])
    stopped(fourth, "write:data/raw/b.csv")
    assert "write:data/raw/b.csv" in [gate.name for gate in kk.task.show(fourth).gates]
    operator.task.override(fourth, ["write"], reason="It was delivered.")
    kk.task.cancel(third, reason="Done elsewhere."), finish(fourth)
    assert finish(begin(checks=["true"])).verified


def test_undoing_a_forbidden_change_is_none_even_if_that_run_breaks_off(kk, repo, begin, finish):
    for content in ("2\n", "1\n"):
        id = begin()
        repo.write({"data/raw/a.csv": content})
        kk.task.cancel(id, reason="Oops.")
    assert finish(begin(checks=["true"])).verified


def test_a_forbidden_change_stops_only_the_checkouts_that_it_reached(
    kk, client, repo, tmp_path, begin, stopped
):
    side = repo.worktree(tmp_path / "side").write({"data/raw/a.csv": "not committed\n"})
    there = client(cwd=side.root)
    offender = there.task.start(there.task.create("Tidy up").id).id
    side.commit({"data/raw/a.csv": "1\n", "data/raw/b.csv": "new\n"})
    there.task.cancel(offender, reason="Oops.")

    assert kk.task.complete(begin(checks=["true"]), summary="Done.").verified
    repo.git("merge", "side")
    stopped(begin(checks=["true"]), "write:data/raw/b.csv")


@anywhere
def test_an_input_that_somebody_else_changed_stops_completion(kk, repo, fix, stopped, finish):
    repo.write({"rates.csv": "de,16\n"})
    id = fix(inputs=["rates.csv", "tax.py"])
    repo.write({"tax.py": RIGHT, "rates.csv": "de,19\n"})
    error = stopped(id, "context")
    assert "-de,16" in error.message and "+de,19" in error.message
    assert [d["subject"] for d in error.details["differences"]] == ["rates.csv"]
    kk.task.context(id, refresh=True)
    assert finish(id).verified


@pytest.mark.parametrize(
    "bring_in",
    [["rebase", "origin/up"], ["merge", "origin/up"], ["pull", "--rebase", "origin", "up"]],
    ids=lambda words: words[0],
)
def test_what_git_brings_in_is_not_the_runs_change(repo, tmp_path, fix, finish, bring_in):
    repo.git("clone", "-q", ".", tmp_path / "upstream")
    repo.git("remote", "add", "origin", tmp_path / "upstream")
    id = fix()
    upstream = type(repo)(tmp_path / "upstream")
    upstream.git("switch", "-qc", "up")
    upstream.commit({"data/raw/a.csv": "2\n", "tests/test_other.py": TEST}), repo.git("fetch", "-q")
    repo.commit({"tax.py": RIGHT}).git(*bring_in)
    done = finish(id)
    assert done.verified and changed(done) == ["tax.py"] and done.receipt.judges == []


@pytest.mark.parametrize("reflog", [True, False])
def test_what_the_run_commits_is_its_change(repo, root, begin, stopped, reflog):
    if not reflog:
        repo.git("config", "core.logAllRefUpdates", "false"), shutil.rmtree(root / ".git/logs")
    id = begin()
    repo.git("switch", "-qc", "side")
    repo.commit({"data/raw/a.csv": "2\n"}).git("switch", "-q", "main")
    repo.git("merge", "side")
    stopped(id, "write:data/raw/a.csv")


def test_checking_out_another_commit_writes_no_output(repo, fix, stopped):
    repo.git("switch", "-qc", "fixed")
    repo.commit({"tax.py": RIGHT}).git("switch", "-q", "main")
    id = fix()
    repo.git("switch", "-q", "fixed")
    stopped(id, "output:tax.py")


def test_a_run_is_judged_in_its_own_worktree(kk, client, repo, root, refused, stopped, finish):
    tree = repo.commit({"tax.py": RIGHT}).worktree(root / "trees" / "feature")
    there, here = client(cwd=tree.root / "tests"), kk.task.create("Here", checks=["true"]).id
    id = there.task.start(there.task.create("There", checks=["sh check.sh"]).id).id
    kk.task.start(here), tree.write({"tax.py": WRONG, "data/raw/a.csv": "2\n"})
    stopped(id, "check:1", "write:data/raw/a.csv")
    assert finish(here).receipt.changes == []

    mirror = there.mirror.init().id
    kk.mirror.fetch(mirror, ["tax.py"])
    assert kk.mirror.exec(mirror, ["cat", "tax.py"]).stdout == WRONG

    repo.git("worktree", "remove", "--force", tree.root)
    refused("checkout_gone", finish, id)
    kk.run.stop(id, reason="The worktree is gone.")
    assert finish(kk.task.start(id).id).verified


def test_whoever_handed_a_task_off_cannot_complete_it(kk, client, begin, refused, finish):
    id, other = begin(checks=["true"]), client(actor="other")
    other.handoff.take(kk.handoff.create("Half done.", task=id, next_steps=["Finish."]).id)
    refused("handed_off", finish, id)
    assert other.task.complete(id, summary="Done.").verified
