"""The verdict on a sentence, from the files alone."""

import pytest
from office_files import pdf

from knowledge_kernel.protocol.project import Project
from knowledge_kernel.sources.citations.checking import check, sentences
from knowledge_kernel.sources.citations.library import Library, Readings
from knowledge_kernel.workspace.checkout import Checkout

PAGES = (
    [
        "Journal of Orchards 345",
        "We counted 1,240 trees in 9 villages.",
        "Frost hit 36.8% of them.",
    ],
    [
        "346 Journal of Orchards",
        "At 9 sites, the median wait for fruit was 14 years.",
        "Growers agreed that late frost is now the main limit on the harvest.",
        "The crop sold for $2,460,000 in 2019. Few of the growers expect the",
    ],
    [
        "Journal of Orchards 347",
        "climate to improve within their lifetime.",
        "Losses were -3.5 tonnes.",
    ],
)
FILES = {
    "harvest.csv": "Orchard,Trees,Tonnes,Share\nNorth,410,52.5,0.334\nEast,295,31,0.197\n",
    "refs.bib": "@article{pears, file = {:/elsewhere/papers/a.pdf:PDF}}\n@book{lost, title={Lost}}",
    "web.bib": "@misc{web, url = {https://example.org/another/a.pdf}}",
    "notes.md": "# Notes\n\n## Setup\n\nUse Python 3.9.\n\n## Age\n\nA tree lives 80 years.",
    "scan.pdf": "%PDF-1.4 and no more",
}


@pytest.fixture
def cite(root):
    (root / "papers").mkdir()
    pdf(root / "papers/a.pdf", *PAGES)
    for name, text in FILES.items():
        (root / name).write_text(text)

    def citations(text, name="report.md"):
        (root / name).write_text(text)
        checkout = Checkout(root)
        closed = "closed.csv".__eq__
        library = Library(Project(root), checkout.tree(), checkout.read_now, Readings(), closed)
        found = sentences(library, [name])
        return [each.citation for sentence in found for each in check(sentence, library.source)]

    return citations


def verdicts(citations):
    return [citation.verdict for citation in citations]


@pytest.mark.parametrize(
    "form",
    [
        "It takes {} years to get fruit ([paper](papers/a.pdf#page=2)).",
        "It takes {} years to get fruit. ([Paper](papers/a.pdf), p. 2) That is long.",
        "It takes [{} years][a] to get fruit.\n\n[a]: papers/a.pdf#page=2",
        "Page 2 of [the paper](<./papers/a.pdf>) gives a wait of {} years.",
        "It takes {} years to get fruit.[^a] Too long.\n\n[^a]: Smith (2020), papers/a.pdf, p. 2.",
        "It takes {} years to get fruit.^[See @pears, p. 2.]",
        "It takes {} years to get fruit [see @pears, pp. 2-3].",
        "It takes {} years to get fruit [@pears, p. 346].",
        "@pears [p. 2] says that it takes {} years to get fruit.",
        "It takes {} years to get fruit [[a.pdf#page=2]].",
        "- It takes **{} years** to get fruit (`papers/a.pdf`, p. 2).",
        "| Wait for fruit | Source |\n|-|-|\n| {} years | [@pears] |",
        r"It takes {}~years to get fruit~\cite[p.~2]{{pears}}. % And 5 more \cite{{pears}}",
        r"\Citet[see][2]{{pears}} found a wait of ${}$ years.",
        r"It takes {} years to get fruit.\footnote{{\href{{run:papers/a.pdf}}{{Smith}}, p.~2}}",
    ],
)
def test_each_way_to_cite_leads_to_the_page(cite, form):
    name = "report.tex" if "\\" in form else "report.md"
    [true], [false] = cite(form.format(14), name), cite(form.format(9), name)
    assert (true.verdict, true.place) == ("supported", "papers/a.pdf#page=2")
    assert false.verdict == "not_found"
    assert false.passage.endswith("the median wait for fruit was 14 years.")


