"""Bringing files into the graph, and keeping the graph in step with them."""
