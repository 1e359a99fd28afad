// Which tasks were completed with no check, or over a failed gate, and on whose word?
MATCH (t:Task {status: 'completed'})
WHERE t.verification <> 'verified'
OPTIONAL MATCH (t)-[:HAS_WAIVER]->(w:Waiver {kind: 'override'})
RETURN t.id AS task, t.title AS title, t.verification AS verification, w.gate AS gate,
       w.actor AS overridden_by, w.reason AS reason
ORDER BY task, gate
