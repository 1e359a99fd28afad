// What has each model been used for, how did its calls end, and what did they take?
MATCH (c:ModelCall)
RETURN c.model AS model, c.purpose AS purpose, c.status AS status, count(*) AS calls,
       cast(sum(c.input_tokens + c.output_tokens) AS INT64) AS tokens, sum(c.cost) AS cost
ORDER BY model, purpose, calls DESC
