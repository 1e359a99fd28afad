"""Office files, tables, bibliographies and LaTeX, and a project without the extra for them."""

import shutil
import zipfile

import office_files as make
import pytest

from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.operations import Host
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.sources.formats import readers
from knowledge_kernel.workspace import limits

ROWS = [["Harvest"], [None], ["Site", "Tonnes", "Code"], ["Köln", 52.5, "007"], ["East", 31, "=A1"]]
RECALLED = [
    ("row=1", "Harvest"),
    ("row=4", "Site: Köln | Tonnes: 52.5 | Code: 007"),
    ("row=5", "Site: East | Tonnes: 31 | Code: =A1"),
]


def found(graph):
    return sorted((m.ref, m.heading, m.text) for m in graph.find(Memory, status="active"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "Harvest\n\nSite,Tonnes,Code\nKöln,52.5,007\nEast,31,=A1\n".encode("utf-8-sig")),
        ("t.csv", "Harvest;;\r;;\rSite;Tonnes;Code\rKöln;52,5;007\rEast;31;'=A1".encode("cp1252")),
        ("t.csv", 'sep=|\nHarvest\n\nSite|Tonnes|Code\n"Köln"| 52.5|007\nEast|31|=A1'.encode()),
        ("t.tsv", "Harvest\n\nSite\tTonnes\tCode\nKöln\t52.5\t007\nEast\t31\t=A1".encode("utf-16")),
        ("t.xlsx", make.xlsx),
        ("t.ods", make.ods),
    ],
    ids=["commas", "semicolons", "declared", "tabs", "excel", "opendocument"],
)
def test_a_table_reads_the_same_however_it_was_saved(kk, root, graph, name, content):
    is_text = isinstance(content, bytes)
    (root / name).write_bytes(content) if is_text else content(root / name, ROWS)
    assert kk.import_(name).problems == []
    start = f"{name}#" if is_text else f"{name}#sheet=Field%20data&"
    assert [(ref.removeprefix(start), text) for ref, _, text in found(graph)] == RECALLED


def test_a_single_column_keeps_its_decimal_commas(kk, root, graph):
    (root / "t.csv").write_bytes(b"Tonnes\r\n52,5\r\n31\r\n-0,25\r\n")
    kk.import_("t.csv")
    assert graph.texts() == ["Tonnes: -0.25", "Tonnes: 31", "Tonnes: 52.5"]


def test_a_workbook_gives_its_percentages_as_it_shows_them(kk, root, graph):
    make.xlsx(root / "t.xlsx", [["Share", "Rate"], [0.37, 0.37], [0.502, 0.2]], percent_column=0)
    kk.import_("t.xlsx")
    assert graph.texts() == ["Share: 37% | Rate: 0.37", "Share: 50.2% | Rate: 0.2"]


def test_a_plain_number_is_no_percentage_because_another_column_shows_it_as_one(kk, root, graph):
    make.xlsx(root / "t.xlsx", [["Rate", "Share"], [0.5, 0.5], [0.5, 0.125]], percent_column=1)
    kk.import_("t.xlsx")
    assert graph.texts() == ["Rate: 0.5 | Share: 12.5%", "Rate: 0.5 | Share: 50%"]


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ("52,5;1,240", "A: 52.5 | B: 1.240"),
        ("52,5;33.4%", "A: 52.5 | B: 33.4%"),
        ('"52,5","1,240"', "A: 52.5 | B: 1,240"),
    ],
)
def test_each_column_shows_its_own_decimal_sign(kk, graph, save, row, text):
    kk.import_(save("t.csv", "A;B" if ";" in row else "A,B", row))
    assert graph.texts() == [text]


def test_a_second_table_in_a_sheet_has_its_own_header(kk, graph, save):
    kk.import_(save("t.csv", "Site,Trees", "North,410", "", "Month,Rain", "May,31", "", "June,8"))
    assert graph.texts() == [
        "Month: June | Rain: 8",
        "Month: May | Rain: 31",
        "Site: North | Trees: 410",
    ]


