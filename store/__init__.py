"""The journal, the graph engine and the transactions that keep them in step."""
