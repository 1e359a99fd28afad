"""Replies as a person reads them.

A module is named for a command's first word, and its ``RENDERERS`` maps full names to functions
that print the reply. A command without one is printed by ``output.show``.
"""
