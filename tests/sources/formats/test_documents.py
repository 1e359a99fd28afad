"""Markdown, other prose, and the passages cut from them."""

import pytest

from knowledge_kernel.sources.formats.markdown import parse_markdown
from knowledge_kernel.sources.formats.passages import WINDOW, estimate_tokens, passages
from knowledge_kernel.sources.formats.prose import parse_prose


def cut(document):
    return [(p.headings, p.line, p.text) for p in passages(document)]


def markdown(text):
    return parse_markdown(text, name="note.md")


def test_markdown_keeps_lines_and_headings_and_drops_comments():
    document = markdown(
        "---\nOwned By: Platform\n---\n# Ledger\n<!-- an\nexample -->\nIt adds rows.\n\n"
        "## Restore\n```sh\n# not a heading <!-- kept -->\n```\n"
    )
    assert (document.title, document.front_matter) == ("Ledger", {"owned_by": "Platform"})
    assert cut(document) == [
        (("Ledger",), 7, "It adds rows."),
        (("Ledger", "Restore"), 10, "```sh\n# not a heading <!-- kept -->\n```"),
    ]


def test_a_changelog_is_not_titled_by_its_newest_version():
    assert markdown("# v2\nFaster.\n\n# v1\nFirst.\n").title is None
    assert parse_prose("v2.0\n====\n\nFaster.\n\nv1.0\n====\n\nFirst.\n").title is None


def test_checkboxes_and_nested_items_are_told_apart():
    [section] = markdown("## To Do\n- [x] ship\n  - [ ] tell\n- plain\n").under("to do")
    done, plain = section.blocks
    assert (done.text, done.checked, plain.checked) == ("ship", True, None)
    assert [(child.text, child.checked) for child in done.children] == [("tell", False)]


def test_broken_front_matter_is_reported_and_the_note_is_still_read():
    document = markdown("---\nowner: ops\ntitle: Plan: B\n---\nBody.\n")
    assert [(problem.code, problem.line) for problem in document.problems] == [("invalid_yaml", 3)]
    assert "line 3" not in document.problems[0].message
    assert (document.title, cut(document)) == ("Plan: B", [((), 5, "Body.")])


def test_prose_between_two_rules_is_not_front_matter():
    assert cut(markdown("---\nJust words.\n\n---\n")) == [((), 2, "Just words.")]


@pytest.mark.parametrize(
    "text",
    [
        "=====\nGuide\n=====\n\n.. _use:\n\nUse\n---\n\nSee :ref:`the rest <rest>`.\n",
        "Guide\n=====\n\n[[use]]\nUse\n---\nSee <<rest,the rest>>.\n",
        "= Guide\n\n== Use\n\nSee link:rest.html[the rest].\n",
        "# Guide\n\n## Use\n\nSee the rest.\n",
    ],
)
def test_each_kind_of_prose_gives_the_same_outline(text):
    [passage] = passages(parse_prose(text))
    assert (passage.headings, passage.text) == (("Guide", "Use"), "See the rest.")
    assert text.split("\n")[passage.line - 1].startswith("See")


def test_an_option_heads_its_description_and_a_listing_is_not_a_heading():
    text = "OPTIONS\n-------\n-q::\n\tSay less:\n+\n------\n$ ls -q\n------\n\nThat is all.\n"
    assert cut(parse_prose(text)) == [
        (("OPTIONS", "-q"), 3, "-q::\n    Say less:\n\n$ ls -q"),
        (("OPTIONS",), 10, "That is all."),
    ]


def test_a_long_paragraph_is_cut_between_sentences_with_true_lines():
    lines = [f"Sentence number {n} says very little." for n in range(200)]
    pieces = list(passages(markdown("\n".join(lines))))
    assert all(estimate_tokens(piece.text) <= WINDOW for piece in pieces)
    assert [piece.text for piece in pieces] == [
        "\n".join(lines[piece.line - 1 : piece.end_line]) for piece in pieces
    ]
    assert "\n".join(piece.text for piece in pieces) == "\n".join(lines)


def test_every_piece_of_a_long_table_has_the_header():
    rows = "".join(f"| host{n} | {n} |\n" for n in range(200))
    pieces = list(passages(markdown(f"| Host | Port |\n| --- | --- |\n{rows}")))
    tables = [markdown(piece.text).sections[0].blocks[0] for piece in pieces]
    assert len(tables) > 1
    assert [row.cells["port"] for table in tables for row in table.rows] == [*map(str, range(200))]


def test_a_defined_term_heads_every_paragraph_of_its_description():
    text = "Fields\n======\n\n``Depends``\n    Needed.\n\n    Always.\n\n``Suggests``\n    Nice.\n"
    found = passages(parse_prose(text, asciidoc=False))
    assert [(p.headings[-1], p.line, p.end_line) for p in found] == [
        ("Depends", 4, 7),
        ("Suggests", 9, 10),
    ]


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (":pep:`302`", "PEP 302"),
        (":RFC:`2616#section-3`", "RFC 2616#section-3"),
        (":issue:`12`, :pr:`13`, :cve:`2024-1`", "issue #12, PR #13, CVE-2024-1"),
        (":pep:`the import hooks <302>`", "the import hooks"),
        (":py:meth:`~flask.Flask.run`", "flask.Flask.run"),
        (":code:`Vec <u8>` and :math:`a < b`", "Vec <u8> and a < b"),
    ],
)
def test_a_role_of_restructured_text_reads_as_it_is_shown(markup, shown):
    [section] = parse_prose(f"See {markup} now.", asciidoc=False).sections
    assert section.blocks[0].text == f"See {shown} now."
