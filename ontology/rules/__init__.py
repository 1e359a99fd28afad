"""Rules: those of a checkout's instruction files, those set by hand, and which of them bind.

Only ``book`` and ``binding`` import the store or Pydantic, so that a command can read and apply a
checkout's rules without a daemon.
"""
