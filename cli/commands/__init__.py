"""Commands that are more than a request to the daemon.

A module is named for a command's first word, and its ``COMMANDS`` maps full names to Typer
functions. They take the place of catalog commands of the same name.
"""
