// Who has changed the store, and how often?
MATCH (o:Operation)
RETURN o.actor AS actor, o.name AS operation, count(*) AS times, max(o.at) AS last
ORDER BY times DESC, actor, operation
