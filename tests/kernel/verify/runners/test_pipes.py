import sys

import pytest

FLOOD = f"{sys.executable} -c 'while True: print(1)'"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("./fail | tail -5", 3),
        ("./fail 2>&1 | tee /dev/null | cat > /dev/null", 3),
        ("./fail | head -5", 3),
        ("./fail|grep -v noise", 3),
        ("cd . && X=1 ./fail | cat && echo wrong", 3),
        ("(echo a; ./fail) | cat # a | comment", 3),
        ("(./fail | cat)", 3),
        ("true | ./fail |\n cat", 3),
        ("for n in 1 2; do ./fail; done | sort", 3),
        ("if ./fail | cat; then exit 1; fi", 0),
        ("f() { ./fail | cat; }; f", 3),
        ("set -e; ./fail | cat; echo wrong", 3),
        ("./fail | cat || true", 0),
        ("./fail | cat; true | cat", 0),
        ("true | false", 1),
        ("yes | head -1", 0),
        ("yes | cat | head -1 | cat", 0),
        (f"{FLOOD} | head -1", 0),
        ("./fail | grep -q usage", 0),
        ("./fail | grep -q absent", 1),
        ("! ./fail | cat", 1),
        ("grep absent fail | wc -l", 0),
        ('test "$(./fail | wc -l)" -eq 1 && n=$(./fail | cat)', 0),
        ('echo \'a | b\' "c | $(echo "d | e")" \\| | cat', 0),
        ("case a in b|a) exit 0;; esac", 0),
        ("./fail |", 2),
    ],
)
def test_a_pipe_hides_no_failure_and_makes_none(suite, line, status):
    suite.write({"fail": "#!/bin/sh\necho usage\nexit 3\n"}).run(line)
    assert suite.outcome.exit_code == status
    assert "wrong" not in suite.outcome.stdout
