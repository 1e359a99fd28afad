import pytest


@pytest.fixture
def lines(kk, repo, cart):
    """What is said of each line of a file that was written while the old code stood."""

    def lines(path, text):
        repo.commit({path: text, "scripts/test.sh": "tox\n", "tools/lint.sh": "ruff check\n"})
        changes = {"scripts/test.sh": None, "tools/lint.sh": None, "bin/lint.sh": "ruff check\n"}
        changes |= {"tox.ini": None, "shop/cart.py": cart.replace("compute_tax", "tax_on")}
        repo.commit(changes, "Tidy up")
        return {entry.line: entry.reason for entry in kk.stale().stale if entry.source == path}

    return lines


@pytest.mark.parametrize("path", ["AGENTS.md", "docs/guide.md"])
def test_a_line_that_names_what_was_removed_is_stale(lines, path):
    found = lines(
        path,
        "Run scripts/test.sh first.\nThen `tools/lint.sh`.\nUse `compute_tax()`.\n"
        "Keep `shop/cart.py` and `add_item` short.\nNothing ever had `src/new.py` or `get_tax`.\n"
        "`compute_tax` was removed.\n",
    )
    assert {line: reason.partition(" by commit")[0] for line, reason in found.items()} == {
        1: "scripts/test.sh was removed",
        2: "tools/lint.sh was renamed to bin/lint.sh",
        3: "compute_tax in shop/cart.py was removed",
    }
    assert all('"Tidy up"' in reason for reason in found.values())


@pytest.mark.parametrize(
    "path",
    ["CHANGELOG.md", "docs/news.rst", "docs/release-notes/1.0.md", "v2/use.md", "9.blog/hi.md"],
)
def test_a_change_log_speaks_of_the_past(lines, path):
    assert lines(path, "Added scripts/test.sh and `compute_tax`.\n") == {}


def test_a_bare_name_in_a_manual_may_be_the_readers_own_file(lines):
    assert lines("docs/guide.md", "Put this in `tox.ini`, and helpers in `scripts/`.\n") == {}


def test_in_an_instruction_file_it_is_ours(lines):
    assert list(lines("AGENTS.md", "Edit `tox.ini`.\n\nPut helpers in `scripts/`.\n")) == [1, 3]


def test_a_section_named_changelog_speaks_of_the_past(lines):
    text = "# Changelog\n## One\nAdded scripts/test.sh.\n# Use\nRun scripts/test.sh.\n"
    assert list(lines("README.md", text)) == [5]


def test_a_removal_that_is_not_committed_counts(kk, repo, cart, refused):
    repo.commit({"AGENTS.md": "- Edit tox.ini.\n- Use `compute_tax`.\n"})
    repo.write({"tox.ini": None, "shop/cart.py": cart.replace("compute_tax", "tax_on")})
    found = kk.stale().stale
    assert [entry.text for entry in found] == ["- Edit tox.ini.", "- Use `compute_tax`."]
    assert all("not committed" in entry.reason for entry in found)
    refused("line_in_file", kk.confirm, found[0].id)


def test_a_file_that_git_now_ignores_is_not_gone(lines, repo):
    repo.write({".gitignore": "tox.ini\n"})
    assert lines("AGENTS.md", "Write your own tox.ini.\n") == {}


def test_a_name_that_only_a_sample_or_a_field_had_is_anybodys(kk, repo):
    code = {"examples/app.py": "def get_user(): ...\n", "a.py": "class Limits:\n    max_age = 1\n"}
    repo.commit(code | {"README.md": "Call `get_user`.\nPass `max_age`.\nSet `Limits.max_age`.\n"})
    repo.commit({"examples/app.py": "", "a.py": "class Limits: ...\n"})
    assert [entry.line for entry in kk.stale().stale] == [3]
