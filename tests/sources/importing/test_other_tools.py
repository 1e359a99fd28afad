import sqlite3
from contextlib import closing

import pytest

from knowledge_kernel.ontology.records import Claim, Entity, Memory

pytestmark = pytest.mark.slow

SIGNET = """
CREATE TABLE memories (id, content, tags, who, created_at, is_deleted, agent_id);
INSERT INTO memories VALUES
    ('m1', 'The port is 81.', '["net"]', 'codex', '2024-03-31 10:00:00', 0, 'default'),
    ('m2', 'Deleted.', NULL, NULL, NULL, 1, 'default'),
    ('m3', 'Private.', 'a,b', NULL, NULL, 0, 'reviewer');
CREATE TABLE entities (id, name, entity_type, pinned, agent_id);
INSERT INTO entities VALUES
    ('e1', 'Api', 'system', 1, 'default'), ('e2', 'Db', 'tool', 0, 'default');
CREATE TABLE entity_aspects (id, entity_id, name, agent_id);
INSERT INTO entity_aspects VALUES ('a1', 'e1', 'net', 'default');
CREATE TABLE entity_attributes
    (id, aspect_id, memory_id, kind, content, claim_key, status, agent_id);
INSERT INTO entity_attributes VALUES
    ('c0', 'a1', NULL, 'attribute', '80', 'port', 'superseded', 'default'),
    ('c1', 'a1', 'm1', 'attribute', '81', 'port', 'active', 'default'),
    ('c2', 'a1', NULL, 'attribute', '443', 'port', 'active', 'default'),
    ('c3', 'a1', NULL, 'constraint', 'Use TLS', NULL, 'active', 'default');
CREATE TABLE entity_dependencies
    (id, source_entity_id, target_entity_id, dependency_type, agent_id);
INSERT INTO entity_dependencies VALUES ('d1', 'e1', 'e2', 'uses', 'default');
"""


def test_the_mcp_memory_servers_file(kk, graph, save):
    entity = {"type": "entity", "name": "Api", "entityType": "system", "observations": ["Is fast"]}
    dangling = {"type": "relation", "from": "Api", "to": "Db", "relationType": "reads from"}
    reply = kk.import_(save("memory.json", entity, dangling))
    assert (reply.formats, reply.imported, reply.problems) == ({"mcp-memory": 1}, 3, [])
    assert graph.links() == {("Api", "reads from", "Db")}
    mentions = "MATCH (m:Memory)-[:MENTIONS]->(e:Entity) RETURN m.text, e.name, e.type"
    assert graph.query(mentions) == [("Is fast", "Api", "system")]


def test_a_signet_export_with_its_identity_files(kk, graph, save):
    save("signet/manifest.json", {"version": "1.0"})
    marks = {"visibility": "archived", "archived_at": "2026-01-01", "is_deleted": 1}
    gone = ({"id": name, "content": "Gone.", name: value} for name, value in marks.items())
    kept = {"id": "m1", "content": "Hello.", "tags": "a,b", "type": "fact", "visibility": "global"}
    save("signet/memories.jsonl", kept, *gone)
    save("signet/entities.jsonl", {"id": "e1", "name": "Api"}, {"id": "e2", "name": "Db"})
    link = {"source_entity_id": "e1", "target_entity_id": "e2", "relation_type": "related"}
    save("signet/relations.jsonl", link, link | {"target_entity_id": "gone"})
    save("signet/identity/USER.md", "Likes short answers.")
    [problem] = kk.import_("signet").problems
    assert (problem.file, problem.line) == ("signet/relations.jsonl", 2)
    assert problem.code == "dangling_reference"
    assert kk.import_("signet").imported == 0
    assert graph.texts() == ["Hello.", "Likes short answers."]
    assert graph.find(Memory, ref="m1")[0].tags == ("a", "b", "fact")
    assert graph.links() == {("Api", "related", "Db")}


def test_signets_database_gives_one_agents_current_rows(kk, client, root, graph):
    with closing(sqlite3.connect(root / "memories?.db")) as database:
        database.executescript(SIGNET)
    [problem] = kk.import_("memories?.db").problems
    assert "--agent reviewer" in problem.hint
    assert graph.texts() == ["The port is 81."]
    assert sorted(graph.claims().values()) == ["443", "81", "Use TLS"]
    assert [claim.value for claim in graph.find(Claim, kind="constraint")] == ["Use TLS"]
    assert graph.query("MATCH (c:Claim)-[:SUPPORTED_BY]->(m:Memory) RETURN c.value") == [("81",)]
    assert [entity.name for entity in graph.find(Entity, pinned=True)] == ["Api"]
    assert graph.links() == {("Api", "uses", "Db")}
    client(agent="reviewer").import_("memories?.db")
    assert [memory.text for memory in graph.find(Memory, scope="reviewer")] == ["Private."]
