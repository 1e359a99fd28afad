"""What a newcomer types."""

import pytest

from knowledge_kernel.cli.aliases import resolve_aliases, suggestion
from knowledge_kernel.cli.app import command_names, first_words, root_command
from knowledge_kernel.cli.topics import sections


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("search tax --json", "recall tax --json"),
        ("why clm_1", "knowledge why clm_1"),
        ("why ledger storage/version", "knowledge why ledger storage/version"),
        ("why task_list.py:3 --json", "why task_list.py:3 --json"),
        ("why task_1", "task why task_1"),
        ("claim set a b/c d", "ontology claim set a b/c d"),
        ("knowledge link create a uses b", "ontology link create a uses b"),
        ("ontology claims", "knowledge claims"),
        ("ontology entity Billing", "knowledge entity Billing"),
        ("knowledge entity pin Billing", "ontology entity pin Billing"),
        ("entity --help", "ontology entity --help"),
        ("knowledge entity archive --json", "knowledge entity archive --json"),
        ("knowledge --help", "knowledge --help"),
        ("ontology", "ontology"),
        ("--version", "--version"),
    ],
)
def test_another_spelling_reaches_the_command(typed, meant):
    assert resolve_aliases(typed.split(), command_names) == meant.split()


def test_no_command_is_resolve_aliases_as_another():
    for name in (name for word in first_words() for name in command_names(word)):
        for arguments in (name.split(), [*name.split(), "x"], [*name.split(), "--json"]):
            assert resolve_aliases(arguments, command_names) == arguments


@pytest.mark.parametrize(
    ("word", "named"),
    [("add", "remember TEXT"), ("list", "task list"), ("complete", "task complete")],
)
def test_a_guessed_word_names_the_command(word, named):
    assert f"`kk {named}`" in suggestion("", word, first_words(), command_names)


def test_the_help_of_tasks_has_each_verb_once_and_the_inner_steps_last():
    verbs = root_command().get_command(None, "task").list_commands(None)
    parts = list(sections("task", verbs).values())
    assert sorted(verb for part in parts for verb in part) == sorted(verbs)
    assert "complete" in parts[0] and "postflight" in parts[-1]


def test_status_says_what_is_followed_and_stale_and_what_to_do_next(repository, root, request):
    repo = (
        repository(root)
        .init()
        .commit({"a.py": "def a():\n    pass\n", "AGENTS.md": "- Be kind.\n"})
    )
    kk = request.getfixturevalue("kk")
    assert (kk.status().work.following, kk.status().next) == (None, "kk sync")
    kk.sync()
    kk.task.create("Rest")
    assert kk.status().work.following == {"rules": 1, "documents": 0, "files": 2, "commits": 1}
    assert kk.status().next == "kk task next"
    kk.remember("It does nothing.", cite=["a.py:a"])
    repo.write({"a.py": "def a():\n    return 1\n"})
    assert (kk.status().work.stale, kk.status().next) == (1, "kk stale")
