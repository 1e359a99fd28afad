"""What the kernel tells a coding agent's harness at each of its events."""