@pytest.mark.parametrize(
    ("sentence", "page", "verdict"),
    [
        *((f"They counted {n} trees", 1, "supported") for n in ("1240", "1 240", "1.240", "1,200")),
        *((f"They counted {n} trees", 1, "not_found") for n in ("1,420", "1,300", "1,000", "124")),
        ("They counted more than 1,000 trees in nine villages", 1, "supported"),
        ("They counted more than 1,300 trees", 1, "not_found"),
        ("They counted 1,240 trees in six villages", 1, "not_found"),
        ("They counted 1,240 trees", 2, "not_found"),
        ("They counted 1,240 trees", 9, "not_found"),
        *((f"Frost hit {n}", 1, "supported") for n in ("37 %", "36,8 per cent", "about 40%")),
        *((f"Frost hit {n}", 1, "not_found") for n in ("36%", "40%", "36.9%")),
        ("The crop sold for $2.5 million in 2019", 2, "supported"),
        ("The crop sold for $2.5 billion", 2, "not_found"),
        ("The crop sold for $2.5m in 2017", 2, "not_found"),
        ("The crop sold for €2.5 million", 2, "not_found"),
        ("They counted 1.24 × 10³ trees", 1, "supported"),
        ("They counted 1.24 × 10⁶ trees", 1, "not_found"),
        ("They counted 1.240.000 trees in 9 villages", 1, "not_found"),
        ("They counted trees in 9 million villages", 1, "not_found"),
        ("In Kent 99.5 tonnes came from 1,240 trees", 1, "not_found"),
        ('The wait "was 1,4 years"', 2, "not_found"),
        ('They said that "frost hit 36,8% of them"', 1, "supported"),
        ("The median wait for fruit was 14 months", 2, "not_found"),
        ("Losses were −3.5 tonnes", 3, "supported"),
        ('They say that "losses were −3.5 tonnes"', 3, "supported"),
        ('They say that "losses were 3.5 tonnes"', 3, "not_found"),
        ('They say that "frost hit -36.8% of them"', 1, "not_found"),
        ("Frost is “now the MAIN limit on the harvest”", 2, "supported"),
        ('Growers said that "late frost is … the main limit [on] the harvest."', 2, "supported"),
        ('Few "growers expect the climate to improve"', 2, "supported"),
        ('Frost is "now the only limit on the harvest"', 2, "not_found"),
        ('Frost is "now the main limit on the harvest"', 1, "not_found"),
        ('It is "ate frost"', 2, "not_found"),
        ("The wait for fruit was 11 years on average", 2, "not_found"),
        ("They counted many (1,420 trees)", 1, "not_found"),
        ("So frost spared 63% of them", 1, "not_checkable"),
        ("Frost worries the growers", 2, "not_checkable"),
        ("Table 4 of Smith et al. (2021) is about COVID-19", 2, "not_checkable"),
        ("We visited 60 farms with the same method", 1, "not_checkable"),
        ("That is 138 trees per village", 1, "not_checkable"),
    ],
)
def test_a_figure_or_a_quotation_must_be_at_the_cited_page(cite, sentence, page, verdict):
    assert verdicts(cite(f"{sentence} [@pears, p. {page}].")) == [verdict]


@pytest.mark.parametrize(
    ("sentence", "fragment", "verdict"),
    [
        ("North gave 52.5 tonnes", "#row=2", "supported"),
        ("North gave 33% of the crop", "", "supported"),
        ("North gave 52.5 tonnes", "#row=3", "not_found"),
        ("North gave 31 tonnes", "", "not_found"),
        ("North gave 410 tonnes", "", "not_found"),
        ("North gave 52.5 million tonnes", "", "not_checkable"),
        ("North has a lead of 115 trees on East", "", "not_checkable"),
        ("The orchards have 705 trees", "", "not_checkable"),
    ],
)
def test_a_figure_must_be_in_its_row_and_column(cite, sentence, fragment, verdict):
    assert verdicts(cite(f"{sentence} ([data](harvest.csv{fragment})).")) == [verdict]


@pytest.mark.parametrize(
    ("table", "sentence", "verdict"),
    [
        *(
            (f"| Item | Cost {unit} |\n|-|-|\n| Fences | 12 |", f"Fences cost 12 {scale}", verdict)
            for unit in ("in millions", "(USD million)", "£m", "(M)")
            for scale, verdict in (("million", "supported"), ("billion", "not_found"))
        ),
        ("| Item | £'000 |\n|-|-|\n| Fences | 12 |", "Fences cost £12,000", "supported"),
        ("| Site | Profit |\n|-|-|\n| East | (3.5) |", "East's profit was -3.5", "supported"),
        ("| Site | Profit |\n|-|-|\n| East | 3.5 |", "East's profit was -3.5", "not_found"),
        ("| Site | 2020 | 2021 |\n|-|-|-|\n| East | 41 | 52 |", "East had 52 in 2021", "supported"),
        ("| Site | 2020 | 2021 |\n|-|-|-|\n| East | 41 | 52 |", "East had 41 in 2021", "not_found"),
        (
            "| n | n | Trees | Age |\n|-|-|-|-|\n| 1 | 2 | 30 | 40 |",
            "It has 40 trees",
            "not_checkable",
        ),
        ("| n | n | Trees | Age |\n|-|-|-|-|\n| 1 | 2 | 30 | 40 |", "It has 30 trees", "supported"),
    ],
)
def test_a_cell_is_read_with_its_header(cite, root, table, sentence, verdict):
    (root / "papers/table.md").write_text(table)
    assert verdicts(cite(f"{sentence} ([data](papers/table.md#L3)).")) == [verdict]


