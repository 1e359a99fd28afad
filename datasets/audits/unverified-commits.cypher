// Which commits hold the work of a turn that was not verified, and that nobody accepted?
MATCH (t:Turn {status: 'active'})-[:WROTE]->(c:Commit)
WHERE t.verification <> 'verified'
  AND NOT EXISTS { MATCH (a:Approval {status: 'approved'}) WHERE a.turn_id = t.id }
RETURN c.id AS commit_id, c.subject AS subject, t.id AS turn, t.verification AS verdict,
  t.reason AS reason, c.at AS at
ORDER BY at DESC
