"""The indexes that follow the journal: the graph's shape as arrays, the text, and the vectors."""
