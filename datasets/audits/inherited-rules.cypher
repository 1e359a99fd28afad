// Which rules bind an entity through what it depends on?
MATCH (e:Entity)-[l:LINK]->(d:Entity)-[:HAS_ASPECT]->(:Aspect)-[:HAS_CLAIM]->(c:Claim)
WHERE l.status = 'active' AND c.kind = 'constraint' AND c.status = 'current'
  AND l.confidence >= 0.5 AND l.confidence * l.strength >= 0.3
  AND NOT l.type IN ['links_to', 'related_to', 'contains_note', 'contradicts', 'supersedes',
    'precedes', 'knows', 'teaches', 'learned_from', 'authored_by', 'supports_claim']
RETURN e.name AS entity, l.type AS link, d.name AS dependency, c.value AS rule
ORDER BY entity, dependency
