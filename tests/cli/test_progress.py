"""Long commands at a real terminal."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.slow

NOTES = 1500


def heed_interrupts():
    """A shell's background job ignores them, and so would everything that it starts."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def once_shown(words, cwd, *args):
    """Gives the running command as soon as its terminal shows the words."""
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("kk"), *args]
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=cwd, env=env, stdout=theirs, stderr=theirs, preexec_fn=heed_interrupts
    ) as process:
        os.close(theirs)
        try:
            shown = b""
            while words.encode() not in shown:
                shown += os.read(ours, 4096)
            yield process
            # A terminal that nobody reads fills up. Reading fails once the command has ended.
            with suppress(OSError):
                while os.read(ours, 4096):
                    pass
        finally:
            os.close(ours)


def test_a_wait_with_nothing_to_report_is_shown_too(cli):
    daemon = psutil.Process(cli.json("daemon", "status")["pid"])
    daemon.suspend()
    try:
        with once_shown("Working", cli.root, "remember", "Worth the wait.") as command:
            daemon.resume()
    finally:
        daemon.resume()
    assert command.returncode == 0


def test_an_interrupted_import_goes_on_when_it_is_run_again(cli, repository):
    notes = {f"notes/{n}.md": f"# Part {n}\n\nIt weighs {n} grams.\n" for n in range(NOTES)}
    repository(cli.root).write(notes)
    with once_shown("%", cli.root, "import", "notes") as command:
        command.send_signal(signal.SIGINT)
    assert command.returncode == 130
    assert cli.json("import", "notes")["problems"] == []
    assert cli.json("knowledge", "stats")["memories"] == NOTES
