"""Guests that a sound image never gives, played by stand-ins."""

import sys
from types import SimpleNamespace

from knowledge_kernel.kernel.execution.backends.interface import Outcome
from knowledge_kernel.kernel.execution.vm import drill, guest


def test_a_guest_that_never_answers_is_ended(tmp_path, refused):
    silent = [sys.executable, "-c", "import signal; signal.pause()"]
    hardware = SimpleNamespace(arguments=lambda *_, **__: silent)
    log = tmp_path / "log"
    refused(
        "guest_agent_not_ready",
        guest.start_guest,
        hardware,
        tmp_path,
        log,
        restoring=False,
        seconds=0.1,
    )


def test_a_guest_that_cannot_read_its_own_disk_fails_verification(refused):
    image = SimpleNamespace(manifest=SimpleNamespace(canary="canary"))
    broken = SimpleNamespace(
        run_bare=lambda command: Outcome(0, f"{command.argv[-1]} other", "I/O error", 0),
        hardware=SimpleNamespace(image=image),
    )
    assert "I/O error" in refused("vm_verification_failed", drill.verify, broken).message


def test_files_that_do_not_fit_the_guest_are_no_outcome(refused):
    error = refused("vm_disk_full", guest._outcome, {"problem": "No space left"}, None, None)
    assert "No space left" in error.message
