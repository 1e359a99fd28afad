"""State that the agents of one run share: slices, their gates, and large values."""
