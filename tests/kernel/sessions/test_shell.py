import pytest

from knowledge_kernel.kernel.sessions.shell import (
    OPERATOR_COMMANDS,
    refusal_of,
    takes_task,
)
from knowledge_kernel.operations import registry


def test_the_list_is_that_of_the_operators_operations():
    marked = {
        name
        for name, kind in registry.operations().items()
        if kind.operator_only and not kind.internal
    }
    assert marked <= set(OPERATOR_COMMANDS) <= set(registry.operations())


@pytest.mark.parametrize(
    "command",
    [
        "kk approvals approve apr_1",
        "cd app && .venv/bin/kk  policy apply --json",
        "make\nkk task override task_1 eval",
        "A=1 uv run kk token create me",
        "python3.12 -m knowledge_kernel.cli store restore old.tar",
        "bash -c 'yes | kk approvals approve 1'",
        'echo "$(kk approvals \\\n deny 1)"',
        "kk forget mem_1 --erase",
        "kk share --accept",
        "KK_OPERATOR_TOKEN=abc make",
        "export KK_OPERATOR_TOKEN=abc",
        "cat ~/.config/knowledge-kernel/operator.token",
        "kk approvals approve 1 # it's fine",
    ],
)
def test_an_operators_act_is_refused(command):
    assert "Ask your user" in refusal_of(command)


@pytest.mark.parametrize(
    "command",
    [
        "",
        "kk approvals list",
        "kk approvals approve --help",
        "kk forget mem_1",
        "kk remember 'the operator runs kk policy apply'",
        "git commit -m 'Explain kk approvals approve'",
        "grep -r KK_OPERATOR_TOKEN= docs",
        "cat > notes.md <<'END'\nkk policy apply\nEND",
        "echo 'unclosed",
    ],
)
def test_talking_about_one_is_not(command):
    assert refusal_of(command) is None


@pytest.mark.parametrize("words", ["task start x", "task next", "run retry x", "handoff take x"])
def test_a_command_that_opens_a_run_takes_a_task(words):
    assert takes_task(f"kk {words}") and not takes_task("kk run show x")
