// What came back from a mirror, for which task, and on whose word?
MATCH (m:Mirror)<-[:IN_MIRROR]-(p:Plan)-[:CHANGES]->(c:FileChange)
WHERE p.applied_at IS NOT NULL
OPTIONAL MATCH (p)-[:CHECKED_BY]->(e:Execution)
OPTIONAL MATCH (p)-[:APPROVED_BY]->(a:Approval)
RETURN p.applied_at AS at, p.id AS plan, p.status AS status, m.task_id AS task, c.path AS path,
       c.kind AS change, e.command AS passed, e.backend AS backend, a.decided_by AS approved_by
ORDER BY at DESC, path
