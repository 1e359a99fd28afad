import json
import os
import subprocess

import pytest

from knowledge_kernel import connect
from knowledge_kernel.operations import registry
from knowledge_kernel.operations.base import Write
from knowledge_kernel.server.http.roles import LOCAL_ARGUMENTS, OPERATIONS


def refusal(response):
    error = response.json()["error"]
    assert error["message"] and error["hint"]
    return response.status_code, error["code"]


def test_a_token_reaches_its_own_scope_and_the_shared_one(served, refused):
    ann, bob = served.issue(), served.issue()
    with served.client(ann, actor="códex") as kk, served.client(bob) as other:
        id = kk.remember("The walrus budget is nine euros.").id
        kk.ontology.claim.set("walrus", "budget/limit", "nine euros")
        served.local("shared").remember("Every walrus has a budget.")
        assert id in [hit.id for hit in kk.recall("walrus budget").results]
        assert [hit.text for hit in other.recall("walrus budget").results] == [
            "Every walrus has a budget."
        ]
        assert kk.knowledge.entity("walrus").claims[0].actor == f"{ann.name}:códex"
        refused("not_found", other.forget, id)
        refused("entity_not_found", other.knowledge.entity, "walrus")
    refused("token_scope", served.client(bob, agent=ann.scope).recall, "walrus")


def test_no_operation_shows_what_another_scope_knows(served):
    """Tasks are the project's, so they are the likeliest way across."""
    issued, secret = served.issue(), "zanzibar"
    with served.local("private") as kk:
        memory = kk.remember(f"The vault is in {secret}.").id
        kk.note.add(f"Went to {secret}.")
        claim = kk.ontology.claim.set("vault", "place/city", secret, evidence=[memory]).id
        kk.ontology.claim.set("vault", "rules/visit", f"Avoid {secret}.", kind="constraint")
        proposal = kk.ontology.claim.set("vault", "place/port", secret, propose=True).id
        task = kk.task.create("Move the vault", about=["vault"]).id
        assert secret in kk.task.start(task).text
        kk.ontology.claim.set("vault", "place/city", f"Old {secret}")
        served.request("/api/task/complete", issued, json={"id": task, "summary": "Moved."})
    fill = {"entity": "vault", "query": "vault", "prompt": "vault", "command": "visit vault"}
    fill |= {"summary": "Moved.", "task": task, "run": task}
    answered = set()
    for name in [*sorted(OPERATIONS["reader"]), "task context", "task complete", "forget"]:
        fields = registry.operations()[name].model_fields
        for id in (task, memory, claim, proposal) if "id" in fields else (None,):
            given = {n: v for n, v in {**fill, "id": id}.items() if n in fields}
            given = {n: v for n, v in given.items() if fields[n].annotation is not bool}
            response = served.request(f"/api/{name.replace(' ', '/')}", issued, json=given)
            assert secret not in response.text, name
            answered |= {name} if response.status_code == 200 else set()
    assert {"recall", "boot", "task show", "run show", "task context"} <= answered


def test_a_missing_wrong_revoked_or_expired_token_is_refused(served):
    issued, brief = served.issue(), served.issue(days=1e-9)
    assert served.request("/api/knowledge/stats", issued).status_code == 200
    served.local().token.revoke(issued.name)
    wrong = {"Authorization": "Bearer kkt_wrong"}
    for path in ("/api/knowledge/stats", "/api/openapi.json", "/mcp"):
        assert refusal(served.request(path)) == (401, "token_missing")
        assert refusal(served.request(path, headers=wrong)) == (401, "token_invalid")
        assert refusal(served.request(path, issued)) == (401, "token_revoked")
        assert refusal(served.request(path, brief)) == (401, "token_expired")
    assert issued.token not in (served.root / ".kk/store/tokens.json").read_text()


def test_issuing_a_token_is_the_operators_act(served, refused):
    refused("operator_required", connect(served.root).token.create, "mine")
    refused("token_exists", served.local().token.create, served.issue().name)


def test_no_token_gets_cypher_files_commands_or_an_operators_act(served, refused):
    with served.client(served.issue()) as kk:
        refused("not_served", kk.cypher, "MATCH (m:Memory) RETURN m.text")
        refused("not_served", kk.import_, "notes")
        refused("not_served", kk.token.create, "another")
        refused("needs_local_files", kk.ontology.apply, "edits.jsonl")
        refused("needs_local_files", kk.task.create, "A task", checks=["true"])
        refused("needs_local_files", kk.task.create, "A task", expects=[".env contains A"])
        rule = {"entity": "api", "slot": "a/b", "value": "v", "kind": "constraint", "check": "true"}
        refused("needs_local_files", kk.ontology.claim.set, **rule)
        refused("needs_local_files", kk.ontology.apply, edits=[{"op": "claim set", **rule}])
        refused("operator_required", kk.forget, kk.remember("Erase me.").id, erase=True)
    refused("token_role", served.client(served.issue("reader")).remember, "A reader writes.")


