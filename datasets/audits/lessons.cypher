// What has the kernel learned, and how often did each thing happen?
MATCH (l:Lesson)
WHERE coalesce(l.status, 'active') IN ['active', 'accepted']
RETURN l.id AS id, coalesce(l.kind, 'gate') AS kind, l.text AS text, l.resolution AS resolution,
  l.times AS times, l.rule_id AS became_rule, l.at AS at
ORDER BY times DESC, at DESC
