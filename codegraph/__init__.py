"""The symbols, references, tests and history of a checkout, in one cache. It needs no store."""
