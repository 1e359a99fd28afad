"""Evidence and current truth, the operations on them, and readers of foreign knowledge."""
