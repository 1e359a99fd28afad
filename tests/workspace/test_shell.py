import subprocess
import sys

import pytest

from knowledge_kernel.workspace.shell import MAX_COMMANDS, commands


def words(line, **known):
    return [list(command.words) for command in commands(line, known) if command.words]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", []),
        ("a 1 && b | c; d & e\nf || g", [["a", "1"], ["b"], ["c"], ["d"], ["e"], ["f"], ["g"]]),
        (r"""a 'b c' "d \"e\"" f\ g h"i"'j' '' # k""", [["a", "b c", 'd "e"', "f g", "hij", ""]]),
        ("a b \\\n  c\r\nd", [["a", "b", "c"], ["d"]]),
        ("a > out b 2>&1 c", [["a", "b", "c"]]),
        ('echo "x $(a 1) y" `b`', [["a", "1"], ["b"], ["echo", "x $(a 1) y", "`b`"]]),
        ("if ! a; then b; else { c; }; fi", [["a"], ["b"], ["c"]]),
        ("cat <<'END'\nrm x $(a)\nEND\nb", [["cat"], ["b"]]),
        ("cat <<END && b\n$(a)\nEND", [["cat"], ["b"], ["a"]]),
        (
            "a x/{b,c{1,2}}.py '{d,e}' {}",
            [["a", "x/b.py", "x/c1.py", "x/c2.py", "{d,e}", "{}"]],
        ),
        ('F="a b"; rm $F "$F" "${F}/c" $G', [["rm", "a", "b", "a b", "a b/c", "$G"]]),
        ("for f in a b; do rm $f; done", [["rm", "a"], ["rm", "b"]]),
        ("a 'unclosed", [["a"]]),
        ("a 'é ü' \udc80", [["a", "é ü", "?"]]),
    ],
)
def test_a_line_is_split_as_the_shell_splits_it(line, expected):
    assert words(line) == expected


@pytest.mark.parametrize(
    "line",
    [
        "A=1 env -u B C=2 pytest -q",
        "sudo -u me nice -n 5 timeout -k 1 30s time -p pytest -q",
        "uv run --with cov --python=3.12 -- pytest -q",
        "npx -y -p x pytest -q",
        "xargs -0 -I {} -n1 pytest -q",
        "/bin/bash -euo pipefail -c 'poetry run pytest -q'",
        "sh -lc \"eval 'pytest -q'\"",
        "bash <<END\npytest -q\nEND",
    ],
)
def test_wrappers_are_seen_through(line):
    assert words(line) == [["pytest", "-q"]]


def test_what_only_looks_like_a_wrapper_is_kept():
    line = "command -v a; env; bash run.sh -c b; uv sync"
    assert words(line) == [part.split() for part in line.split(";")]


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("x", ""),
        ("cd a && cd ./b/../c; x", "a/c"),
        ("(cd a; b); echo $(cd c); cd d | e; x", ""),
        ("cd a && b > log | c; x", "a"),
        ("cd a && b | c; x", "a"),
        ("pushd a; popd; cd b; cd -; x", ""),
        ("cd a; sh -c 'cd b && x'", "a/b"),
        ("uv run --directory a env --chdir=b x", "a/b"),
        ("cd $SOMEWHERE; cd a; x", None),
        ("cd $SOMEWHERE; cd /srv; x", "/srv"),
    ],
)
def test_the_folder_follows_cd(line, folder):
    assert commands(line)[-1].folder == folder


def test_redirections_name_the_files_written():
    line = "a < in > b 2>> 'c d' &> e 2>&1 >&-; cd f && { g; } >| h; cat <<END > i\nj\nEND"
    written = [(each.folder, *each.outputs) for each in commands(line) if each.outputs]
    assert written == [("", "b", "c d", "e"), ("f", "h"), ("f", "i")]


def test_a_word_says_whether_it_is_a_glob_and_whether_it_is_known():
    [command] = commands("a *.py '*.py' '[id]'/* $X/b ~/c $PWD/d", {"HOME": "/h", "PWD": "/p"})
    assert [word.glob for word in command.words[1:4]] == ["*.py", None, "[[]id]/*"]
    assert [(word, word.known) for word in command.words[4:]] == [
        ("$X/b", False),
        ("/h/c", True),
        ("/p/d", True),
    ]


def test_a_command_knows_its_pipe_its_variables_and_its_wrappers():
    find, remove = commands("find . | A=1 sudo xargs rm")
    assert (remove.piped_from, remove.assignments) == (find, ("A=1",))
    assert (find.piped_from, remove.wrappers) == (None, ("sudo", "xargs"))


def test_a_huge_line_is_read_as_far_as_the_limit():
    assert len(commands(" && ".join(["a"] * 3000))) == MAX_COMMANDS
    assert commands("a; " + "$(" * 3000 + ")" * 3000)[0].words == ("a",)
    assert len(commands("a " + "{b,c}" * 40)[0].words) == MAX_COMMANDS + 1


def test_importing_it_loads_neither_the_grammar_nor_pydantic():
    code = "import sys, knowledge_kernel.workspace.shell; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "tree_sitter"} & {*loaded}
