// Which sentences of a report are not found in their source, or cite a passage that has changed?
MATCH (report:Source)-[c:CITES]->(source:Source)
WHERE c.verdict = 'not_found' OR c.stale
RETURN report.uri AS path, c.line AS line, c.sentence AS sentence, c.verdict AS verdict,
  c.stale AS stale, coalesce(c.place, source.uri) AS place, c.passage AS passage
ORDER BY path, line
