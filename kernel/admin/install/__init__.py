"""Making this host ready for a project, and checking that it is."""
