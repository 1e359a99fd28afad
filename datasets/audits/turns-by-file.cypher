// Which turns changed each file, and were they verified?
MATCH (s:Session)-[:HAS_TURN]->(t:Turn)-[:CHANGED]->(f:File)
RETURN f.path AS path, t.started_at AS at, s.actor AS actor, t.prompt AS prompt,
  t.verification AS verification, t.reason AS reason, t.id AS turn
ORDER BY path, at DESC
