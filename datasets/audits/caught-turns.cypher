// Which turns did the kernel send back, for what, and how did they end?
MATCH (s:Session)-[:HAS_TURN]->(t:Turn {status: 'active'})
WHERE t.sent_back > 0
RETURN t.id AS turn, t.started_at AS at, s.actor AS agent, t.prompt AS prompt, t.caught AS caught,
  t.verification AS verdict
ORDER BY at DESC
