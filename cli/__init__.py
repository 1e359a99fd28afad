"""The ``kk`` command."""

import sys
from importlib import import_module


def main() -> None:
    # A harness runs a hook before every prompt and tool call: it has no time to import Typer.
    door = ".hook" if sys.argv[1:2] == ["hook"] else ".entry"
    import_module(door, __name__).main()
