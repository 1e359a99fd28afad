"""Opening, judging and closing a task, and the state and messages of its runs."""
