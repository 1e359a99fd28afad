// Who calls code that has changed since a memory or a fact was tied to it?
MATCH (said:Memory:Claim)-[:CITES {stale: true}]->(s:Symbol)<-[c:CALLS]-(caller)
WHERE said.status IN ['active', 'current']
RETURN said.id AS id, coalesce(said.text, said.value) AS text, s.name AS symbol,
  caller.path AS caller_path, caller.name AS caller, c.line AS line, c.certain AS certain
ORDER BY id, certain DESC, caller_path, line
