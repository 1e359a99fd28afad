// Whose work did the operator accept or send back, and why?
MATCH (a:Approval {gate: 'review'})
WHERE a.status IN ['approved', 'denied']
RETURN a.decided_at AS at, a.decided_by AS operator, a.status AS decision, a.reason AS reason,
  coalesce(a.turn_id, a.task_id) AS work
ORDER BY at DESC
