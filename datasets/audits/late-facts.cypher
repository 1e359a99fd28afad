// Which facts were learned more than a day after they began to hold?
MATCH (c:Claim)
WHERE c.recorded_at > c.valid_from + interval('1 day')
RETURN c.entity AS entity, c.slot AS slot, c.value AS value, c.valid_from AS held_from,
       c.recorded_at AS recorded
ORDER BY recorded DESC
