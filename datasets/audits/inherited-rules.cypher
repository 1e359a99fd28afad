// Which rules bind an entity through what it depends on?
MATCH (e:Entity)-[l:LINK]->(d:Entity)-[:HAS_ASPECT]->(:Aspect)-[:HAS_CLAIM]->(c:Claim)
WHERE l.status = 'active' AND c.kind = 'constraint' AND c.status = 'current'
RETURN e.name AS entity, l.type AS link, d.name AS dependency, c.value AS rule
ORDER BY entity, dependency
