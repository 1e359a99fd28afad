// What was done with the operator's authority?
MATCH (o:Operation)
WHERE o.operator
RETURN o.at AS at, o.actor AS actor, o.name AS operation, o.reason AS reason
ORDER BY at DESC
