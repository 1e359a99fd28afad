// What did a model try that the kernel refused?
MATCH (t:Task)-[:HAS_RUN]->(r:Run)-[:HAS_TICK]->(k:Tick)
WHERE k.status = 'refused'
RETURN t.title AS task, r.id AS run, k.model AS model, k.action AS action, k.code AS code,
       k.arguments AS arguments, k.at AS at
ORDER BY at DESC
