"""The commands that run other commands say so when one of those goes wrong."""

import io

import pytest

from knowledge_kernel.cli import hook
from knowledge_kernel.cli.commands import demo


def test_a_fault_in_a_hook_is_reported_and_blocks_nothing(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["kk", "hook", "claude-code"])
    event = b'{"hook_event_name": "SessionStart", "session_id": "s", "cwd": "."}'
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(event)))
    monkeypatch.setattr(hook, "_answer", lambda *_: 1 / 0)
    with pytest.raises(SystemExit, match="1"):  # A harness takes 2 for a refusal.
        hook.main()
    assert "error[hook_failed]" in capsys.readouterr().err


def test_the_demo_stops_at_a_step_that_goes_otherwise(tmp_path, refused):
    assert (
        "no-such" in refused("demo_failed", demo._Tour(tmp_path, quiet=True).kk, "no-such").message
    )
