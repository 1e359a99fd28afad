"""What is built on the lifecycle: handoffs, hooks, imports, recovery, the doctor and set-up."""
