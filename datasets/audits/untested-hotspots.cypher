// Which functions in much-changed files does no test reach through the calls that are known?
MATCH (c:Commit)-[:CHANGED]->(f:File {is_test: false})
WITH f, count(c) AS commits
MATCH (f)-[:DEFINES]->(s:Symbol)
WHERE s.kind IN ['function', 'method'] AND s.line < s.end_line AND NOT s.name ENDS WITH '__'
  AND NOT EXISTS { MATCH (:File)-[:REACHES]->(s) }
RETURN s.path AS path, s.name AS name, s.line AS line, commits, s.end_line - s.line + 1 AS lines
ORDER BY commits DESC, lines DESC, path, line
