// On which file and line does each current claim rest?
MATCH (c:Claim {status: 'current'})-[:SUPPORTED_BY]->(m:Memory)-[:FROM_SOURCE]->(s:Source)
RETURN c.entity AS entity, c.slot AS slot, s.uri AS file, m.line AS line, m.status AS text_is
ORDER BY file, line
