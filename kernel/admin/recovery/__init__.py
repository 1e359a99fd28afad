"""Reset, migrate and archive: each a plan that is reviewed, applied and can be undone."""
