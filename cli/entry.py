"""Runs a command line, and turns a failure into a message and an exit status."""

import json
import os
import sys

from ..protocol.errors import USAGE_CODE, KernelError
from . import plain
from .output import show_error


def main() -> None:
    arguments = sys.argv[1:] or ["--help"]
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    for stream in (sys.stdout, sys.stderr):
        # A terminal that cannot show a character is no reason to fail.
        stream.reconfigure(errors="replace")  # pyright: ignore
    try:
        sys.exit(_run(arguments))
    except KernelError as error:
        if "--json" in options:
            print(json.dumps({"error": error.to_json()}))
        else:
            show_error(error)
        sys.exit(2 if error.code == USAGE_CODE else 1)


def _run(arguments: list[str]) -> int:
    try:
        if plain.answer(arguments[0], arguments[1:]):
            return 0
        from .app import run

        return run(arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. What is left must not be flushed at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        raise KernelError(
            "file_error",
            f"{error.strerror or error}: {error.filename or 'a file'}",
            hint="Check the path and its permissions, then try again.",
        ) from None
