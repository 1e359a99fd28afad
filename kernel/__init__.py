"""Work: tasks, runs, gates, and the boundary that commands run behind."""
