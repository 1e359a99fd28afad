// Which completed tasks relied on a fact that has changed since?
MATCH (t:Task {status: 'completed'})-[:HAS_RUN]->(r:Run)-[:RELIED_ON]->(c:Claim)
WHERE r.id = t.run_id AND c.status <> 'current'
RETURN t.id AS task, t.title AS title, c.entity AS entity, c.slot AS slot, c.value AS relied_on
ORDER BY task, entity, slot
