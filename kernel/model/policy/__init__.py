"""The project's policy: routes, eval profiles, and what may be read and written."""
