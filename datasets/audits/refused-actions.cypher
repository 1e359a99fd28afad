// What did agents try that governance refused or held for approval?
MATCH (r:Ruling)
WHERE r.verdict <> 'allowed'
RETURN r.at AS at, r.actor AS actor, r.layer AS layer, r.verdict AS verdict, r.action AS action,
       r.why AS why
ORDER BY at DESC
