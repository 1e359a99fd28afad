import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from knowledge_kernel.kernel.tasks.state.schemas import check_schema, violations


def test_violations_name_the_place_and_know_the_shared_types():
    schema = {"type": "array", "items": {"$ref": "urn:kk:Finding"}}
    check_schema(schema)
    assert violations(schema, [{"severity": "HIGH", "file": "a.py", "line": 3}]) == []
    found = violations(schema, [{"severity": "URGENT"}])
    assert [fault.partition(": ")[0] for fault in found] == ["$[0].severity", "$[0]"]


def test_a_remote_reference_is_refused_and_never_fetched(refused):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/schema.json"
        for schema in ({"$ref": url}, {"properties": {"a": {"anyOf": [{"$ref": url}]}}}):
            refused("unresolvable_ref", check_schema, schema)
            refused("invalid_schema", violations, schema, {"a": 1})
        check_schema({"$schema": url, "$id": url, "$defs": {"a": {}}, "$ref": "#/$defs/a"})
        server.shutdown()
    assert asked == []


@pytest.mark.parametrize("schema", [{"type": "text"}, {"pattern": "("}, {"$schema": 3}])
def test_a_malformed_schema_is_refused(schema, refused):
    refused("invalid_schema", check_schema, schema)


def test_a_schema_that_only_refers_to_itself_is_an_error_not_a_crash(refused):
    refused("invalid_schema", violations, {"$ref": "#"}, 1)


def test_an_older_draft_is_honoured():
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]}
    check_schema(schema)
    assert violations(schema, ["a", 1]) == []
    assert violations(schema, [1])


def test_a_careless_pattern_does_not_backtrack_and_lookahead_still_works():
    assert violations({"pattern": "^(a+)+$"}, "a" * 200 + "!")
    assert violations({"pattern": "b+"}, "abc") == []
    assert violations({"pattern": "^(?!tmp)"}, "tmp/x")
    assert violations({"pattern": "^(?!tmp)"}, "src/x") == []


def test_a_huge_value_gives_a_short_explanation():
    (fault,) = violations({"type": "integer"}, "x" * 100_000)
    assert len(fault) < 400
    assert fault.endswith("is not of type 'integer'")


@pytest.mark.parametrize(
    ("items", "unique"),
    [
        ([1, True, "1", [1], {"a": 1}, None, 0, False], True),
        ([1, 1.0], False),
        ([{"a": [1], "b": 2}, {"b": 2, "a": [1]}], False),
        ([{"n": n} for n in range(10_000)], True),
    ],
)
def test_unique_items_are_equal_as_json_has_it(items, unique):
    assert (violations({"uniqueItems": True}, items) == []) is unique


def test_a_match_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr("knowledge_kernel.kernel.tasks.state.schemas._SECONDS", 0.5)
    [fault] = violations({"pattern": "^(?=a)(a+)+$"}, "a" * 60 + "!")
    assert "took more than" in fault


def test_a_large_value_is_judged_as_a_small_one_is(refused):
    large = ["x" * 100_000, 1]
    assert violations({"items": {"type": "string"}}, large) == ["$[1]: 1 is not of type 'string'"]
    refused("invalid_schema", violations, {"$ref": "#"}, large)
