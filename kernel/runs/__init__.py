"""Runs: one attempt at a task, held under a lease."""
