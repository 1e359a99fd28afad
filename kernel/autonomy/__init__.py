"""What the kernel does by itself: the agent loop, goals, hypotheses and model routing."""