def test_the_roles_hold_only_operations_that_are_fit_for_them():
    for name in OPERATIONS["writer"]:
        kind = registry.operations()[name]
        assert not kind.local_only and not kind.operator_only, name
        for field, info in kind.model_fields.items():
            takes_command = "command" in (info.description or "").lower()
            assert field in LOCAL_ARGUMENTS or not takes_command, (name, field)
    assert not [
        name for name in OPERATIONS["reader"] if issubclass(registry.operations()[name], Write)
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"headers": {"Origin": "https://elsewhere.example"}}, (403, "foreign_origin")),
        ({"headers": {"Origin": "http://127.0.0.1:1"}}, (403, "foreign_origin")),
        ({"headers": {"Origin": "null"}}, (403, "foreign_origin")),
        ({"headers": {"Host": "elsewhere.example"}}, (421, "foreign_host")),
        ({"json": {"text": "x" * 300_000}}, (413, "too_large")),
        ({"content": iter([b" " * 100_000] * 3)}, (413, "too_large")),
        ({"content": b'{"text": '}, (400, "invalid_json")),
        ({"content": b"\xff\xfe\xfd"}, (400, "invalid_json")),
        ({"content": b"[" * 100_000}, (400, "invalid_json")),
        ({"json": ["text"]}, (422, "invalid_arguments")),
        ({"json": {"text": "a", "extra": 1}}, (422, "invalid_arguments")),
        ({"method": "GET"}, (405, "method_not_allowed")),
    ],
)
def test_a_bad_request_gets_a_clear_refusal(served, options, expected):
    assert refusal(served.request("/api/remember", served.issue(), **options)) == expected


def test_stored_text_stays_text(served):
    issued, text = served.issue(), "<script>alert(1)</script>\nSet-Cookie: a=b zebra"
    served.request("/api/remember", issued, json={"text": text}, headers={"Origin": served.url})
    response = served.request("/api/recall", issued, json={"query": "zebra"})
    assert response.json()["results"][0]["text"] == text
    assert response.headers["content-type"] == "application/json"
    assert response.headers["x-content-type-options"] == "nosniff"
    assert "set-cookie" not in response.headers


def test_a_write_sent_twice_under_one_key_is_applied_once(served):
    issued, body = served.issue(), {"text": "Yes.", "session": "talk"}
    ids = [
        served.request("/api/remember", issued, json=body, headers={"Idempotency-Key": key}).json()
        for key in "aab"
    ]
    assert ids[0] == ids[1] != ids[2]
    other = served.request(
        "/api/remember", issued, json={"text": "No."}, headers={"Idempotency-Key": "a"}
    )
    assert other.json()["error"]["code"] == "request_id_reused"


@pytest.mark.slow
def test_the_rate_limit_holds_for_each_token(served):
    busy, calm = served.issue(), served.issue()
    with served.serving("--rate", "1") as url:
        *_, refused = (served.request("/api/task/list", busy, url=url) for _ in range(3))
        assert refusal(refused) == (429, "rate_limited")
        assert 0 < int(refused.headers["retry-after"]) <= 60
        assert served.request("/api/task/list", calm, url=url).status_code == 200


def test_the_command_line_follows_kk_url_from_a_folder_with_no_project(served, tmp_path):
    env = {**os.environ, "KK_URL": served.url, "KK_TOKEN": served.issue().token}

    def kk(*args):
        command = [served.kk, *args, "--json"]
        return json.loads(subprocess.run(command, cwd=tmp_path, env=env, stdout=-1).stdout)

    task = kk("task", "create", "Write the release notes", "--type", "general")["id"]
    run = kk("task", "start", task)["run"]
    assert kk("state", "set", run, "draft", '{"pages": 1}')["version"] == 1
    handoff = kk("handoff", "create", "Half done.", "--next", "Go on.", "--task", task)["id"]
    assert handoff in [each["id"] for each in served.local().handoff.list().handoffs]
    assert "without KK_URL" in kk("import", ".")["error"]["hint"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_bad_address_or_a_stopped_server_is_explained(served, refused):
    refused("invalid_url", connect, url="127.0.0.1:7411")
    issued = served.issue()
    with served.serving() as url:
        kk = connect(url=url, token=issued.token)
        assert kk.knowledge.stats().memories >= 0
    refused("server_unreachable", kk.knowledge.stats)
