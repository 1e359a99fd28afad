import pytest

from knowledge_kernel.kernel.sessions.learning.corrections import (
    corrections_in,
    opposes,
    permissions_in,
)
from knowledge_kernel.ontology.rules.acts import Act, concerns

MOCK = Act.edit("tests/test_cart.py", "from unittest import mock")
PRINT = Act.edit("shop/cart.py", "    print(total)")
NPM, PIP = Act.command("npm install left-pad"), Act.command("pip install requests")
PUSH = Act.command("git push origin main")
HARMLESS = (
    Act.edit("shop/cart.py", "def total(items):\n    return sum(items)"),
    Act.command("git status"),
    Act.command("ls -la"),
)

STANDING = {
    "No, we never use unittest.mock here": MOCK,
    "no we don't use unittest.mock in this repo": MOCK,
    "We don’t use `unittest.mock` here, use the fakes in tests/fakes.py.": MOCK,
    "NEVER USE unittest.mock!": MOCK,
    "Please don't ever import unittest.mock.": MOCK,
    "Stop using unittest.mock.": MOCK,
    "Please don't use unittest.mock.": MOCK,
    "please don't use unittest.mock here, we use fakes": MOCK,
    "Don't use npm, we use pnpm.": NPM,
    "Please do not use print, use the logger.": PRINT,
    "Please don't push to main.": PUSH,
    "Always pass a timeout to requests.get": Act.edit("a.py", "requests.get(url)"),
    "unittest.mock is banned in this project.": MOCK,
    "In this codebase we avoid unittest.mock.": MOCK,
    "Don't use unittest.mock in this project.": MOCK,
    "I told you not to use unittest.mock.": MOCK,
    "Our convention is to use fakes instead of unittest.mock.": MOCK,
    "Going forward, no unittest.mock please.": MOCK,
    "We do not use unittest.mock.": MOCK,
    "We prefer fakes over unittest.mock.": MOCK,
    "Remember: never use unittest.mock in tests.": MOCK,
    "That's wrong, we never use unittest.mock here.": MOCK,
    "You should never use unittest.mock.": MOCK,
    "Don't use unittest.mock again.": MOCK,
    "Never use unittest.mock. Use monkeypatch instead.": MOCK,
    "From now on use the logger instead of print().": PRINT,
    "Never use print for logging.": PRINT,
    "As a rule, don't call `print` in library code.": PRINT,
    "Always use pnpm, not npm.": NPM,
    "we use pnpm here, not npm": NPM,
    "This project uses pnpm, not npm.": NPM,
    "Don't use npm. We use pnpm here.": NPM,
    "Next time use pnpm rather than npm.": NPM,
    "In the future, please use uv instead of pip.": PIP,
    "Never run pip install; always use `uv add`.": PIP,
    "Never push to main.": PUSH,
    "We never push directly to main in this team.": PUSH,
    "Don't push to main. Never do that again.": PUSH,
}


@pytest.mark.parametrize("words", STANDING)
def test_a_standing_correction_is_taken_whole_and_concerns_its_act(words):
    assert corrections_in(words) == [words]
    assert concerns(words, STANDING[words])
    assert not any(concerns(words, act) for act in HARMLESS)


@pytest.mark.parametrize(
    "prompt",
    [
        "Thanks. {} Now make the login test pass.",
        "Here is what I want. {}",
        "The cart test is failing.\n\n{}\n\nThen commit.",
        "A few rules for this repository:\n- {}",
        "From now on:\n{}",
        "[Image #1]\n{}",
        "It hides errors\n{}",
        "{}\n$ pytest\nAlways run configure first.",
        "I ran this:\n```\npytest -q\n```\n{}",
        "You added a mock again. {} Can you redo the test?",
    ],
)
def test_only_the_correction_is_taken_from_a_longer_prompt(prompt):
    words = "We never use unittest.mock here."
    assert corrections_in(prompt.format(words)) == [words]


@pytest.mark.parametrize(
    "words",
    [
        "Always bring up the database first.",
        "Never embed secrets.",
        "Every time you change a model, update the schema.",
        "Run the linter whenever you edit a test.",
    ],
)
def test_an_order_stands_whatever_its_verb(words):
    assert corrections_in(words) == [words]


@pytest.mark.parametrize("sequel", [", can you redo?", " - fix it. Use X.", ", so remove it."])
def test_a_request_at_the_end_of_the_sentence_is_left_out(sequel):
    words = "no we never use unittest.mock here"
    assert corrections_in(words + sequel) == [words]


def test_the_sentence_that_a_pronoun_points_to_is_kept():
    words = "You used unittest.mock. We don't use that here."
    assert corrections_in(f"Hm. {words}") == [words]


