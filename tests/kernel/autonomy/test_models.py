import pytest
from scripted_model import Raw

RIGHT = ["lantern", 7533, "return items[-1]", "4", "Cache.", "test"]


def profile(kk, model, name, answers):
    model.say(*({"answer": answer} for answer in answers))
    return kk.llm.profile(name).model


def test_without_a_model_that_answers_nothing_is_begun(kk, model, bug, refused):
    assert "kk llm add" in refused("model_unavailable", bug.run, kk).hint
    model.connect(kk)
    assert "scripted" in refused("model_unavailable", bug.run, kk, model="other").hint
    model.server.__exit__()
    assert model.url in refused("model_unavailable", bug.run, kk).message
    assert not kk.llm.status().models[0].ready and kk.task.list(all=True).tasks == []


@pytest.mark.slow
def test_a_providers_models_are_listed_and_checked(kk, model):
    model.server.models = ["b:latest", "a:1b"]
    assert kk.llm.models("ollama", url=model.url.removesuffix("/v1")).models == ["a:1b", "b:latest"]
    for name in ("b", "c"):
        kk.llm.add("ollama", name, url=model.url)
    assert [(m.name, m.ready) for m in kk.llm.status().models] == [("b", True), ("c", False)]


def test_a_remote_model_or_a_key_needs_the_operator(kk, operator, model, refused):
    refused("operator_required", kk.llm.add, "codex", "default")
    refused("operator_required", kk.llm.add, "ollama", "big:120b-cloud", url=model.url)
    refused("operator_required", kk.llm.models, "compatible", url=model.url, key_env="HOME")
    refused("operator_required", model.connect, kk, key_env="HOME")
    model.connect(operator, remote=True)
    refused("operator_required", model.connect, kk)


def test_a_key_goes_to_its_own_server_and_is_never_stored(
    operator, model, root, monkeypatch, refused
):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    model.connect(operator)
    operator.llm.status()
    assert "meant-for-openai" not in model.server.authorization

    (root.parent / "key").write_text("open-sesame\r\n", encoding="utf-16")
    model.connect(operator, key_file=str(root.parent / "key"))
    model.say(Raw(401, '{"error": {"message": "Bad key open-sesame"}}'))
    assert "Bad key [key]" in refused("model_unavailable", operator.llm.profile, "scripted").message
    assert model.server.authorization == "Bearer open-sesame"
    assert not any(b"open-sesame" in f.read_bytes() for f in root.rglob("journal*") if f.is_file())


@pytest.mark.slow
def test_neither_a_redirect_nor_a_proxy_is_followed(kk, model, other, monkeypatch, refused):
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    model.connect(kk)
    model.say(Raw(307, headers={"Location": f"{other.url}/chat/completions"}))
    assert "307" in refused("model_unavailable", kk.llm.profile, "scripted").message
    assert other.requests == []


def test_routing_goes_by_profile_permission_thinking_and_budget(operator, model, root):
    model.connect(operator, "small")
    model.connect(operator, "large", remote=True, thinks=True, input_price=10, output_price=40)
    assert operator.llm.route("extraction").model == "small"
    assert operator.llm.route("root_cause").model == "large"
    assert operator.llm.route("root_cause", offline=True).model == "small"
    assert operator.llm.route("root_cause", max_cost=0.01).model == "small"
    assert operator.llm.route("root_cause", max_tokens=3000).model == "small"

    assert profile(operator, model, "small", [*RIGHT[:2], *"abcd"]).lacks == ["code", "reasoning"]
    (root / ".kk" / "policy.yaml").write_text("capabilities: {network: deny}")
    operator.policy.apply()
    routed = operator.llm.route("root_cause")
    assert routed.model is None
    assert [candidate.reasons for candidate in routed.candidates] == [
        ["it failed the code probes"],
        ["it is remote, and the policy denies the network layer"],
    ]


@pytest.mark.slow
def test_calls_are_priced_and_carry_the_thinking_policy(operator, model):
    model.connect(operator, thinks=True, input_price=2, output_price=10)
    assert profile(operator, model, "scripted", RIGHT).capabilities == ["json", "code", "reasoning"]
    call, sent = operator.llm.calls().calls[0], model.requests[0]
    assert call.cost == pytest.approx((call.input_tokens * 2 + call.output_tokens * 10) / 1e6)
    assert not call.estimated and call.seconds > 0
    assert (sent["reasoning_effort"], sent["max_tokens"]) == ("low", 512)
    assert sent["response_format"]["json_schema"]["schema"]["required"] == ["answer"]
    assert operator.audit.run("model-use").rows[0][:4] == ["scripted", "profile", "ok", 6]


def found(quote, kind, entity, key, value):
    return {"quote": quote, "kind": kind, "entity": entity, "key": key, "value": value}


def test_extraction_keeps_only_what_it_can_quote(kk, model, root):
    said = "Billing listens on port 8443. Billing calls Ledger. Never deploy Billing on Fridays."
    (root / "note.md").write_text(f"# Billing\n\n{said}\n")
    kk.call("import", path="note.md")
    model.connect(kk)
    findings = [
        found("listens on  port 8443", "fact", "Billing", "Port", 8443),
        found("Billing calls Ledger.", "link", "Billing", "depends on", "Ledger"),
        found("Billing calls Ledger.", "entity", "Ledger", "type", "system"),
        found("Never deploy Billing on Fridays.", "rule", "Billing", "fridays", "Not on Fridays"),
        found("Billing is written in Go.", "fact", "Billing", "language", "Go"),
        found("Billing calls Ledger.", "fact", "Billing", "owner", "Mallory"),
    ]
    model.say({"findings": findings})

    result = kk.call("ontology extract", model="auto")

    assert (result.proposed, result.dropped) == (4, 2) and said in model.prompt()
    assert [finding.kind for finding in result.findings] == [
        "attribute",
        "link",
        "entity",
        "constraint",
    ]
    assert all(p.quote in said for p in kk.ontology.proposal.list().proposals)


@pytest.mark.slow
def test_an_unusable_answer_is_not_passed_off_as_nothing_found(kk, model, root):
    (root / "note.md").write_text("# Billing\n\nBilling listens on port 8443.\n")
    kk.call("import", path="note.md")
    model.connect(kk)
    model.say("Sorry.", "Sorry.")
    result = kk.call("ontology extract", model="scripted")
    assert (result.proposed, result.unread) == (0, 1) and result.notices
