"""What the sandbox shows of a user's home folder."""

import os
import tomllib

import pytest

from knowledge_kernel.kernel.execution.backends import seatbelt
from knowledge_kernel.kernel.execution.backends.interface import Command, Workspace

TOOLS = {
    ".pyenv/shims/tool-a": "exec $HOME/.pyenv/versions/3.12/bin/python",
    ".pyenv/versions/3.12/bin/python": "echo pyenv",
    ".nvm/versions/node/v22/bin/tool-b": "cat $HOME/.nvm/versions/node/v22/lib/name",
    ".nvm/versions/node/v22/lib/name": "nvm\n",
    ".cargo/bin/tool-c": "cat $HOME/.rustup/name $HOME/.cargo/registry/name",
    ".rustup/name": "rustup\n",
    ".cargo/registry/name": "crates\n",
    ".local/share/pipx/venvs/d/bin/tool-d": "cat $HOME/.local/share/pipx/venvs/d/pyvenv.cfg",
    ".local/share/pipx/venvs/d/pyvenv.cfg": "pipx\n",
    "other-project/bin/tool-e": "echo own",
    "other-project/lib/code": "",
    ".m2/repository/name": "maven\n",
    ".local/share/pnpm/.tools/pnpm/10.0.0/bin/pnpm": "echo pinned",
    ".cache/uv/name": "uv\n",
}
PRIVATE = {
    ".npmrc": "registry=https://me:PRIVATE@npm.example/PRIVATE0token1value/\n//npm.example/:_authToken=PRIVATE\n",
    ".cargo/config.toml": """
        registries.own = { index = "sparse+https://crates.example/", token = "PRIVATE" }
        env.KEY = "PRIVATE"
    """,
    **dict.fromkeys((".cargo/credentials.toml", ".m2/settings.xml", ".gitconfig"), "PRIVATE"),
    **dict.fromkeys((".ssh/id", ".local/share/keyrings/a", ".cache/other/a"), "PRIVATE"),
    **dict.fromkeys((".nvm/versions/node/v22/etc/npmrc", "other-project/.env"), "PRIVATE"),
    ".gradle/gradle.properties": "PRIVATE",
    **dict.fromkeys((".pyenv/versions/3/envs/a/pip.conf", ".local/bin/.env"), "PRIVATE"),
    ".gem/credentials": "PRIVATE",
    "project/.git/HEAD": "ref: refs/heads/main\n",
    "project/.git/config": '[remote "a"]\nurl = https://me:PRIVATE@git.example/a\n'
    "[http]\n\textraheader = AUTHORIZATION: basic PRIVATE\n",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    for name, text in (TOOLS | PRIVATE).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        (home / name).chmod(0o755 if name in TOOLS else 0o600)
    monkeypatch.setenv("GEM_HOME", str(home / ".gem"))
    (home / ".local/bin/tool-d").symlink_to(home / ".local/share/pipx/venvs/d/bin/tool-d")
    homes = (f"{tool}_HOME" for tool in ("CARGO", "RUSTUP", "PNPM", "XDG_CACHE", "XDG_DATA"))
    for name in ("PYENV_ROOT", "UV_CACHE_DIR", *homes):
        monkeypatch.delenv(name, raising=False)
    folders = ".pyenv/shims .nvm/versions/node/v22/bin .cargo/bin .local/bin other-project/bin ."
    path = [*(str(home / folder) for folder in folders.split()), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def sh(sandbox, home):
    return lambda line: sandbox.run(Command.shell(line), Workspace(home / "project")).stdout


def test_the_tools_on_the_path_work_with_their_caches(sh, each_view):
    line = "for name in a b c d e; do tool-$name; done; cat ~/.m2/repository/name"
    assert sh(line).split() == ["pyenv", "nvm", "rustup", "crates", "pipx", "own", "maven"]
    assert sh("~/.local/share/pnpm/.tools/pnpm/10.0.0/bin/pnpm") == "pinned\n"


def test_no_credential_and_nothing_else_of_the_home_folder_is_there(sh, home, each_view):
    (home / "project/.venv/bin").mkdir(parents=True)
    (home / "project/.venv/bin/key").symlink_to(home / ".ssh/id")
    (home / "project/node_modules").symlink_to(home / ".ssh")
    assert sh("grep -Rl PRIVATE ~; cat ~/.npmrc") == "registry=https://npm.example/"
    registries = tomllib.loads(sh("cat ~/.cargo/config.toml"))
    assert registries == {"registries": {"own": {"index": "sparse+https://crates.example/"}}}


def test_what_a_command_writes_to_a_cache_is_thrown_away(sh, home):
    assert sh("cd ~/.cache/uv && rm name && echo new > other && ls") == "other\n"
    assert [file.name for file in (home / ".cache/uv").iterdir()] == ["name"]


def test_a_test_can_serve_on_localhost(sh):
    code = "import socket as s; a = s.create_server(('localhost', 0)); "
    code += "print(s.create_connection(a.getsockname()).getpeername()[0])"
    assert sh(f'python3 -c "{code}"') == "127.0.0.1\n"


def test_the_environment_key_follows_installed_packages_alone(backend, home):
    root = home / "project"
    record = root / "web/node_modules/.package-lock.json"
    package = root / ".venv/lib/python3.12/site-packages/left-1.0.dist-info"
    for folder in (record.parent, package.parent):
        folder.mkdir(parents=True)
    (root / ".venv/pyvenv.cfg").touch()
    keys = [backend.environment_key(root)]
    for change in (package.mkdir, record.touch, (home / ".local/bin/new-tool").touch):
        change()
        keys.append(backend.environment_key(root))
    assert len(set(keys)) == 4
    for unrelated in (record, root / "calc.py", record.with_name(".vite")):
        unrelated.touch()
    assert backend.environment_key(root) == keys[-1]


def test_on_macos_a_command_gets_a_copy_and_a_home_of_links(sh, home, monkeypatch):
    """A script stands in for sandbox-exec, so this shows nothing about what macOS enforces."""
    (program := home / ".local/bin/sandbox-exec").write_text('#!/bin/sh\nshift 2; exec "$@"')
    program.chmod(0o755)
    monkeypatch.setattr("knowledge_kernel.kernel.execution.backends.sandbox.system", seatbelt)
    assert sh("touch made; tool-a; tool-c; grep -Rls PRIVATE ~/.??*rc ~/.cargo ~/.ssh") == (
        "pyenv\nrustup\ncrates\n"
    )
    assert not (home / "project/made").exists()
