"""Learning from sessions, with no model.

``corrections``, ``misuse`` and ``diagnostics`` read prompts and output, and need no store.
``learner`` turns what they find into lessons, and ``reminders`` chooses those that concern an act.
"""