def test_every_passage_has_a_place_and_recall_shows_it(kk, root, graph, save):
    make.docx(root / "a.docx", "Frost", "It hit 37% of the blossom_count (in May).")
    make.odt(root / "b.odt", "Soil", "It is chalk.")
    make.pptx_file(root / "c.pptx", ("", ""), ("Yield", "Pears doubled."))
    make.odp(root / "d.odp", ("", ""), ("Prices", "Cider is dear."))
    save("e.bib", '@book{k, Author = {M{\\"u}ller}, title = {On {Pears}}, year = 2020}')
    save("f.tex", "\\usepackage{x}", "\\begin{document}", "\\section{Aims}", "We plant. % Or not.")
    save("~$a.docx", "a lock")
    assert kk.sync().problems == []
    assert found(graph) == [
        ("a.docx", "Frost", "It hit 37% of the blossom_count (in May)."),
        ("b.odt", "1. Soil", "It is chalk."),
        ("c.pptx#slide=2", "c > Yield", "Pears doubled."),
        ("d.odp#slide=2", "d > Prices", "Cider is dear."),
        ("e.bib:1", "@k", "Müller. 2020. On Pears"),
        ("f.tex:4", "Aims", "We plant."),
    ]
    assert "c.pptx#slide=2; c > Yield" in kk.recall("pears doubled", prompt=True).text


def test_a_bad_file_gets_a_problem_and_the_rest_goes_on(kk, root, graph, save, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "FOLLOWED_ROWS", 2)
    for name in ("cut.docx", "cut.odp", "cut.pptx", "cut.xlsx"):
        save(name, "PK and no more")
    make.pdf(root / "locked.pdf", ["Secret."], password="word")
    make.pdf(root / "open.pdf", ["Anybody may read it."], password="")
    (root / "locked.xlsx").write_bytes("EncryptedPackage".encode("utf-16-le"))
    with zipfile.ZipFile(root / "huge.docx", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("word/document.xml", " " * 2 * limits.MIB)
    save("long.csv", "a,b", "x,1", "y,2", "z,3")
    assert {problem.file: problem.code for problem in kk.sync().problems} == {
        **dict.fromkeys(("cut.docx", "cut.odp", "cut.pptx", "cut.xlsx"), "unreadable_file"),
        **dict.fromkeys(("locked.pdf", "locked.xlsx"), "encrypted_file"),
        "huge.docx": "file_too_large",
        "long.csv": "table_too_large",
    }
    assert graph.texts() == ["Anybody may read it."]
    kk.import_("long.csv")
    assert kk.recall("z").results[0].ref == "long.csv#row=4"


def test_memories_imported_from_a_table_keep_their_refs_when_it_is_followed(kk, save):
    kk.import_(save("m.csv", "text,ref", "Deploys go out on Tuesdays.,note-1"))
    kk.sync()
    assert "note-1" in [hit.ref for hit in kk.recall("deploys", limit=5).results]


@pytest.mark.parametrize("has_listing", [True, False])
def test_without_the_extra_a_file_is_named_and_nothing_is_dropped(
    kk, host, root, save, client_of, monkeypatch, has_listing
):
    def refs(client):
        return sorted(hit.ref for hit in client.recall("pears", limit=9).results)

    make.pdf(root / "followed.pdf", ["Pears ripen late."])
    kk.sync()
    make.pdf(root / "imported.pdf", ["Pears keep well."])
    kk.import_("imported.pdf")
    host.close()
    if not has_listing:
        shutil.rmtree(host.project.store / "documents")
    make.pdf(root / "followed.pdf", ["Pears ripen late."], ["Pears are sweet."])
    save("t.csv", "Fruit,Tonnes", "Pears,3")

    again = Host(Project(root))
    with monkeypatch.context() as patch:
        patch.setattr(readers, "find_spec", lambda name: None)
        problems = (kk := client_of(again)).sync().problems
        assert [(p.file, p.code) for p in problems] == [
            ("followed.pdf", "missing_extra"),
            ("imported.pdf", "missing_extra"),
        ]
        assert "[documents]" in problems[0].hint
        assert refs(kk) == ["followed.pdf#page=1", "imported.pdf#page=1", "t.csv#row=2"]
    assert kk.sync().problems == []
    assert "followed.pdf#page=2" in refs(kk)
    again.close()
