import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge_kernel.workspace.patterns import (
    _readings,
    as_patterns,
    gitignore_spec,
    matches,
    reaches,
    valid_pattern,
)


@pytest.mark.parametrize(
    ("pattern", "covered", "left"),
    [
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/id/page.tsx"),
        ("app/[[...slug]]/", "app/[[...slug]]/a.ts", "app/slug/a.ts"),
        ("app/[user-id]/*.[jt]s", "app/[user-id]/a.ts", "app/[user-id]/a.cs"),
        ("[Bb]in/", "src/bin/a", "src/tin/a"),
        ("*.{ts,tsx}", "src/a.tsx", "src/a.t"),
        ("{{name}}/{a,b}.txt", "{{name}}/{a,b}.txt", "name/a.txt"),
        ("#notes.md", "#notes.md", "notes.md"),
        ("./ledger//./2024/", "ledger/2024/a.csv", "old/ledger/2024/a.csv"),
        ("Café/", "CAFE\u0301/a", "cafe/a"),
    ],
)
def test_a_pattern_covers_what_it_spells_out_or_stands_for(pattern, covered, left):
    patterns = (valid_pattern(pattern),)
    assert (matches(patterns, covered), matches(patterns, left)) == (True, False)


def test_an_exception_is_read_as_a_pattern_is():
    patterns = ("app/", "!app/[id]/*.{css,md}")
    assert [matches(patterns, f"app/[id]/a.{end}") for end in ("ts", "md")] == [True, False]


def test_a_path_as_a_pattern_means_only_itself():
    patterns = as_patterns(["[id]/{a,b} ?.py"])
    paths = ["[id]/{a,b} ?.py", "i/{a,b} ?.py", "[id]/a ?.py", "x/[id]/{a,b} ?.py"]
    assert [path for path in paths if matches(patterns, path)] == paths[:1]


def test_a_pattern_reaches_into_the_folders_that_it_names():
    patterns = ("{data,var}/raw/*.csv",)
    assert [reaches(patterns, folder) for folder in ("data/", "var/raw/", "src/")] == [1, 1, 0]


@pytest.mark.parametrize(
    "pattern", ["", " ", "!", "../a", "!../a", "{a,..}/b", "a\\", "a{1..9999}"]
)
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match=r"pattern|inside"):
        valid_pattern(pattern)


@settings(deadline=None)
@given(st.lists(st.text("ab/*?![]\\ .-", min_size=1), max_size=3), st.text("ab/ .*[", min_size=1))
def test_passing_over_unlikely_lines_changes_no_answer(patterns, path):
    every_line = gitignore_spec(line for pattern in patterns for line in _readings(pattern))
    assert matches(tuple(patterns), path) == every_line.match_file(path)
