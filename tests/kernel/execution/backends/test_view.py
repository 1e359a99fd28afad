import os
import py_compile
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from knowledge_kernel.kernel.execution.backends import output, view
from knowledge_kernel.kernel.execution.backends.interface import Command, Workspace
from knowledge_kernel.kernel.execution.backends.local import LocalBackend
from knowledge_kernel.kernel.execution.runner import Runner
from knowledge_kernel.workspace.tree import EXECUTABLE, LINK, PLAIN, File


def version(text, mode=PLAIN):
    return File("", mode), text.encode()


def state(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


def run(backend, root, line, replaced=None):
    outcome = backend.run(Command.shell(line), Workspace(root, replaced=replaced or {}))
    assert outcome.passed, outcome.stderr
    return outcome.stdout


@pytest.fixture
def project(tmp_path, repository):
    root = tmp_path / "a, b:c" / "main"
    root.mkdir(parents=True)
    repo = repository(root).init()
    repo.commit({".gitignore": "node_modules/\n", "a.txt": "new\n", "pkg/b.txt": "b\n"})
    repo.write({"node_modules/left/index.js": "left\n"})
    return root


@pytest.mark.parametrize("place", ["main", "main/pkg", "linked"])
def test_nothing_done_in_a_view_reaches_the_checkout(backend, each_view, project, place):
    subprocess.run(["git", "worktree", "add", "-q", "../linked"], cwd=project, check=True)
    before = state(project.parent)
    line = """set -e; cd "$(git rev-parse --show-toplevel)"
        rm -rf node_modules pkg; mkdir node_modules; echo x >> a.txt; chmod +x .gitignore
        git add -A; git -c user.name=a -c user.email=a@b commit -qm more; git branch other
        git gc -q --prune=now; git log --format=%s -1"""
    assert run(backend, project.parent / place, line) == "more\n"
    assert state(project.parent) == before


def test_a_view_shows_the_replacements(backend, each_view, project):
    (project / "was_folder").write_text("file")
    (project / "was_file").mkdir()
    (project / "was_file" / "inner").touch()
    (project / "outside").symlink_to(project.parent)
    os.utime(project / "node_modules", (10**9, 10**9))
    replaced = {
        "a.txt": version("old\n"),
        "pkg/b.txt": None,
        "never/there": None,
        "bin/run": version("echo ran", EXECUTABLE),
        "link": version("a.txt", LINK),
        "was_folder": None,
        "was_folder/inner": version("inner\n"),
        "was_file": version("file\n"),
        "was_file/inner": None,
        "outside/c.txt": version("c\n"),
    }
    before = state(project.parent)
    line = "cat link was_folder/inner was_file outside/c.txt node_modules/left/*; bin/run; echo *"
    assert run(backend, project, f"{line}; test a.txt -nt node_modules", replaced).split() == [
        *("old", "inner", "file", "c", "left", "ran"),
        *("a.txt", "bin", "link", "node_modules", "outside", "was_file", "was_folder"),
    ]
    assert state(project.parent) == before


def test_bytecode_of_the_replaced_file_is_not_used(backend, each_view, project):
    (project / "calc.py").write_text("print('new')")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(project / "calc.py"), invalidation_mode=unchecked)
    replaced = {"calc.py": version("print('old')")}
    assert run(backend, project, f"{sys.executable} -c 'import calc'", replaced) == "old\n"


def test_the_commands_of_one_call_share_a_view(backend, each_view, project):
    runner = Runner(backend, str, lambda *_: None)
    commands = ["echo built > out", Command(("cat", "out", f"{project}/a.txt"))]
    results = runner.run(commands, Workspace(project, replaced={"a.txt": version("old")}))
    assert results[1].output == "built\nold"
    assert not (project / "out").exists()


def test_files_go_to_a_command_and_come_back(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "MOST_RETURNED_BYTES", 1000)
    script = b"cd $KK_EXCHANGE; echo done >report; ln -s report link; mkfifo pipe; seq 999 >big"
    command = Command(("sh", "-c", "$KK_EXCHANGE/bin/tool"), exchange={"bin/tool": script})
    outcome = backend.run(command, Workspace(tmp_path))
    assert outcome.returned == {"bin/tool": script, "report": b"done\n"}


def test_what_was_built_from_a_removed_file_is_gone(backend, tmp_path, repository):
    gone = ["src/new/index.ts", "src/test/java/NewTest.java", "src/test/resources/new.json"]
    repo = repository(tmp_path).init()
    repo.commit(dict.fromkeys([*gone, "src/old/index.ts"], "") | {".gitignore": "out/\n"})
    stale = ["new/index.js", "new/index.d.ts", "NewTest.class", "NewTest$1.class"]
    kept = ["data/new.json", "old/index.js"]
    repo.write({f"out/{name}": "" for name in (*stale, "test-classes/new.json", *kept)})
    found = run(backend, tmp_path, "cd out; find * -type f", dict.fromkeys(gone))
    assert sorted(found.split()) == kept


def test_packages_that_the_checkout_links_to_are_part_of_the_view(backend, each_view, project):
    (project / "node_modules").rename(shared := project.parent / "node_modules")
    (project / "node_modules").symlink_to(shared)
    assert run(backend, project, "cat node_modules/left/*; rm -r node_modules/*") == "left\n"
    assert (shared / "left" / "index.js").exists()


@pytest.mark.parametrize("place", ["main/.venv", "elsewhere"])
def test_an_editable_install_sees_the_view(backend, each_view, tmp_path, place, monkeypatch):
    root, environment = tmp_path / "main", tmp_path / place
    (root / "src").mkdir(parents=True)
    (root / "src" / "calc.py").write_text("print('new')")
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "calc.pth").write_text(f"{root}/src\n")
    (environment / "bin" / "calc").write_text(f"#!{environment}/bin/python\nimport calc")
    (environment / "bin" / "calc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")
    replaced = {"src/calc.py": version(f"print('old', len('{root}'))")}
    assert run(backend, root, "PYTHONPATH= calc", replaced) == f"old {len(str(root))}\n"


def test_in_a_copy_an_install_outside_any_virtual_environment_sees_the_view(tmp_path, monkeypatch):
    monkeypatch.setattr(view, "_can_be_overlaid", lambda *_: False)
    monkeypatch.setenv("HOME", str(tmp_path))
    (root := tmp_path / "main").mkdir()
    (root / "calc.py").write_text("print('new')")
    packages = sysconfig.get_path("purelib", "posix_user", {"userbase": f"{tmp_path}/.local"})
    Path(packages).mkdir(parents=True)
    Path(packages, "calc.pth").write_text(f"{root}\n")
    line = f"{sys.base_prefix}/bin/python3 -Pc 'import calc'"
    assert run(LocalBackend(), root, line, {"calc.py": version("print('old')")}) == "old\n"


def test_a_copy_that_would_fill_the_disk_is_refused(backend, tmp_path, monkeypatch, refused):
    monkeypatch.setattr(view, "_can_be_overlaid", lambda *_: False)
    with (tmp_path / "data").open("wb") as sparse:
        sparse.truncate(shutil.disk_usage(tmp_path).total)
    refused("view_too_large", run, backend, tmp_path, "true")


def test_a_view_does_not_build_into_a_folder_that_the_checkout_shares(backend, project):
    (project / ".cargo").mkdir()
    (project / ".cargo/config.toml").write_text('build.target-dir = "../shared"')
    assert run(backend, project, "echo $CARGO_TARGET_DIR") == f"{project}/target\n"
