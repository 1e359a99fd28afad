"""A checkout's documents, kept as passages that every scope can recall."""
