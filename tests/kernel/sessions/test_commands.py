import pytest

from knowledge_kernel.kernel.sessions.commands import gist_of, outcome_of


@pytest.mark.parametrize(
    ("line", "output", "exit_code", "outcome"),
    [
        ("make test", "", 2, "failed"),
        ("cd app && make test 2>&1 > log", "", 0, "passed"),
        ("git commit -m 'a; b | c'", "", 0, "passed"),
        ("python - <<'END'\nprint(1)\nEND", "", 0, "passed"),
        ("make test", "", None, "unknown"),
        ("make test | tail", "", 0, "unknown"),
        ("make test || true", "", 0, "unknown"),
        ("make test; echo done", "done", 0, "unknown"),
        ("make test &", "", 0, "unknown"),
        ("pytest | tail", "\x1b[31m=== 1 failed, 2 passed in 0.1s ===\x1b[0m", 0, "failed"),
        ("pytest | tail", "=== 2 passed, 1 error in 0.1s ===", 0, "failed"),
        ("pytest | tail", "=== 3 passed in 0.1s ===", 0, "passed"),
        ("go test ./... | tail", "ok  \tshop/a\t0.1s\nFAIL\tshop/b\t0.2s", 0, "failed"),
        ("go test ./... | tail", "ok  \tshop/a\t(cached)", 0, "passed"),
        ("go test ./... | grep ok", "ok  \tshop/a\t(cached)", 0, "unknown"),
        ("go test ./... | head -1", "ok  \tshop/a\t(cached)", 0, "unknown"),
        ("cargo test", "test result: ok. 4 passed; 0 failed", None, "passed"),
        ("npx vitest run | tail", "      Tests  1 failed | 8 passed (9)", 0, "failed"),
        ("cat build.log | tail", "FAILED test_a", 0, "unknown"),
    ],
)
def test_an_exit_status_counts_only_where_it_is_the_commands_own(line, output, exit_code, outcome):
    assert outcome_of(line, output, exit_code) == outcome


def test_the_gist_of_a_failure_has_its_cause_and_its_end():
    output = "\n".join(["noise"] * 50 + ["calc.go:7:2: undefined: rate"] + ["noise"] * 50 + ["end"])
    gist = gist_of(output, "failed").split("\n")
    assert len(gist) == 12 and gist[0].endswith("undefined: rate") and gist[-1] == "end"
