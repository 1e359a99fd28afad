// Which current claims have no evidence?
MATCH (c:Claim {status: 'current'})
WHERE NOT EXISTS { MATCH (c)-[:SUPPORTED_BY]->() } AND NOT EXISTS { MATCH (c)-[:STATED_IN]->() }
RETURN c.entity AS entity, c.slot AS slot, c.value AS value, c.actor AS stated_by
ORDER BY entity, slot
