// Which functions under a rule for certain paths are called from files that the rule does not bind?
MATCH (rule:FileRule:Claim)-[:BINDS]->(:File)-[:DEFINES]->(s:Symbol)
WHERE rule.applies_to IS NOT NULL
MATCH (s)<-[:CALLS {certain: true}]-(:Symbol)<-[:DEFINES]-(f:File {is_test: false})
WHERE NOT EXISTS { MATCH (rule)-[:BINDS]->(f) }
RETURN coalesce(rule.text, rule.value) AS said, s.path AS path, s.name AS name,
  count(DISTINCT f) AS files
ORDER BY files DESC, path, name
