"""What carries work from one session to the next: handoffs, jobs, notes and the boot text."""