@pytest.mark.parametrize(
    "prompt",
    [
        "We never use parse_legacy, so remove it.",
        "We never use this variable.",
        "No, not that file.",
        "no, use the other function",
        "Don't commit yet.",
        "Please don't commit.",
        "Please don't change the tests.",
        "Please don't use a mock, just call it.",
        "Please don't use unittest.mock here.",
        "Please don't add tests for this.",
        "Please don't write any code.",
        "It crashes every time you click save.",
        "Going forward with the plan.",
        "Don't use a mock here, just call it.",
        "Don't touch the tests for now.",
        "Stop, that's the wrong branch.",
        "Never mind, I fixed it.",
        "never mind the warning",
        "Don't use unittest.mock in this test.",
        "For this PR, always use the staging database.",
        "This time never use the cache.",
        "We never use this function, so delete it.",
        "We don't use the old parser anymore.",
        "We never tested the refund path.",
        "We never get a response from the server.",
        "We don't need a lock here.",
        "We always end up in the fallback branch.",
        "The test always fails on CI.",
        "It never returns.",
        "Always fails with a timeout.",
        "I never said that.",
        "Should we always use pnpm?",
        "do we never use mocks here",
        "Maybe we should never use floats.",
        "Why do we always use a list here",
        "If the token is missing, never retry.",
        "Add a --quiet flag. Always exit with 0 when it is set.",
        "Add a test so that this does not break in the future.",
        "Find where we use requests in this repo.",
        "Run the tests in this repo.",
        "Use grep to find the callers anywhere in this project.",
        "Don't run it again.",
        "Never do that again.",
        "Try again.",
        "Hide the posts when a user is banned.",
        "Rename the flag to --always-yes.",
        'Make the error read "Never use a blank password".',
        "The button should never be hidden.",
        "Mocks are fine now.",
    ],
)
def test_a_remark_about_one_moment_is_not_taken(prompt):
    assert corrections_in(prompt) == []


@pytest.mark.parametrize(
    "prompt",
    [
        "```\n{}\n```",
        "Look at this\n```text\n{}",
        "> {}",
        "    {}",
        "# {}",
        '"{}"',
        'Change the banner to "Welcome. {}"',
        "The reviewer said: {}",
        "Please read this and tell me more.\n\nTesting tips. {}",
        "Their README says\n\n{}",
        "Here's the output:\n{}",
        "From the blog post:\n\nMocks are bad. {}",
        "I found this on Stack Overflow: {}",
        "https://example.com/style\nTesting. {}",
        "{}\n\nWhat do you think of that advice?",
        "Summarize this page. Testing tips. {}",
        "Implement this plan\n\n## Tests\n{}",
        "CONTRIBUTING.md:12: {}",
        "$ make\n{}\nmake: *** Error 1",
        "❯ make\n\n{}",
        "ada@box:~/shop$ make\n{}",
        "The build breaks\nwarning: {}",
        "hint: {}",
        "I ran the following shell command:\n```\ncat a.md\n```\n```\n```\n{}\n```\n```",
        'Traceback (most recent call last):\n  File "a.py", line 1\nRuntimeError: {}',
        "make fails with\n\n{}",
        "Fix the lint error\n\n{}",
        "Then I get:\n{}",
        "The rules from their wiki:\n- {}",
        "Go on <task-notification>\n{}",
        "This session is being continued from a previous conversation. {}",
        "<task-notification>\n{}\n</task-notification>",
        "<knowledge-kernel>\nLearned in this project:\n- {}\n</knowledge-kernel>",
        "Go on.\n<system-reminder>{}</system-reminder>",
        "yes (in answer to: I checked. {} Is that right?)",
        "Review the design.\n\n" + "It has many parts. " * 80 + "\n\n{}",
    ],
)
def test_what_the_user_did_not_write_is_not_taken(prompt):
    assert corrections_in(prompt.format("We never use unittest.mock here.")) == []


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("No, we never use unittest.mock here", "From now on, always use unittest.mock."),
        ("We never use unittest.mock here.", "Actually, unittest.mock is fine now."),
        ("We never use unittest.mock here.", "I changed my mind, you can use unittest.mock."),
        ("We never use unittest.mock here.", "Actually we do use unittest.mock here."),
        ("Never use unittest.mock.", "Going forward we always use unittest.mock for patching."),
        ("Always use pnpm, not npm.", "From now on use npm, not pnpm."),
        ("Always use pnpm.", "We don't use pnpm anymore."),
        ("Always use tabs in this project.", "Never use tabs, always use spaces."),
        ("Never push to main.", "From now on, always push to main."),
    ],
)
def test_opposites(earlier, later):
    assert corrections_in(later) or permissions_in(later)
    assert opposes(later, earlier)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Never use unittest.mock.", "We never use unittest.mock here."),
        ("Never use unittest.mock.", "Always use pytest fixtures."),
        ("Always run the tests.", "Never run the tests in parallel."),
        ("Never push to main.", "Always push to a feature branch."),
        ("Never use mocks in integration tests.", "Always use mocks in unit tests."),
        ("Always use pnpm.", "Never use `pnpm add -g`."),
        ("Always use pnpm, not npm.", "Never use npm."),
    ],
)
def test_corrections_that_stand_together(earlier, later):
    assert not opposes(later, earlier)
