"""Printing for people. Stored text is never treated as markup or as a terminal's escape code."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO, cast

from ..protocol.errors import KernelError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\d(\.\d+)?(Z|\+00:00)")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}


class Styled(str):
    """Text that has been made safe, and may hold our own colour codes."""


def text(value: Any) -> str:
    """Any JSON value as safe text."""
    if isinstance(value, Styled):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(text, cast(list[Any], value)))
    if isinstance(value, str) and (time := _TIMESTAMP.fullmatch(value)):
        return f"{time[1]} {time[2]}Z"
    plain = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)
    return _CONTROL.sub("\ufffd", plain.replace("\r\n", "\n"))


def style(value: Any, name: str, stream: TextIO | None = None) -> Styled:
    """Bold, dim, red, green, yellow, blue or cyan, on a terminal that wants colour."""
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if wanted and text(value) and (stream or sys.stdout).isatty():
        return Styled(f"\x1b[{_STYLES[name]}m{text(value)}\x1b[0m")
    return Styled(text(value))


def say(*parts: Any, indent: int = 0) -> None:
    """Print the parts that are not empty, with spaces between them."""
    line = " ".join(shown for part in parts if (shown := text(part)))
    print(" " * indent + line.replace("\n", "\n" + " " * indent))


def say_sentences(paragraph: str, indent: int) -> None:
    """Print each sentence on a line of its own, as a verdict's reason has one for each finding."""
    say(paragraph.replace(". ", ".\n"), indent=indent)


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Fitted to a terminal; in a pipe, one unwrapped line a row."""
    cells = [[text(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        lines = [list(columns), *([" ".join(cell.splitlines()) for cell in row] for row in cells)]
        widths = [min(60, max(map(len, column))) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="")
    for name, *column in zip(columns, *cells, strict=True):
        # Short cells, such as ids, must stay whole to be copied.
        is_short = len(max([name, *column], key=len)) < 27
        grid.add_column(Text.from_ansi(style(name, "bold")), overflow="fold", no_wrap=is_short)
    for row in cells:
        grid.add_row(*map(Text.from_ansi, row))
    Console().print(grid)


def records(rows: Sequence[Mapping[str, Any]], *columns: str, empty: str = "None.") -> None:
    """A table of these fields, or of all; those that no row fills are left out."""
    if not rows:
        say(style(empty, "dim"))
        return
    filled = [name for name in columns or rows[0] if any(text(row.get(name)) for row in rows)]
    table([n.replace("_", " ") for n in filled], ([row.get(n) for n in filled] for row in rows))


def show(reply: Mapping[str, Any], indent: int = 0) -> None:
    """Any reply: a line for each plain field, and a table for each list of objects."""
    width = max(map(len, reply), default=0) + 1
    for name, value in reply.items():
        label = f"{name.replace('_', ' ')}:"
        if isinstance(value, list) and value and isinstance(value[0], dict):
            if len(reply) > 1:
                say(style(label, "bold"), indent=indent)
            records(cast(list[Any], value))
        elif isinstance(value, dict) and value:
            say(style(label, "bold"), indent=indent)
            show(cast(dict[str, Any], value), indent + 2)
        elif value not in (None, [], {}, ""):
            say(style(label.ljust(width), "dim"), value, indent=indent)
        elif len(reply) == 1:
            say(style(f"No {label[:-1]}.", "dim"), indent=indent)


def notices(reply: Mapping[str, Any]) -> None:
    for notice in reply["notices"]:
        say(style("Note:", "yellow"), notice)


def show_error(error: KernelError) -> None:
    label = style(f"error[{error.code}]:", "red", sys.stderr)
    print(label, text(error.message), file=sys.stderr)
    print(style("hint:", "dim", sys.stderr), text(error.hint), file=sys.stderr)
