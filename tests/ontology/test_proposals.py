def current(kk):
    return [claim.value for claim in kk.knowledge.claims().claims]


def test_a_proposal_changes_nothing_until_it_is_applied(kk, client, refused):
    memory = kk.remember("We moved to Frankfurt.")
    filed = kk.ontology.claim.set("api", "deploy/region", "eu", propose=True, evidence=[memory.id])
    sibling = kk.ontology.claim.set("api", "deploy/day", "Tuesday", propose=True)
    assert (filed.status, current(kk), kk.knowledge.entities().total) == ("proposed", [], 0)
    shown = kk.ontology.proposal.show(filed.id)
    assert [piece.text for piece in shown.evidence] == ["We moved to Frankfurt."]
    assert shown.changes == filed.changes

    [applied, _] = (
        client(actor="reviewer").ontology.proposal.apply([filed.id, sibling.id]).proposals
    )
    assert (applied.status, applied.decided_by, current(kk)) == (
        "applied",
        "reviewer",
        ["Tuesday", "eu"],
    )
    assert kk.knowledge.why(applied.outcome).claims[0].evidence[0].id == memory.id
    refused("invalid_state", kk.ontology.proposal.apply, [filed.id])
    refused("invalid_state", kk.ontology.proposal.reject, [filed.id])


def test_a_proposal_whose_target_changed_fails_with_the_conflict(kk, refused):
    on_empty = kk.ontology.claim.set("api", "deploy/region", "ap", propose=True)
    kk.ontology.claim.set("api", "deploy/region", "eu")
    on_first = kk.ontology.claim.set("api", "deploy/region", "us", propose=True)
    kk.ontology.claim.set("api", "deploy/region", "sa")
    for filed in (on_empty, on_first):
        assert kk.ontology.proposal.show(filed.id).conflict
        assert (
            "region: sa"
            in refused("proposal_conflict", kk.ontology.proposal.apply, [filed.id]).message
        )
    assert (current(kk), kk.ontology.proposal.list(status="failed").total) == (["sa"], 2)


def test_a_proposal_does_not_get_round_the_operator(kk, operator, refused):
    rule = kk.ontology.claim.set("db", "rules/x", "Keep off", kind="constraint", paths=["db/**"])
    filed = kk.ontology.claim.archive(rule.id, propose=True)
    refused("operator_required", kk.ontology.proposal.apply, all=True)
    assert operator.ontology.proposal.apply([filed.id]).proposals[0].status == "applied"


STREAM = (
    '\ufeff{"op": "claim set", "entity": "api", "slot": "limits/rps", "value": 100}\r\n\r\n'
    '{"op": "entity rename", "entity": "api", "name": "gateway"}\r\n'
    '{"op": "ontology.claim.set", "entity": "gateway", "slot": "limits/rps", "value": "200"}\r\n'
)


def test_a_stream_sees_its_own_edits_and_is_one_commit(kk, root):
    (root / "edits.jsonl").write_text(STREAM)
    commits = kk.status().commits
    tried = kk.ontology.apply("edits.jsonl", dry_run=True)
    assert kk.status().commits == commits
    applied = kk.ontology.apply("edits.jsonl")
    assert (applied.changes, applied.ids) == (tried.changes, tried.ids)
    assert (current(kk), kk.status().commits) == (["200"], commits + 1)


def test_one_bad_line_stops_the_whole_stream(kk, refused):
    for code, line in [
        ("invalid_stream", '{"op": "claim set", "entity": "x", "slot": "y"}'),
        ("unknown_edit", '{"op": "cypher", "query": "RETURN 1"}'),
        ("entity_not_found", '{"op": "entity pin", "entity": "nobody"}'),
        ("invalid_json", '{"op": "claim'),
    ]:
        assert refused(code, kk.ontology.apply, lines=STREAM + line).details["line"] == 5
    assert current(kk) == []
