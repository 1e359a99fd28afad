"""The workbench: a page in the browser that shows the graph, and keeps nothing of its own."""