def test_a_figure_in_the_brackets_of_a_citation_is_checked(cite):
    text = "They counted 1,240 trees (in {} villages [@pears])."
    assert [*verdicts(cite(text.format(9))), *verdicts(cite(text.format(77)))] == [
        "supported",
        "not_found",
    ]


def test_a_latex_command_keeps_two_numbers_apart(cite):
    for between in (r"\pm", r"\textendash{}", r"\le"):
        [citation] = cite(rf"They counted $12{between}40$ trees \cite{{pears}}.", "report.tex")
        assert citation.verdict == "not_found"


def test_a_figure_on_another_page_is_pointed_to(cite):
    [citation] = cite("\n\nSome words.\nThey counted 1,240 trees [@pears, p. 3].")
    assert citation.line == 4
    assert citation.reason == (
        "“1,240 trees” is not in papers/a.pdf, page 3. It is at papers/a.pdf#page=1."
    )


def test_each_reference_answers_for_the_figures_before_it(cite):
    text = "There were {} trees [@pears], and North had {} trees ([data](harvest.csv))."
    assert verdicts(cite(text.format("1,240", 410))) == ["supported", "supported"]
    assert verdicts(cite(text.format(410, "1,240"))) == ["not_found", "not_found"]
    assert verdicts(cite("There were 777 trees [@pears; @lost].")) == ["not_checkable"] * 2


@pytest.mark.parametrize(
    "form",
    [
        "> Late frost is now the {} limit on the harvest. [@pears]",
        "> Late frost is now\n> the {} limit on the harvest.\n>\n> — [Smith](papers/a.pdf)",
        "As the growers put it [@pears]:\n\n> Late frost is now the {} limit on the harvest.",
        "\\begin{{quote}}\nLate frost is now the {} limit. \\cite{{pears}}\n\\end{{quote}}",
        "They call it ``the {} limit on the harvest'' \\parencite{{pears}}.",
    ],
)
def test_a_block_quotation_is_checked(cite, form):
    name = "report.tex" if "\\" in form else "report.md"
    assert verdicts(cite(form.format("main"), name)) == ["supported"]
    assert verdicts(cite(form.format("only"), name)) == ["not_found"]


@pytest.mark.parametrize(
    "reference",
    [
        "[@lost]",
        "[@unknown]",
        "[@web]",
        "[a](gone.pdf)",
        "[a](scan.pdf)",
        "[a](closed.csv)",
        "[a](../out.csv)",
    ],
)
def test_a_source_that_cannot_be_read_supports_nothing(cite, root, reference):
    for file in (root / "closed.csv", root.parent / "out.csv"):
        file.write_text("What,Count\ntrees,1240\n")
    assert verdicts(cite(f"There were 1,240 trees {reference}.")) == ["not_checkable"]


def test_a_source_that_git_ignores_is_read(cite, root):
    (root / ".gitignore").write_text("*.pdf\n")
    assert verdicts(cite("There were 1,240 trees [@pears].")) == ["supported"]


def test_a_plain_link_is_faulted_only_where_its_page_says_otherwise(cite):
    for text in (
        "It needs Python 3.11, as [the notes](notes.md) say.",
        "Since v2.1.0, see [setup](notes.md#setup) and [this](https://example.org/3).",
        "```\nIt takes 9 years [@pears].\n```\n<!-- 9 years [@pears] -->",
        "Thanks, @pears2, for 3 fixes.",
    ):
        assert cite(text) == []
    assert verdicts(cite('Press "Run all now" and wait 5 minutes ([notes](notes.md)).')) == [
        "not_checkable"
    ]
    assert verdicts(cite("A tree lives for 60 years ([notes](notes.md)).")) == ["not_found"]
    assert verdicts(cite("A tree lives for 80 years ([notes](notes.md#age)).")) == ["supported"]
    assert verdicts(cite("A tree lives for 80 years ([notes](notes.md#setup)).")) == ["not_found"]
