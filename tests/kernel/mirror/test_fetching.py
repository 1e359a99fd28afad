import os
import shutil
import subprocess

import pytest


def test_a_mirror_holds_only_what_was_fetched(kk, project, sh):
    mirror = kk.mirror.init().id
    assert sh(mirror, "ls -A").stdout == ""
    kk.mirror.fetch(mirror, ["src"])
    assert sh(mirror, "find . -type f").stdout == "./src/calc.py\n"


def test_paths_start_at_the_callers_folder(client, project):
    kk = client(cwd=project / "src")
    fetched = kk.mirror.fetch(
        kk.mirror.init().id, ["calc.py", "../notes.md", f"{project}/check.sh"]
    )
    assert fetched.files == ["check.sh", "notes.md", "src/calc.py"]


def test_a_bad_path_is_refused_and_nothing_is_fetched(kk, project, refused, sh):
    (project.parent / "outside.txt").write_text("private")
    (project / "link").symlink_to("../outside.txt")
    (project / "up").symlink_to("..")
    os.mkfifo(project / "pipe")
    mirror = kk.mirror.init().id
    for code, paths in {
        "path_outside": ["../outside.txt", "src/../../outside.txt", "up/outside.txt", "nul\0"],
        "unsafe_file": ["link", "up", "pipe"],
        "reserved_path": [".kk/config.toml", ".GIT/config"],
        "not_in_project": ["absent.py"],
    }.items():
        for path in paths:
            refused(code, kk.mirror.fetch, mirror, ["notes.md", path])
    assert sh(mirror, "ls -A").stdout == ""


def test_a_folder_comes_without_links_secrets_and_ignored_files(kk, operator, project, refused):
    (project / ".gitignore").write_text("\ufeffbuild/\r\n!\n")
    for name in (".env", ".env.example", "build/out.o", "src/__pycache__/calc.pyc"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("x")
    (project / "link").symlink_to("notes.md")
    mirror = kk.mirror.init().id
    fetched = kk.mirror.fetch(mirror, ["."])
    assert fetched.files == [".env.example", ".gitignore", "check.sh", "notes.md", "src/calc.py"]
    assert {skipped.path for skipped in fetched.skipped} == {".env", "link"}
    assert kk.mirror.fetch(mirror, ["build"]).files == ["build/out.o"]
    waiting = refused("waiting_for_approval", kk.mirror.fetch, mirror, [".env"])
    operator.approvals.approve(waiting.details["approval"])
    assert kk.mirror.fetch(mirror, [".env"]).files == [".env"]


@pytest.mark.skipif(shutil.which("git") is None, reason="needs git")
def test_in_a_repository_git_says_what_is_ignored(kk, project):
    (project / ".gitignore").write_text("*.log\n")
    (project / "src" / ".gitignore").write_text("generated/\n")
    (project / "src" / "generated").mkdir()
    for name in ("tracked.log", "stray.log", "src/generated/big.py"):
        (project / name).touch()
    subprocess.run("git init -q && git add -f tracked.log", shell=True, cwd=project, check=True)
    files = kk.mirror.fetch(kk.mirror.init().id, ["."]).files
    assert {"tracked.log", "stray.log", "src/generated/big.py"} & set(files) == {"tracked.log"}


def test_fetching_again_refreshes_but_keeps_the_mirrors_own_edits(kk, project, mirror, fix):
    fix(mirror)
    (project / "notes.md").write_text("newer\n")
    (project / "check.sh").unlink()
    assert [skipped.path for skipped in kk.mirror.fetch(mirror, ["."]).skipped] == ["src/calc.py"]
    assert kk.mirror.read(mirror, "notes.md").text == "newer\n"
    assert [change.path for change in kk.mirror.plan(mirror).changes] == ["src/calc.py"]
    kk.mirror.fetch(mirror, ["src/calc.py"], overwrite=True)
    assert kk.mirror.plan(mirror).changes == []


def test_a_link_made_in_the_mirror_is_never_followed(kk, project, mirror, sh, refused):
    outside = project.parent / "outside"
    outside.mkdir()
    (outside / "calc.py").write_text("private")
    sh(mirror, f"rm -r src; ln -s {outside} src; ln -s {outside}/calc.py leak")
    refused("path_outside", kk.mirror.read, mirror, "src/calc.py")
    refused("path_outside", kk.mirror.write, mirror, "src/calc.py", "x")
    refused("path_outside", kk.mirror.fetch, mirror, ["src"], overwrite=True)
    refused("unsafe_file", kk.mirror.read, mirror, "leak")
    refused("unsafe_file", kk.mirror.write, mirror, "leak", "x")
    kk.mirror.discard(mirror)
    assert (outside / "calc.py").read_text() == "private"
    refused("mirror_gone", sh, mirror, "true")
