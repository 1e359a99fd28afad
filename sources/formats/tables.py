"""CSV and its relatives, as spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ...protocol.errors import KernelError
from ...protocol.field_names import field_name
from ...protocol.problems import Problem
from .documents import TableRow

_SEPARATORS = ",\t;|"
_HEADER_WITHIN_ROWS = 50
_DECLARED = re.compile(r'"?sep=(.)"?\n')
_ONE_COLUMN_OF_DECIMALS = re.compile(r"[^,\n]+(?:\n+[-−+]?[\d.]+(?:,\d+)? ?%?)++\n*")
_RULE = re.compile(r"[-=_:+ ]*")
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


@dataclass(frozen=True, slots=True)
class Table:
    """The rows below a header. ``columns`` are in snake case."""

    columns: tuple[str, ...]
    rows: tuple[TableRow, ...]
    problems: tuple[Problem, ...]


def parse_table(
    text: str, *, name: str, is_header: Callable[[Sequence[str]], bool] = lambda _: True
) -> Table | None:
    """The table whose header ``is_header`` accepts, or None if there is no such row near the top.

    The separator is the one that gives that header. Title rows above it are passed over, as are
    empty rows, ruled lines, comments and repeats of the header. Cells come without outer spaces.
    """
    declared = _DECLARED.match(text)
    found: list[tuple[int, str, list[str]]] = []
    for separator in declared[1] if declared else _SEPARATORS:
        for line, cells in islice(_records(text[:65536], separator), _HEADER_WITHIN_ROWS):
            columns = [] if isinstance(cells, csv.Error) else [field_name(cell) for cell in cells]
            if sum(map(bool, columns)) > 1 and is_header(columns):
                found.append((line, separator, columns))
                break
    if not found:
        return None
    return _table(text, name, *min(found, key=lambda header: (header[0], -len(header[2]))))


def parse_grid(text: str, *, name: str) -> tuple[list[list[str]], str, list[Problem]]:
    """Every row as a spreadsheet would show it, and the separator. A bad row is left empty.

    The separator is the one that gives the most rows of one width.
    """

    def agreement(separator: str) -> int:
        top = islice(_records(text[:65536], separator), _HEADER_WITHIN_ROWS)
        widths = Counter(len(cells) for _, cells in top if isinstance(cells, list))
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    declared = _DECLARED.match(text)
    # A comma comes last, since a file with another separator may hold decimal commas.
    separator = declared[1] if declared else max("\t;|,", key=agreement)
    if separator == "," and not declared and _ONE_COLUMN_OF_DECIMALS.fullmatch(text):
        separator = ";"
    rows, problems = list[list[str]](), list[Problem]()
    for line, cells in islice(_records(text, separator), bool(declared), None):
        if isinstance(cells, csv.Error):
            problems.append(_bad_row(name, line, str(cells)))
        rows.append([] if isinstance(cells, csv.Error) else [_restored(cell) for cell in cells])
    return rows, separator, problems


def inert_cell(text: str) -> str:
    """The cell with an apostrophe in front, if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _table(text: str, name: str, header_line: int, separator: str, columns: list[str]) -> Table:
    rows: list[TableRow] = []
    problems: list[Problem] = []
    named = [column for column in columns if column]
    if twice := next((column for column in named if named.count(column) > 1), None):
        raise KernelError(
            "invalid_table",
            f"{name} has two columns named '{twice}'.",
            hint="Rename or remove one of them.",
            line=header_line,
        )
    for line, cells in _records(text, separator):
        if line <= header_line:
            continue
        if isinstance(cells, csv.Error):
            problems.append(_bad_row(name, line, str(cells)))
        elif not _is_data(cells, columns):
            continue
        elif any(cells[len(columns) :]):
            problems.append(
                _bad_row(name, line, f"it has {len(cells)} cells for {len(columns)} columns")
            )
        else:
            given = dict(zip(columns, map(_restored, cells), strict=False))
            rows.append(TableRow(line, {column: given.get(column, "") for column in named}))
    return Table(tuple(named), tuple(rows), tuple(problems))


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str] | csv.Error]]:
    # Spaces after a closing quote are common, and the strict reader would refuse them.
    text = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            yield line, [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield line, csv.Error(f"{error} (read up to line {reader.line_num})")


def _is_data(cells: list[str], columns: list[str]) -> bool:
    if all(_RULE.fullmatch(cell) for cell in cells):
        return False
    if cells[0].startswith(("#", "```")) and not any(cells[1:]):
        return False
    return any(field_name(cell) != column for cell, column in zip(cells, columns, strict=False))


def _restored(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _bad_row(name: str, line: int, cause: str) -> Problem:
    error = KernelError(
        "invalid_row",
        f"The row cannot be read: {cause}.",
        hint="Put double quotes around a cell that holds the separator, and close every quote.",
    )
    return Problem.of(error, name, line)
