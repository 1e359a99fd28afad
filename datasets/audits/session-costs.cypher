// How many tokens and seconds did the hooks cost each session?
MATCH (s:Session)-[:HAS_TURN]->(t:Turn {status: 'active'})
RETURN s.id AS session, s.actor AS agent, s.started_at AS at, count(t) AS turns,
  s.tokens_told AS tokens, s.hook_seconds AS seconds
ORDER BY at DESC
