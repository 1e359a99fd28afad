"""Users' own Cypher: checked, then run on a copy of the graph in a process of its own."""
