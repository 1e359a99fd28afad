"""The process that owns a project's store, and its doors."""
