// Which rules are in force, and on what?
MATCH (e:Entity)-[:HAS_ASPECT]->(:Aspect)-[:HAS_CLAIM]->(c:Claim)
WHERE c.kind = 'constraint' AND c.status = 'current'
RETURN e.scope AS scope, e.name AS entity, c.slot AS slot, c.value AS rule, c.actor AS stated_by
ORDER BY scope, entity, slot
