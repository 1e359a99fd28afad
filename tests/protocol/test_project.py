"""One store for a clone, whichever worktree asks and whatever git does to the files."""

import errno
import shutil
from pathlib import Path

import pytest

from knowledge_kernel.operations.relocation import settle_store
from knowledge_kernel.protocol.project import Project


def recalled(cli):
    return [hit["text"] for hit in cli.json("recall", "deploys")["results"]]


@pytest.fixture
def repo(repository, root):
    return repository(root).init().commit({"a.py": "1"})


def test_worktrees_share_a_store_that_outlasts_git_and_a_move(repo, root, tmp_path, cli_in):
    main = cli_in(root)
    main.run("init", "--backend", "local")
    beside, within = (cli_in(repo.worktree(p).root) for p in (tmp_path / "b", root / "trees/w"))
    beside.run("remember", "Deploys go out on Tuesdays.")
    statuses = [cli.json("status") for cli in (main, beside, within)]
    assert len({status["pid"] for status in statuses}) == 1
    assert [s["project"] for s in statuses] == [str(c.root) for c in (main, beside, within)]
    assert beside.json("status", "--project", root)["project"] == str(beside.root)
    assert main.json("status", "--project", beside.root)["project"] == str(beside.root)

    repo.git("worktree", "remove", "--force", beside.root)
    repo.git("stash", "--all")
    repo.git("clean", "-xfd")
    assert not (root / ".kk").exists()
    moved = cli_in(root.rename(tmp_path / "renamed"))
    assert recalled(moved) == ["Deploys go out on Tuesdays."]
    assert moved.json("status")["backend"] == "local"


def test_worktrees_of_a_bare_repository_are_one_project(repo, repository, tmp_path):
    repo.git("clone", "-q", "--bare", repo.root, bare := tmp_path / "bare.git")
    one, two = (repository(bare).worktree(tmp_path / name).root for name in ("one", "two"))
    (one / ".kk").mkdir()
    settle_store(Project(one))
    assert Project.find(two).store == bare / "kk" / "store"
    assert Project(one).socket == Project(two).socket != Project(repo.root).socket
    assert Project(one).checkout("two").root == two


def test_a_package_keeps_its_store_when_it_is_renamed(repo, root):
    repo.commit({"old/a.py": "1"})
    (root / "old/.kk").mkdir()
    settle_store(before := Project(root / "old"))
    store, socket = before.store, before.socket
    after = Project((root / "old").rename(root / "new"))
    assert (after.store, after.socket) == (store, socket) and store.is_relative_to(root / ".git")
    assert not Project(root).exists


def test_a_folder_that_the_repository_above_knows_nothing_of_keeps_its_store(repo, root):
    (root / "notes/.kk/store").mkdir(parents=True)
    settle_store(Project(root / "notes"))
    assert Project(root / "notes").store == root / "notes/.kk/store"


@pytest.mark.parametrize("point", ["store-moving", "store-moved"])
def test_a_store_moves_into_git_even_under_a_kill(cli, repository, root, point):
    cli.run("remember", "Deploys go out on Tuesdays.")
    repository(root).init()
    cli.run("daemon", "stop")
    cli.run("status", env={"KK_FAULT": point}, code=int(point == "store-moving"))
    assert recalled(cli) == ["Deploys go out on Tuesdays."]
    assert (root / ".git/kk/store/journal.jsonl").exists() and not (root / ".kk/store").exists()


def test_a_running_daemon_notices_git_init(cli, repository, root):
    repository(root).init()
    cli.run("status")
    assert (root / ".git/kk/store/journal.jsonl").exists()


def test_a_store_moves_to_another_file_system(repo, root, monkeypatch):
    repo.write({".kk/store/journal.jsonl": "kept", ".git/kk/store.partial/half": "of a copy"})
    rename = Path.rename

    def within_one(old, new):
        if old.parent != new.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(old, new)

    monkeypatch.setattr(Path, "rename", within_one)
    settle_store(Project(root))
    assert (root / ".git/kk/store/journal.jsonl").read_text() == "kept"
    assert not (root / ".git/kk/store/half").exists() and not list((root / ".kk").iterdir())


@pytest.mark.slow
def test_worktrees_that_each_grew_a_store_lose_neither(repo, root, tmp_path, cli_in):
    other = repo.worktree(tmp_path / "other").root
    for checkout, day in ((root, "Tuesdays"), (other, "Fridays")):
        (apart := tmp_path / day).mkdir()
        for command in (["init"], ["remember", f"Deploys go out on {day}."], ["daemon", "stop"]):
            cli_in(apart).run(*command)
        shutil.move(apart / ".kk", checkout)
    assert recalled(cli_in(other)) == ["Deploys go out on Tuesdays."]

    repo.git("worktree", "remove", "--force", other)
    main = cli_in(root)
    assert "kk store merge" in main.run("doctor", "--strict", code=1).stdout
    assert main.json("store", "merge", operator=True)["imported"]
    assert len(recalled(main)) == 2 and main.json("status")["unmerged_stores"] == []
    assert main.json("audit", "verify")["ok"]
