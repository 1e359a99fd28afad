"""HTML, PDF and notebooks."""

import json

import pytest
from office_files import pdf

from knowledge_kernel.ontology.records import Memory

PAGE = """<!doctype html><title>Runbook</title><style>p { color: red }</style>
<nav><a href="/">Home</a></nav><script>track()</script>
<main><h2>Café<a class="headerlink">¶</a></h2><p>Set <a href="x">max_size</a> &lt; 5&nbsp;€.
<h2>Ports</h2><table><tr><th>Name<th>Port<tr><td>api<td>80</table></main>"""


def found(graph):
    return sorted((m.ref, m.heading, m.text) for m in graph.find(Memory))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_page_gives_its_content_under_its_headings(kk, root, graph, encoding):
    (root / "a.html").write_bytes(PAGE.encode(encoding))
    kk.import_("a.html")
    assert found(graph) == [
        ("a.html", "Runbook > Café", "Set max_size < 5 €."),
        ("a.html", "Runbook > Ports", "| Name | Port |\n| --- | --- |\n| api | 80 |"),
    ]


def test_a_notebook_gives_its_markdown_and_code_cells(kk, graph, save):
    output = {"output_type": "stream", "name": "stdout", "text": "noise"}
    cells = [
        {"cell_type": "markdown", "source": ["# Churn\n", "It rose."], "metadata": {}},
        {"cell_type": "markdown", "source": "## Fit", "metadata": {}},
        {"cell_type": "code", "source": "# no heading\nfit()", "outputs": [output], "metadata": {}},
    ]
    save("n/a.ipynb", json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1))
    assert kk.import_("n").formats == {"notebook": 1}
    assert found(graph) == [
        ("n/a.ipynb#cell=1", "Churn", "It rose."),
        ("n/a.ipynb#cell=3", "Churn > Fit", "```\n# no heading\nfit()\n```"),
    ]


def test_a_pdf_gives_its_text_with_its_pages(kk, root, graph):
    pdf(root / "terms.pdf", ["Invoices are pay-", "able in 30 days."], [], ["Refunds take a week."])
    kk.import_("terms.pdf")
    assert found(graph) == [
        ("terms.pdf#page=1", "terms", "Invoices are payable in 30 days."),
        ("terms.pdf#page=3", "terms", "Refunds take a week."),
    ]


def test_what_cannot_be_read_is_reported_and_templates_are_passed_over(kk, root, graph, save):
    save("d/cut.ipynb", '{"cells": [')
    save("d/other.ipynb", "[1]")
    save("d/cut.pdf", "%PDF-1.4 and no more")
    save("d/templates/base.html", "<p>{{ body }}</p>")
    pdf(root / "d/scan.pdf", [])
    problems = kk.import_("d").problems
    assert [problem.code for problem in problems] == ["unreadable_file"] * 4
    assert found(graph) == []
