import pytest

from knowledge_kernel.codegraph.line_history import line_history
from knowledge_kernel.codegraph.owners import code_owners
from knowledge_kernel.workspace.checkout import Checkout

RETRY = """def send_with_retry(message, transport):
    attempts = {attempts}
    for attempt in range(attempts):
        reply = transport.deliver(message, timeout = 30, mode = 'strict')
        if reply.accepted:
            return reply
    raise DeliveryFailed(message)
"""
OTHER = "".join(
    f"def helper_{n}(value):\n    return value * {n} + offset_{n}\n\n\n" for n in range(9)
)
CALL = "transport.deliver(message, timeout = 30, mode = 'strict')"
FORMATTED = 'transport.deliver(\n            message,\n            timeout=30,\n mode="strict",\n)'


@pytest.fixture
def mail(repository, tmp_path):
    mail = repository(tmp_path / "mail").init()
    mail.commit({"mail.py": OTHER + RETRY.format(attempts=3), "util.py": "import os\n"}, "Write")
    return mail.commit({"mail.py": OTHER + RETRY.format(attempts=5)}, "Try five times")


def history(repository, path, text, lines=1):
    content = (repository.root / path).read_text()
    first = content[: content.index(text)].count("\n") + 1
    git, head = Checkout(repository.root).git, repository.git("rev-parse", "HEAD")
    return line_history(git, head, path, range(first, first + lines))


def subjects(*where):
    return [commit.message for commit in history(*where).commits]


def test_a_line_has_the_commits_that_changed_it_and_not_those_of_its_neighbours(mail):
    mail.commit({"mail.py": "import time\n" + OTHER + RETRY.format(attempts=5)}, "Import")
    assert subjects(mail, "mail.py", "attempts = 5") == ["Try five times", "Write"]
    assert subjects(mail, "mail.py", "for attempt") == ["Write"]


def test_reformatting_is_passed_over_even_when_the_commit_changes_the_next_line(mail):
    text = RETRY.format(attempts=5).replace(CALL, FORMATTED).replace(".accepted", ".is_accepted")
    mail.commit({"mail.py": OTHER + text}, "Format")
    assert subjects(mail, "mail.py", "timeout=30") == ["Write"]
    assert subjects(mail, "mail.py", "is_accepted") == ["Format", "Write"]


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("mail.py", lambda retry: {"mail.py": retry + OTHER}),
        ("util.py", lambda retry: {"mail.py": OTHER, "util.py": "import os\n" + retry}),
        ("new/é.py", lambda retry: {"mail.py": OTHER, "new/é.py": retry.replace(CALL, FORMATTED)}),
        ("post.py", lambda retry: {"mail.py": None, "post.py": OTHER + retry}),
    ],
)
def test_moved_lines_keep_their_history(mail, path, files, committed):
    mail.write(files(RETRY.format(attempts=5))).git("add", "-A")
    if committed:
        mail.commit(message="Move")
    assert subjects(mail, path, "attempts = 5") == ["Try five times", "Write"]
    assert subjects(mail, path, "def send", 7) == ["Try five times", "Write"]


def test_a_copy_is_new_code(mail):
    retry = RETRY.format(attempts=5)
    mail.commit({"mail.py": "import os\n" + OTHER + retry, "util.py": retry}, "Copy")
    assert subjects(mail, "util.py", "attempts = 5") == ["Copy"]


def test_removing_a_line_shapes_its_function(mail):
    text = RETRY.format(attempts=5).replace("    raise DeliveryFailed(message)\n", "")
    mail.commit({"mail.py": OTHER + text}, "Give up quietly")
    assert subjects(mail, "mail.py", "def send", 6)[0] == "Give up quietly"


def test_a_merge_leaves_the_credit_to_the_branch(mail):
    mail.git("checkout", "-qb", "side")
    mail.commit({"mail.py": OTHER + RETRY.format(attempts=7)}, "Try seven times")
    mail.git("checkout", "-q", "main")
    mail.commit({"mail.py": "import time\n" + OTHER + RETRY.format(attempts=5)}, "Import")
    mail.git("merge", "-q", "side", "-m", "Merge")
    assert subjects(mail, "mail.py", "attempts =") == ["Try seven times", "Try five times", "Write"]


def test_commits_that_the_repository_lists_as_reformatting_are_left_out(mail):
    mail.commit({".git-blame-ignore-revs": f"# Tidy\n{mail.git('rev-parse', 'HEAD')}\n"})
    mail.git("config", "blame.ignoreRevsFile", "missing")
    assert subjects(mail, "mail.py", "attempts = 5") == ["Write"]


def test_edits_on_disk_shift_lines_and_are_reported(mail):
    mail.write({"mail.py": "import time\n" + OTHER + RETRY.format(attempts=9), "new.py": "a = 1\n"})
    assert not history(mail, "mail.py", "for attempt").uncommitted
    assert history(mail, "mail.py", "attempts = 9").uncommitted
    assert subjects(mail, "mail.py", "attempts = 9") == ["Try five times", "Write"]
    assert (
        history(mail, "mail.py", "import time") == history(mail, "new.py", "a") == ([], True, True)
    )


def test_the_edge_of_a_shallow_clone_is_not_taken_for_the_author(mail, repository, tmp_path):
    mail.git("clone", "-q", "--depth=1", f"file://{mail.root}", tmp_path / "shallow")
    assert history(repository(tmp_path / "shallow"), "mail.py", "for attempt") == ([], False, False)


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("a.txt", ["@all"]),
        ("src/a.js", ["@web", "ana@example.com"]),
        ("docs/a.txt", ["@writers"]),
        ("docs/deep/a.txt", ["@all"]),
        ("app/[id]/a b.txt", ["@pages"]),
        ("free/a.js", []),
        ("db/a.sql", ["@all", "@data"]),
    ],
)
def test_the_last_matching_line_of_codeowners_names_the_owners(tmp_path, path, owners):
    (tmp_path / ".github").mkdir()
    lines = ["\ufeff* @all", "*.js @web ana@example.com # Both", "docs/* @writers", "/free/"]
    lines += [r"app/[id]/a\ b.txt @pages", "[Data] @data", "*.sql"]
    (tmp_path / ".github/CODEOWNERS").write_text("\r\n".join(lines))
    assert [owner.name for owner in code_owners(Checkout(tmp_path), path)] == owners
