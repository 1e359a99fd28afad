// Who has said what about which entity?
MATCH (a:Assertion {status: 'active'})-[:ABOUT]->(e:Entity)
RETURN a.at AS at, a.speaker AS speaker, a.predicate AS how, e.name AS about, a.text AS said,
       a.confidence AS confidence
ORDER BY at DESC
