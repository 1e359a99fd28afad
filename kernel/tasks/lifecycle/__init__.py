"""Tasks: what is to be done, and the steps from its route to its receipt."""
