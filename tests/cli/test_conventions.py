"""What holds for every command."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from knowledge_kernel.cli import plain, topics
from knowledge_kernel.cli.app import command_names, first_words, root_command, run

KK = Path(sys.executable).with_name("kk")


def leaves(command, name=""):
    if not hasattr(command, "list_commands"):
        return [(name, command)]
    below = ((word, command.get_command(None, word)) for word in command.list_commands(None))
    return [leaf for word, child in below for leaf in leaves(child, f"{name} {word}".strip())]


def at_terminal(cwd, *args, typed=b"", **env):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    with subprocess.Popen([KK, *args], cwd=cwd, env=env, **streams) as process:
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            pass
    os.close(ours)
    return process.returncode, shown.decode()


def test_every_command_has_help_and_takes_json_and_project():
    found = leaves(root_command())
    assert len(found) > 100
    for name, command in found:
        flags = [flag for parameter in command.params for flag in parameter.opts]
        assert command.help and {"--json", "--project"} <= set(flags), name
        assert len(flags) == len(set(flags)), name


def test_every_group_is_described_and_the_help_fits_a_screen():
    names = [name for word in first_words() for name in command_names(word)]
    assert {name.rpartition(" ")[0] for name in names} - {""} == set(topics.GROUPS)
    page = topics.front_page(first_words()).splitlines()
    assert len(page) <= 24 and max(map(len, page)) <= 80


def test_failures_have_a_code_a_hint_and_an_exit_status(cli, tmp_path):
    for status, code, args in [
        (1, "no_project", ["status", "--project", tmp_path]),
        (1, "not_found", ["forget", "mem_0"]),
        (2, "invalid_arguments", ["remember"]),
        (2, "invalid_arguments", ["remember", " "]),
        (2, "invalid_arguments", ["remember", "x", "--agent", " "]),
        (2, "invalid_arguments", ["recal", "x"]),
    ]:
        error = cli.json(*args, code=status)["error"]
        assert (error["code"], bool(error["hint"])) == (code, True)
    plain = cli.run("recal", code=2)
    assert (plain.stdout, "kk recall" in plain.stderr) == ("", True)
    (cli.root / ".kk" / "config.toml").write_text("backend = 'cloud'\n")
    assert cli.json("status", code=1)["error"]["code"] == "invalid_config"


def test_text_may_start_with_a_hyphen_unless_it_could_be_an_option(cli):
    for value in ("-5", "-.5", "- a list item", "--force is refused, as is --jobs=0"):
        cli.json("ontology", "claim", "set", "freezer", "a/b", value, "--reason=Read off it")
        assert cli.json("knowledge", "claims")["claims"][0]["value"] == value
    assert "`--`" in cli.json("remember", "-Werror", code=2)["error"]["hint"]
    assert cli.json("remember", "- a list item", "--rfe", code=2)["error"]


def test_input_and_output_keep_text_as_text(cli):
    hostile = "=HYPERLINK(1) [bold]\x1b[2J"
    cli.run("remember", hostile)
    cli.run("remember", "-", input="\ufeff\x1b[31mFAILED\x1b[0m\r\n")
    cli.run("ontology", "apply", "-", input='{"op": "entity create", "name": "[red]x"}')
    query = (
        "cypher",
        "MATCH (m:Memory) WHERE m.kind = $k RETURN m.text AS text ORDER BY text",
        "--param",
        "k=note",
    )
    assert cli.json(*query)["rows"] == [[hostile], ["FAILED"]]
    assert cli.run(*query, "--csv").stdout.splitlines()[1].startswith("'=HYPERLINK")
    assert "\x1b" not in cli.run("knowledge", "memories").stdout
    _, shown = at_terminal(cli.root, *query)
    assert "[bold]" in shown and "\x1b[2J" not in shown
    assert "\x1b[" in at_terminal(cli.root, "knowledge", "entity", "[red]x")[1]
    assert "\x1b[" not in at_terminal(cli.root, "knowledge", "entities", NO_COLOR="1")[1]


def test_an_operators_act_is_confirmed_at_a_terminal(cli):
    erase = ("forget", cli.json("remember", "a private matter")["id"], "--erase")
    assert cli.json(*erase, input="y\n", code=1)["error"]["code"] == "operator_required"
    assert at_terminal(cli.root, *erase, typed=b"n\n")[0] == 1
    assert cli.json("knowledge", "stats")["memories"] == 1
    assert at_terminal(cli.root, *erase, typed=b"y\n")[0] == 0
    assert cli.json("audit", "log")["operations"][0]["operator"]


def test_the_shell_completes_commands_and_options():
    def complete(line):
        words = {
            "COMP_WORDS": line,
            "COMP_CWORD": str(line.count(" ")),
            "_KK_COMPLETE": "complete_bash",
        }
        return subprocess.run(
            [KK], env={**os.environ, **words}, capture_output=True, text=True
        ).stdout.split()

    assert complete("kk ontology cl") == ["claim"]
    assert complete("kk ontology claim set --dry") == ["--dry-run"]


def test_a_command_loads_nothing_heavy_and_a_plain_not_even_typer(cli):
    for command in ("remember", "recall"):
        imports = cli.run(command, "anything", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert ("typer" in loaded) is (command != "recall")
        assert loaded.isdisjoint(
            {"pydantic", "numpy", "kuzu", "tantivy", "rich", "httpx", "psutil"}
        )


@pytest.mark.parametrize(
    ("line", "is_plain"),
    [
        ("impact", True),
        ("impact a.py:f --json b.py --agent x", True),
        ("impact clm_1", False),
        ("impact --limit 3", False),
        ("recall why", True),
        ("recall --json --limit 3 why --budget 0 --limit 4", True),
        ("recall why --path a.py --project p --path b --agent x --actor y", True),
        *(
            (f"recall {line}", False)
            for line in ("", "a b", "-", "why --deep", "why --limit", "why --limit ²")
        ),
    ],
)
def test_a_plain_command_is_read_as_typer_reads_it(monkeypatch, line, is_plain):
    def call(op, args, project=None, agent=None, actor=None, global_=False):
        return op, args, project, agent, actor, global_

    said = []
    for module in ("plain", "generated"):
        monkeypatch.setattr(f"knowledge_kernel.cli.{module}.call", call)
        monkeypatch.setattr(f"knowledge_kernel.cli.{module}.emit", lambda *all: said.append(all))
    assert plain.answer(line.split()[0], line.split()[1:]) is is_plain
    if is_plain:
        run(line.split())
    assert said == said[:1] * 2
