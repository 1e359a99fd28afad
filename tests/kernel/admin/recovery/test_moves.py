import os

import pytest

from knowledge_kernel.kernel.mirror.trees import LARGEST_FILE

OLD_PROJECT = {
    "README.md": "See guide.md",
    "guide.md": "Linked from the README",
    "setup.py": "",
    "analyse.py": "import helpers; open('inputs.csv')",
    "helpers.py": "",
    "plot.py": "",
    "inputs.csv": "a",
    "survey.csv": "b",
    "Meeting notes.txt": "The kiln is fired on Fridays.",
    "Figures/deep/one.png": "c",
    "results/model.py": "",
    "paper.pdf": "d",
    "materials/papers/paper.pdf": "another",
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def tree(root):
    paths = (path for path in root.rglob("*") if ".kk" not in path.parts)
    return {str(p.relative_to(root)): p.is_file() and p.read_text() for p in paths}


def test_migrate_moves_only_what_is_safe_and_undo_restores_the_tree(kk, operator, root, refused):
    write(root, OLD_PROJECT)
    (root / "link.pdf").symlink_to("README.md")
    kk.call("import", path="Meeting notes.txt")
    before = tree(root)
    planned = kk.project.migrate()
    assert {move.source: move.target for move in planned.plan.moves} == {
        "plot.py": "scripts/plot.py",
        "survey.csv": "data/raw/survey.csv",
        "Meeting notes.txt": "materials/notes/Meeting notes.txt",
        "Figures/deep/one.png": "outputs/figures/deep/one.png",
    }
    assert {left.path: left.why for left in planned.plan.left} == {
        "analyse.py": "it refers to helpers.py",
        "guide.md": "README.md refers to it",
        "helpers.py": "analyse.py refers to it",
        "inputs.csv": "analyse.py refers to it",
        "results/": "it holds source code",
        "paper.pdf": "materials/papers/paper.pdf is taken",
        "link.pdf": "it is a link, a special file or larger than 256 MiB",
    }
    refused("operator_required", kk.project.apply, planned.id)
    assert tree(root) == before

    write(root, {"late.log": "Not in the plan"})
    operator.project.apply(planned.id)
    assert (root / "data/raw/survey.csv").read_text() == "b"
    assert not (root / "Figures").exists()
    assert [hit.source for hit in kk.recall("kiln").results] == [
        "materials/notes/Meeting notes.txt"
    ]
    operator.project.undo(planned.id)
    assert tree(root) == before | {"late.log": "Not in the plan"}


def test_migrate_leaves_whatever_another_file_names(kk, root):
    named = ["survey.csv", "raw/1.png", "Meeting notes.txt", "linked.pdf"]
    alike = [f"{number}.{suffix}" for number in range(12) for suffix in ("xls", "xlsx")]
    write(root, dict.fromkeys([*named, *alike, "free.log"], ""))
    picture = "iVBOR" * 300_000
    write(
        root,
        {
            "work/plots.ipynb": f"{picture} read_csv('survey.csv')",
            "work/labels.csv": f"raw/1.png,{picture}",
            "README.md": f"[Notes](Meeting%20notes.txt) {' '.join(alike)}",
        },
    )
    (root / "work/latest.pdf").symlink_to("../linked.pdf")
    assert [move.source for move in kk.project.migrate(dry_run=True).plan.moves] == ["free.log"]


def test_the_plan_says_when_a_file_is_too_large_to_move(kk, root):
    (root / "weights.pt").touch()
    os.truncate(root / "weights.pt", LARGEST_FILE + 1)
    assert "256 MiB" in kk.project.archive(["weights.pt"]).plan.left[0].why


@pytest.mark.slow
def test_moves_are_undone_in_the_checkout_that_made_them(
    repository, root, cli_in, without_embeddings
):
    main = repository(without_embeddings(root)).init().commit({"a.log": "a"})
    here, there = cli_in(root), cli_in(main.worktree(root.with_name("other")).root)
    plan = here.json("project", "migrate", "--apply")["id"]
    assert str(root) in there.json("project", "undo", plan, code=1)["error"]["message"]
    here.run("project", "undo", plan)
    assert (root / "a.log").read_text() == "a"


def test_a_plan_is_applied_exactly_or_not_at_all(kk, host, root, refused):
    write(root, {"a.log": "a", "b.log": "b", "c.log": "c"})
    plan = kk.project.migrate(excepted=["c.*"]).id
    for change in ({"b.log": "edited"}, {"b.log": "b", "outputs/logs/b.log": "in the way"}):
        write(root, change)
        assert "b.log" in refused("plan_stale", kk.project.apply, plan).message
        assert (root / "a.log").exists()
    (root / "outputs/logs/b.log").unlink()

    file = host.project.store / "recovery" / plan / "plan.json"
    reviewed = file.read_text()
    file.write_text(reviewed.replace("outputs/logs/a.log", "elsewhere.log"))
    refused("plan_altered", kk.project.apply, plan)
    refused("not_found", kk.project.apply, "../recovery")
    file.write_text(reviewed)
    kk.project.apply(plan)
    assert sorted(path.name for path in root.glob("*.log")) == ["c.log"]

    write(root, {"a.log": "new", "outputs/logs/b.log": "edited since"})
    refused("undo_conflict", kk.project.undo, plan)
    (root / "a.log").unlink()
    kk.project.undo(plan)
    assert (root / "b.log").read_text() == "edited since"


def test_archived_files_leave_recall_and_return_with_undo(kk, root, refused):
    write(root, {"notes/kiln.md": "The kiln is fired on Fridays.", "data/raw/x.bin": "1"})
    kk.call("import", path="notes")
    archived = kk.project.archive(["notes"], apply=True)
    assert archived.plan.moves[0].target.startswith("archive/")
    assert kk.recall("kiln").results == []
    assert kk.call("import", path=".").imported == 0
    kk.project.undo(archived.id)
    assert [hit.source for hit in kk.recall("kiln").results] == ["notes/kiln.md"]

    refused("operator_required", kk.project.archive, ["data/raw"], apply=True)
    for outside in ("..", ".", ".kk/config.toml", "data/../../other"):
        refused("path_outside", kk.project.archive, [outside])
    refused("file_not_found", kk.project.archive, ["nothing"])


def test_a_move_shows_git_no_file_that_it_ignored(root, repository, kk):
    rules = {".gitignore": "/config/key.txt\n*.log\n", "config/own/.gitignore": "pin.txt\n"}
    repo = repository(root).init().commit({**rules, "config/a.txt": "a"})
    write(root, {"config/key.txt": "k", "config/own/pin.txt": "p", "config/run.log": "l"})
    plan = kk.project.archive(["config"], apply=True).plan
    assert [move.source for move in plan.moves] == ["config/a.txt", "config/run.log"]
    seen = repo.git("status", "--porcelain", "--untracked-files=all")
    assert "a.txt" in seen and not any(name in seen for name in ("key.txt", "pin.txt", "run.log"))


def test_archive_finds_superseded_and_faded_files(kk, root):
    stay = ["bold.md", "household/a.md", "outputs/new.png", "src/ancient.py", "archive/a.bak"]
    go = ["a.bak", "old/b.md", "outputs/ancient.png", "report copy.docx", "report_old.docx"]
    write(root, dict.fromkeys(stay + go, ""))
    for name in ("outputs/ancient.png", "src/ancient.py"):
        os.utime(root / name, (0, 0))
    assert [m.source for m in kk.project.archive(older_than=30, dry_run=True).plan.moves] == go


@pytest.mark.slow
@pytest.mark.parametrize("remedy", ["apply", "undo"])
def test_a_kill_between_moves_is_reported_and_can_be_finished_or_undone(cli, root, remedy):
    write(root, {f"{name}.log": name for name in "abc"})
    before = tree(root)
    plan = cli.json("project", "migrate")["id"]
    cli.run("daemon", "stop")
    cut = cli.json("project", "apply", plan, env={"KK_FAULT": "recovery.moved:2"}, code=1)
    assert cut["error"]["code"] == "interrupted"
    assert cli.json("doctor", code=1)["error"]["code"] == "recovery_interrupted"

    cli.run("daemon", "stop")
    cli.run("project", remedy, plan)
    cli.run("doctor")
    moved = {f"outputs/logs/{name}": text for name, text in before.items()}
    after = {name: text for name, text in tree(root).items() if text}
    assert after == (moved if remedy == "apply" else before)
