"""A per-user service file that keeps a project's daemon, and so its VM and watchdog, running."""

import os
import plistlib
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ....operations import Context, Job, Opt, Reply
from ....protocol.files import write_atomically
from ....protocol.project import Project

Manager = Literal["systemd", "launchd"]

_DAEMON = "knowledge_kernel.server.daemon"
# A service manager passes on none of the shell's variables, and these say where things are.
_LOCATIONS = re.compile(r"PATH|HF_HOME|(KK|XDG)_(CONFIG|DATA|STATE|CACHE)_HOME")


@dataclass(frozen=True)
class ServiceFile:
    path: Path
    text: str
    enable: str
    disable: str


def service_file(project: Project, manager: Manager | None = None) -> ServiceFile:
    label = re.sub(r"[^A-Za-z0-9]+", "-", project.root.name)[:40].strip("-")
    name = "-".join(filter(None, ("knowledge-kernel", label, project.socket.stem[:8])))
    argv = [sys.executable, "-P", "-m", _DAEMON, str(project.root), "--stay"]
    env = {key: value for key, value in sorted(os.environ.items()) if _LOCATIONS.fullmatch(key)}
    if (manager or ("launchd" if sys.platform == "darwin" else "systemd")) == "launchd":
        return _launchd(name, argv, env, project.log_file)
    return _systemd(name, argv, env)


def _systemd(name: str, argv: list[str], env: dict[str, str]) -> ServiceFile:
    lines = [
        "[Unit]",
        f"Description=Knowledge Kernel ({name})",
        "",
        "[Service]",
        f"ExecStart={' '.join(_quoted(word).replace('$', '$$') for word in argv)}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in env.items()),
        "Restart=on-failure",
        "RestartSec=10",
        "# The daemon stops its VM itself; whatever is left afterwards is killed.",
        "KillMode=mixed",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return ServiceFile(
        path=config / "systemd" / "user" / f"{name}.service",
        text="\n".join(lines) + "\n",
        enable=f"kk daemon stop && systemctl --user enable --now {name}",
        disable=f"systemctl --user disable --now {name}",
    )


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "%": "%%"}
    return f'"{word.translate(str.maketrans(escapes))}"'


def _launchd(name: str, argv: list[str], env: dict[str, str], log: Path) -> ServiceFile:
    agent = {
        "Label": name,
        "ProgramArguments": argv,
        "EnvironmentVariables": env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(log),
    }
    path, domain = Path.home() / "Library/LaunchAgents" / f"{name}.plist", f"gui/{os.getuid()}"
    return ServiceFile(
        path=path,
        text=plistlib.dumps(agent).decode(),
        enable=f"kk daemon stop && launchctl bootstrap {domain} {shlex.quote(str(path))}",
        disable=f"launchctl bootout {domain}/{name}",
    )


class ServiceReply(Reply):
    path: str
    text: str
    installed: bool
    next: str


class DaemonService(Job[ServiceReply]):
    """Show, write or remove a service file that keeps the daemon running.

    It prints the command that enables the service, and does not run it.
    """

    op = "daemon service"
    local_only = repeatable = True
    needs_store = False

    manager: Annotated[Manager | None, Opt("The service manager, if not this system's.")] = None
    write: Annotated[bool, Opt("Put it where the service manager looks.")] = False
    remove: Annotated[bool, Opt("Delete the written file.")] = False

    def run(self, ctx: Context) -> ServiceReply:
        file = service_file(ctx.project, self.manager)
        step = "kk daemon service --write"
        if self.remove:
            file.path.unlink(missing_ok=True)
            step = file.disable
        elif self.write:
            write_atomically(file.path, file.text)
            step = file.enable
        installed = file.path.exists()
        return ServiceReply(path=str(file.path), text=file.text, installed=installed, next=step)
