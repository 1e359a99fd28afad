"""Looking after a project: the doctor, recovery, set-up, and the tasks of other tools."""
