// Which facts changed, from what to what, and who changed them?
MATCH (new:Claim)-[:SUPERSEDES]->(old:Claim)
RETURN new.entity AS entity, new.slot AS slot, old.value AS was, new.value AS became,
       new.valid_from AS since, new.actor AS actor, new.reason AS reason
ORDER BY since DESC
