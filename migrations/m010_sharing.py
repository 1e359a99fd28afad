"""Memories that travel in git."""

from .steps import FLAG, nodes

STEPS = [nodes("Memory", shared=FLAG)]
