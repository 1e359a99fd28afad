"""Citations in reports, and whether their sources bear them out. Only ``service`` needs a store."""
