// Which tasks were completed with no check, or over a failed gate, and on whose word?
MATCH (t:Task {status: 'completed'})
WHERE t.verification <> 'verified'
OPTIONAL MATCH (t)-[:HAS_RUN]->(:Run)-[:HAS_RECEIPT]->(:Receipt)-[:RESTS_ON]->(w:Approval:Waiver)
WHERE w.kind = 'override'
RETURN t.id AS task, t.title AS title, t.verification AS verification, w.gate AS gate,
       coalesce(w.decided_by, w.actor) AS overridden_by, w.reason AS reason
ORDER BY task, gate
