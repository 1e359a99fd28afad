// Which entities does the evidence speak of most?
MATCH (m:Memory {status: 'active'})-[:MENTIONS]->(e:Entity {status: 'active'})
RETURN e.name AS entity, e.type AS type, count(m) AS memories
ORDER BY memories DESC, entity LIMIT 25
