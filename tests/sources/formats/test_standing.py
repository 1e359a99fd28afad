import pytest

from knowledge_kernel.sources.formats.markdown import parse_markdown
from knowledge_kernel.sources.formats.passages import passages
from knowledge_kernel.sources.formats.prose import parse_prose
from knowledge_kernel.sources.formats.standing import standing


def record(head, front=""):
    text = f"{front}# 1. Use MySQL\n\n{head}\n\n## Decision\n\nWe use MySQL.\n"
    return standing(parse_markdown(text, name="f"))


@pytest.mark.parametrize(
    ("head", "ended"),
    [
        ("## Status\n\nAccepted\n\nSuperseded by [2](0002.md)", "superseded by 2"),
        ("## Status\n\nAccepted\nSuperseded by [2](0002.md)", "superseded by 2"),
        ("## Status\n\nSuperceded by [2. Use Postgres](0002.md)", "superseded by 2"),
        ("## Status\n\n~~Accepted~~ Replaced by ADR-0002", "superseded by 0002"),
        ("## Status: Superseded", "superseded"),
        ("* Status: superseded by [ADR-7](7.md)\n* Deciders: us", "superseded by 7"),
        ("**Status:** ⚠️ Superseded", "superseded"),
        ("Status: Accepted, superseded by [[Use Postgres]]", "superseded"),
        ("Status: Accepted\nSuperseded-By: 2", "superseded by 2"),
        ("| Status | Superseded |\n|-|-|\n| Owner | us |", "superseded"),
        ("> **Note:** This ADR has been superseded by [2](2.md).", "superseded by 2"),
        ("## Status\n\nDeprecated", "deprecated"),
        ("Status: Rejected", "rejected"),
        ("## Status\n\nAccepted\n\nSupersedes [0](0000.md)", None),
        ("## Status\n\nAccepted\n\nAmended by [2](0002.md)", None),
        ("Status: Accepted, partially superseded by 2", None),
        ("Status: Accepted (not superseded)", None),
        ("Status: Accepted\nSuperseded by: n/a", None),
        ("Status: proposed | accepted | superseded by X", None),
        ("## Context\n\nThe old tool was superseded by a new one.", None),
    ],
)
def test_a_record_ends_only_when_its_status_says_so(head, ended):
    assert record(head).ended == ended


@pytest.mark.parametrize("field", ["status: Superseded", "superseded_by: [next.md]"])
def test_the_status_may_be_in_the_front_matter(field):
    assert record("", f"---\n{field}\n---\n").ended == "superseded"


def test_restructured_text_has_fields_too():
    text = "Use MySQL\n=========\n\n:Status: Superseded\n:Date: 2023-02-01\n\nWe use it.\n"
    found = standing(parse_prose(text, asciidoc=False))
    assert (found.ended, str(found.at.date())) == ("superseded", "2023-02-01")


def test_a_note_on_something_deprecated_still_holds():
    note = parse_markdown("---\nstatus: deprecated\n---\n# Old API\nUse the new one.", name="f")
    assert standing(note).ended is None


@pytest.mark.parametrize(
    "head", ["Date: 2023-02-01", "- **Date:** 1 February 2023", "## Date\n\n2023-02-01"]
)
def test_the_date_is_the_records_time_and_no_passage(head):
    found = record(head)
    assert str(found.at.date()) == "2023-02-01"
    assert [passage.text for passage in passages(found.body)] == ["We use MySQL."]


def test_a_date_that_could_be_either_day_stays_text():
    found = record("Date: 01/02/2023")
    assert (found.at, next(passages(found.body)).text) == (None, "Date: 01/02/2023")
