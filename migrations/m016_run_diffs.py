"""A completed run keeps its diff, so that the work can be reviewed afterwards."""

from .steps import KEY, nodes

STEPS = [nodes("Run", diff_blob=KEY)]
