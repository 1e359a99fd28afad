"""The records of tasks, runs and the policy, and their tables of transitions."""
