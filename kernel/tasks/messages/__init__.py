"""Messages between agents, and the contracts that they must meet."""
