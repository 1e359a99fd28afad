"""Calling git to read a repository, without running any program that its configuration names."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from ..protocol.errors import KernelError

_FORCED = {
    # Each of these would start a program.
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "log.showSignature": "false",
    # Each of these would let a changed file pass for unchanged.
    "core.trustctime": "true",
    "core.checkStat": "default",
    "core.untrackedCache": "false",
    # And these would change the form of an answer.
    **dict.fromkeys(("color.ui", "color.branch", "color.diff", "color.grep"), "false"),
    **dict.fromkeys(("diff.mnemonicPrefix", "diff.noprefix", "diff.relative"), "false"),
    **dict.fromkeys(("diff.suppressBlankEmpty", "log.decorate", "log.follow"), "false"),
    "blame.showRoot": "false",
    "core.safecrlf": "false",
    "diff.algorithm": "default",
    "diff.context": "3",
    "diff.interHunkContext": "0",
    "diff.orderFile": os.devnull,
    "diff.renames": "true",
    "diff.submodule": "short",
    "log.showRoot": "true",
    "core.quotePath": "false",
    "i18n.logOutputEncoding": "UTF-8",
}
_ENVIRONMENT = {
    # A partial clone would fetch what it lacks, through whatever transport is configured.
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    # Refreshing the index would take its lock from under the user's own commands.
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
    # The values for --config-env.
    "KK_GIT_": "",
    "KK_GIT_false": "false",
}
# The other variables of git point at one repository, as when a commit hook started the daemon.
_INHERITED = ("GIT_CONFIG_", "GIT_ATTR_NOSYSTEM", "GIT_EXEC_PATH")
#: These may pass files through the filters that the repository names.
_READ_FILES = frozenset({"status", "diff", "diff-files", "diff-index", "blame", "hash-object"})


class Git:
    """Runs in ``root``, which may be a subfolder of its worktree."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def run(
        self, *args: str, input: bytes | None = None, check: bool = True, index: str | None = None
    ) -> bytes:
        """The command's output. Give a diff ``--no-ext-diff --no-textconv``.

        ``index`` names another index file, as git does to the hook of ``git commit --all``.
        """
        done = subprocess.run(
            self._command(args),
            cwd=self.root,
            env=_environment() | ({"GIT_INDEX_FILE": index} if index else {}),
            input=input or b"",
            capture_output=True,
            check=False,
        )
        if check and done.returncode != 0:
            said = done.stderr.decode(errors="replace").strip()
            raise KernelError(
                "git_failed",
                f"`git {args[0]}` failed in {self.root}: {said[:600]}",
                hint="Make `git status` work there, with git 2.25 or newer. A moved worktree needs "
                "`git worktree repair`.",
            )
        return done.stdout

    def line(self, *args: str) -> str:
        """The answer to a question of one line; empty if git has none."""
        return os.fsdecode(self.run(*args, check=False)).removesuffix("\n")

    def fields(self, *args: str, input: bytes | None = None) -> list[str]:
        """The output of a command that was given ``-z``."""
        return os.fsdecode(self.run(*args, input=input)).split("\0")[:-1]

    def objects(self, *names: str) -> list[str | None]:
        """The id of what each name, such as ``main`` or ``HEAD:docs``, stands for, if anything."""
        asked = os.fsencode("".join(name.replace("\n", " ") + "\n" for name in names))
        lines = self.run("cat-file", "--batch-check=%(objectname)", input=asked) if asked else b""
        return [line.decode() if line.isalnum() else None for line in lines.split(b"\n")[:-1]]

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The content of those that the repository has."""
        asked = list(dict.fromkeys(ids))
        contents = zip(asked, self.each_blob(asked), strict=True)
        return {id: content for id, content in contents if content is not None}

    def each_blob(self, ids: Sequence[str]) -> Iterator[bytes | None]:
        """Each one's content as git reads it, or None if the repository lacks it."""
        if not ids:
            return
        with TemporaryFile() as asked:
            asked.write("".join(f"{id}\n" for id, _ in groupby(ids)).encode())
            asked.seek(0)
            with subprocess.Popen(
                self._command(("cat-file", "--batch", "--buffer")),
                cwd=self.root,
                env=_environment(),
                stdin=asked,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as process:
                assert process.stdout
                for _, repeats in groupby(ids):
                    content = _next_blob(process.stdout)
                    yield from (content for _ in repeats)

    def settings(self, names: str) -> dict[str, str]:
        """The settings whose names match the regular expression, each with its last value."""
        listed = os.fsdecode(self.run("config", "-z", "--get-regexp", names, check=False))
        entries = (entry.partition("\n") for entry in listed.split("\0")[:-1])
        return {name: value if has_value else "true" for name, has_value, value in entries}

    def _command(self, args: Sequence[str]) -> list[str]:
        reads_files = args[0] in _READ_FILES or "--filters" in args
        return ["git", *_options(_FORCED | (self._without_filters() if reads_files else {})), *args]

    def _without_filters(self) -> dict[str, str]:
        names = self.settings(r"^filter\.")
        return {name: "false" if name.endswith(".required") else "" for name in names}


def _environment() -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k.startswith(_INHERITED)}
    return kept | _ENVIRONMENT


def _next_blob(answers: IO[bytes]) -> bytes | None:
    """An answer of ``git cat-file --batch`` is a line of id, type and size, then the content."""
    if len(described := answers.readline().split()) != 3:
        return None
    content = answers.read(int(described[2]))
    return content if answers.read(1) else None


def clone_command(
    url: str, folder: Path, ref: str | None, settings: Iterable[str]
) -> tuple[str, ...]:
    """For a caller that runs it under limits of its own. It fetches the newest commit alone."""
    if (git := shutil.which("git")) is None:
        raise KernelError(
            "missing_git",
            "Fetching a repository needs git, which is not on the PATH.",
            hint="Install git, or fetch an archive of the repository with --url.",
        )
    return (
        *(git, *(word for setting in settings for word in ("-c", setting))),
        *("clone", "--quiet", "--depth=1", "--template=", *([f"--branch={ref}"] if ref else [])),
        *("--", url, str(folder)),
    )


def _options(settings: dict[str, str]) -> Iterator[str]:
    """These outrank the user's own settings, and old versions of git obey ``-c`` too."""
    for name, value in settings.items():
        # A filter's name may hold a `=`, at which -c would cut it.
        yield from (
            [f"--config-env={name}=KK_GIT_{value}"] if "=" in name else ["-c", f"{name}={value}"]
        )
