from knowledge_kernel.ontology.records import Claim
from knowledge_kernel.store.view import View

HEADER = "Entity;Aspect;Key;Value;Kind;Confidence;Valid from"
PORT, RULE = ("Api", "net/general/port"), ("Api", "rules/general/logs")


def test_claims_come_with_their_line_and_dated_ones_make_a_history(kk, graph, save):
    rows = ["Api;net;port;81;;80 %;31.03.2024", "Api;net;port;80;;0,5;01.01.2024"]
    rows += ["Api;rules;logs;Never log.;Constraint;;", "Api;net;host;;;;", "Api;a;b;c;;2;"]
    reply = kk.import_(save("facts.csv", "Our facts", HEADER, *rows))
    assert [(p.line, p.code) for p in reply.problems] == [
        (6, "missing_field"),
        (7, "invalid_field"),
    ]
    assert graph.claims() == {PORT: "81", RULE: "Never log."}
    stated = "MATCH (c:Claim)-[s:STATED_IN]->(:Source) RETURN s.line, c.confidence, c.kind"
    assert graph.query(stated) == [
        (3, 0.8, "attribute"),
        (4, 0.5, "attribute"),
        (5, 1, "constraint"),
    ]
    assert kk.import_("facts.csv").imported == 0


def test_an_import_replaces_a_fact_but_never_a_constraint(kk, graph, save):
    kk.import_(save("f.csv", HEADER, "Api;net;port;80", "Api;rules;logs;Never log.;constraint"))
    reply = kk.import_(save("f.csv", HEADER, "Api;net;port;81", "Api;rules;logs;Log it all."))
    assert [problem.code for problem in reply.problems] == ["constraint_kept"]
    assert graph.claims() == {PORT: "81", RULE: "Never log."}
    reply = kk.import_(save("f.csv", HEADER))
    assert graph.claims() == {RULE: "Never log."}
    assert "kk ontology claim archive" in reply.notices[0]


def test_a_file_cannot_withdraw_what_a_person_stated(kk, graph, save):
    kk.ontology.claim.set("Api", "net/port", "80")
    assert kk.import_(save("f.csv", HEADER, "Api;net;port;80")).skipped == 1
    kk.import_(save("f.csv", HEADER))
    assert graph.claims() == {PORT: "80"}


def test_two_values_for_one_slot_are_not_settled_silently(kk, graph, save):
    reply = kk.import_(save("f.csv", HEADER, "Api;net;port;80", "API;Net;Port;81"))
    assert [(p.line, p.code) for p in reply.problems] == [(3, "conflicting_rows")]
    assert [claim.value for claim in graph.find(Claim)] == ["80"]


def test_links_keep_a_foreign_type_and_follow_their_file(kk, graph, save):
    kk.import_(save("l.tsv", "FROM\tTYPE\tTO", "Api\tDepends On\tDb", "Api\tfronts\tWeb"))
    assert graph.links() == {("Api", "depends_on", "Db"), ("Api", "fronts", "Web")}
    assert kk.import_(save("l.tsv", "FROM\tTYPE\tTO", "Api\tfronts\tWeb")).retired == 1
    assert graph.links() == {("Api", "fronts", "Web")}


def test_a_batch_of_claims_is_looked_up_at_once(kk, save, monkeypatch):
    looked_up, row = [], View.row
    monkeypatch.setattr(View, "row", lambda view, node: looked_up.append(node) or row(view, node))
    reply = kk.import_(save("f.csv", HEADER, *(f"host{n};net;port;{n}" for n in range(60))))
    assert reply.imported == 60
    assert len(looked_up) < 30
