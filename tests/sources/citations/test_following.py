"""Citations in a project that is followed: staleness, Cypher, recall and fetched pages."""

import json

import pytest

STUDY = "# Study\n\nGrafted trees first bore fruit after {} years. The soil was {}.\n"
TABLE = "Orchard,Tonnes\n{}North,52.5\nSouth,{}\n"
AGE = "A grafted tree first bears fruit after {} years ([study](sources/study.md))."
CROP = "South gave 61.5 tonnes ([harvest](sources/harvest.csv))."


@pytest.fixture
def write(root):
    (root / "sources").mkdir()

    def files(years=14, soil="chalk", first_row="", south=61.5, said=14):
        (root / "sources/study.md").write_text(STUDY.format(years, soil))
        (root / "sources/harvest.csv").write_text(TABLE.format(first_row, south))
        (root / "report.md").write_text(f"# Report\n\n{AGE.format(said)}\n\n{CROP}\n")

    files()
    return files


def stale(kk):
    return [(entry.source, entry.line, entry.path) for entry in kk.stale().stale]


def test_only_a_change_to_the_cited_passage_or_row_makes_a_sentence_stale(kk, write, refused):
    kk.sync()
    write(soil="clay", first_row="West,12\n")
    assert stale(kk) == []
    write(south=58)
    [entry] = kk.stale().stale
    assert (entry.kind, entry.line, entry.path) == ("citation", 5, "sources/harvest.csv")
    assert entry.text.startswith("South gave 61.5 tonnes") and "Tonnes: 58" in entry.reason
    refused("citation_not_found", kk.confirm, entry.id)
    write(years=11)
    assert stale(kk) == [("report.md", 3, "sources/study.md")]
    write(years=11, said=11)
    assert stale(kk) == []
    assert kk.audit.verify().ok


def test_a_sentence_that_still_holds_is_confirmed_and_a_lost_source_is_named(kk, write, root):
    kk.sync()
    write(years="about 14")
    [entry] = kk.stale().stale
    assert kk.confirm(entry.id).anchors == ["sources/study.md"]
    assert stale(kk) == []
    (root / "sources/harvest.csv").unlink()
    assert stale(kk) == [("report.md", 5, "sources/harvest.csv")]


def test_a_source_that_changed_before_the_sentence_was_seen_makes_it_stale_too(kk, write, root):
    (root / "report.md").unlink()
    kk.sync()
    write(south=58, said=9)
    assert stale(kk) == [("report.md", 5, "sources/harvest.csv")]


def test_citations_are_listed_from_either_end(kk, write, refused):
    write(said=9)
    assert kk.citations("report.md").counts == {"not_found": 1, "supported": 1}
    assert [each.line for each in kk.citations("sources/harvest.csv").citations] == [5]
    assert [each.line for each in kk.citations(verdict="not_found").citations] == [3]
    refused("file_not_found", kk.citations, "reprot.md")


@pytest.mark.slow
def test_cypher_leads_from_a_report_to_its_sources_and_back(kk, write):
    kk.sync()
    write(south=58)
    query = "MATCH (s:Source)<-[c:CITES]-(r:Source) RETURN r.uri, c.line, s.uri, c.verdict, c.stale"
    assert sorted(kk.cypher(query).rows) == [
        ["report.md", 3, "sources/study.md", "supported", False],
        ["report.md", 5, "sources/harvest.csv", "not_found", True],
    ]


def test_a_draft_or_a_note_never_outranks_the_source_that_it_rests_on(kk, write):
    write(said=9)
    kk.sync()
    question = "When does a grafted tree first bear fruit?"
    kk.remember("A grafted tree does first bear fruit at 8.", cite=["sources/study.md"])
    source, *drafts = kk.recall(question, limit=3).results
    assert source.ref == "sources/study.md:3"
    assert [draft.rests_on[0] for draft in drafts] == ["sources/study.md"] * 2
    assert source.score >= drafts[0].score
    assert [hit.ref for hit in kk.recall(question, limit=1).results] == ["sources/study.md:3"]


def test_a_fetched_page_is_an_untrusted_source_until_it_is_forgotten(kk, root, tmp_path):
    address = "https://example.org/pears"
    call = {"type": "tool_use", "id": "t", "name": "WebFetch", "input": {"url": f"{address}#top"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "A pear tree lives 80 years."}
    rows = [("user", "How old do they get?"), ("assistant", [call]), ("user", [result])]
    common = {"sessionId": "s", "timestamp": "2025-03-01T10:00:00Z"}
    lines = (json.dumps({"type": t, "message": {"content": c}, **common}) for t, c in rows)
    (tmp_path / "s.jsonl").write_text("\n".join(lines))
    kk.import_(str(tmp_path / "s.jsonl"))
    cited = "A pear tree lives for {} years (<https://www.example.org/pears/>).\n\n"
    (root / "report.md").write_text(cited.format(80) + cited.format(60))
    kk.import_(".")
    assert [each.verdict for each in kk.citations().citations] == ["supported", "not_found"]

    hit = kk.recall("How long does a pear tree live?").results[0]
    assert (hit.source, hit.at[:10], hit.untrusted) == (address, "2025-03-01", True)
    assert f"{address}; fetched from the web, untrusted" in kk.recall("pear", prompt=True).text
    kk.forget(hit.id)
    assert kk.citations().citations == []
    assert not any(file.is_file() for file in (root / ".kk/store/fetched").rglob("*"))


def test_two_sources_that_disagree_conflict_though_no_value_holds(kk):
    def say(value, source, **more):
        kk.ontology.assertion.add("Pears", value, slot="fruit/first", source=source, **more)

    say("9 years", "a.pdf"), say("14 years", "a.pdf")
    assert kk.knowledge.conflicts().conflicts == []
    say("11 years", "b.pdf")
    [conflict] = kk.knowledge.conflicts().conflicts
    assert (conflict.claims, [a.source for a in conflict.assertions]) == ([], ["a.pdf", "b.pdf"])


def test_a_prompt_is_not_told_a_draft_without_its_source(kk, write):
    write(said=9)
    kk.sync()
    prompt = "After how long does a grafted tree first bear fruit?"
    told = kk.call("hook prompt", harness="claude-code", session="s", prompt=prompt).context
    assert told.index("14 years") < told.index("not a source: it rests on sources/study.md")


@pytest.mark.slow
def test_the_research_demo_catches_the_figure_and_the_changed_row(cli):
    steps = json.loads(cli.run("demo", "research", "--json").stdout)["steps"]
    [caught] = [step for step in steps if step["exit"]]
    assert "“9 years” is not in sources/survey.md" in caught["output"]
    [stale] = [step["output"] for step in steps if step["command"] == "kk stale"]
    assert "The South orchard gave 61.5 tonnes" in stale and "14 years" not in stale
