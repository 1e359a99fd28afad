"""Spreadsheets, CSV and TSV as documents in which each row stands with its header."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time
from itertools import zip_longest
from math import isclose
from pathlib import PurePosixPath
from urllib.parse import quote

from ...protocol.errors import KernelError
from ...protocol.text import clean, decode, one_line
from ...workspace import limits
from .converted import check_package, converting
from .documents import Block, Document, Outline
from .tables import parse_grid

Grid = list[list[str]]

_HEADER_WITHIN_ROWS = 50
_NUMBER = re.compile(r"[-−+(]?[$€£]? ?\d[\d., ]*(?:%|\)|[$€£])?")
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d")
_RULED = re.compile(r"[-=_:+ ]*|```\w*")
_PERCENTAGE = re.compile(r"(-?\d+(?:[.,]\d+)?)\s?%")
_DECIMAL_COMMA = re.compile(r"[-−+]?(?:\d+|\d{1,3}(?:[. ]\d{3})+),(\d+) ?%?")
_DECIMAL_POINT = re.compile(r"[-−+]?[\d,]+\.(?:\d{1,2}|\d{4,}) ?%?")


def parse_rows(data: bytes, *, name: str) -> Document:
    """CSV or TSV. A row has the number that a spreadsheet would show beside it."""
    text = decode(data, name=name)
    _check_size(max(map(text.count, ",;\t\n")), name)
    rows, separator, problems = parse_grid(text, name=name)
    grid = _with_decimal_points([[one_line(cell) for cell in row] for row in rows], separator)
    return replace(_document({"": grid}, name), problems=tuple(problems))


def parse_workbook(data: bytes, *, name: str) -> Document:
    """Every sheet. A formula gives the value that was saved with it, and is never run."""
    from python_calamine import CalamineWorkbook

    with converting(name, "a spreadsheet"):
        check_package(data, name)
        percentages = _percentages(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids, cells = dict[str, Grid](), 0
        for title in book.sheet_names:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            _check_size(cells := cells + (sheet.total_height + 1) * (sheet.total_width + 1), name)
            columns = zip(*sheet.to_python(skip_empty_area=False), strict=True)
            texts = (_column_texts(column, percentages) for column in columns)
            grids[title] = [list(row) for row in zip(*texts, strict=True)]
    return _document(grids, name)


def row_block(header: Sequence[str], cells: Sequence[str], line: int) -> Block:
    """A row in which each cell follows the name of its column. Empty cells are left out."""
    filled = [(column, cell) for column, cell in zip_longest(header, cells, fillvalue="") if cell]
    text = " | ".join(f"{column}: {cell}" if column else cell for column, cell in filled)
    columns, values = zip(*filled, strict=True)
    return Block("row", line, line, text, text, columns=columns, cells=values)


def _document(grids: Mapping[str, Grid], name: str) -> Document:
    outline, parts = Outline(), list[tuple[int, str]]()
    for title, grid in grids.items():
        # A sheet without rows would otherwise be a passage that holds only its name.
        if rows := list(_rows_with_headers(grid)):
            outline.heading(title, 1, len(parts) + 1)
        sheet = f"sheet={quote(title, safe='')}&" if title else ""
        for number, header, cells in rows:
            parts.append((len(parts) + 1, f"#{sheet}row={number}"))
            outline.add(row_block(header, cells, len(parts)))
    return Document(outline.sections(), {"title": PurePosixPath(name).stem}, parts=tuple(parts))


def _rows_with_headers(grid: Grid) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each row with its number. A title above the table, or a note below it, has no header."""
    rows = [(n, row) for n, row in enumerate(grid, start=1) if not _RULED.fullmatch("".join(row))]
    widths = Counter(_width(row) for _, row in rows[:_HEADER_WITHIN_ROWS])
    usual = max(widths, key=lambda width: (width > 1, widths[width], width), default=0)
    header, first = (
        list[str](),
        _first_header([row for _, row in rows[:_HEADER_WITHIN_ROWS]], usual),
    )
    for at, (number, row) in enumerate(rows):
        if at == first or (header and _opens_another_table(rows, at)):
            header = row
        elif row != header:
            is_note = _width(row) == 1 < usual and row[0]
            yield number, [] if is_note else header, row


def _first_header(rows: Grid, usual_width: int) -> int | None:
    """The widest of the rows above the first numbers, or else the first row that is wide enough."""
    wide = [at for at, row in enumerate(rows) if _width(row) > usual_width / 2]
    if len(wide) < 2 or all(_is_amount(cell) for cell in rows[wide[0]] if cell):
        return None
    data = next((at for at in wide if any(map(_is_amount, rows[at]))), 0)
    return max((at for at in wide if at < data), key=lambda at: _width(rows[at]), default=wide[0])


def _opens_another_table(rows: Sequence[tuple[int, list[str]]], at: int) -> bool:
    """Whether a row of words alone stands after a gap or a title, and above numbers."""
    (above, before), (number, row) = rows[at - 1], rows[at]
    is_apart = number - above > 1 or _width(before) == 1
    if not is_apart or at + 1 == len(rows) or _width(row) < 2 or any(map(_is_amount, row)):
        return False
    below = zip(row, rows[at + 1][1], strict=False)
    return any(sum(map(str.isalnum, name)) > 3 and _is_amount(cell) for name, cell in below)


def _width(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_amount(cell: str) -> bool:
    """A year is not one, since it often names a column."""
    return bool(_NUMBER.fullmatch(cell) and not _YEAR.fullmatch(cell))


def _with_decimal_points(grid: Grid, separator: str) -> Grid:
    """The columns that were plainly saved with decimal commas are written with points."""
    uses = [_uses_decimal_commas(column) for column in zip_longest(*grid, fillvalue="")]
    # A column that does not show it goes by the others, unless commas also part the cells.
    usually = separator != "," and True in uses and False not in uses
    swap = str.maketrans(",.", ".,")
    for at in (at for at, use in enumerate(uses) if use or (use is None and usually)):
        for row in grid:
            if at < len(row) and _DECIMAL_COMMA.fullmatch(row[at]):
                row[at] = row[at].translate(swap)
    return grid


def _uses_decimal_commas(column: Sequence[str]) -> bool | None:
    """None if it cannot be told: a comma before three digits may as well separate thousands."""
    if any(map(_DECIMAL_POINT.fullmatch, column)):
        return False
    commas = filter(None, map(_DECIMAL_COMMA.fullmatch, column))
    return any(len(found[1]) != 3 or found[0].startswith("0,") for found in commas) or None


def _percentages(data: bytes) -> list[list[str]]:
    """For each column, the percentages that it shows. Calamine gives only their fractions."""
    import anydoc

    columns = defaultdict[tuple[int, int], list[str]](list)
    with suppress(anydoc.UnsupportedError, anydoc.MalformedError, anydoc.MissingPartError):
        for number, table in enumerate(anydoc.to_markdown_bytes(data).split("\n\n")):
            for row in (row for row in table.split("\n") if "%" in row):
                for at, cell in enumerate(row.split(" | ")):
                    if found := _PERCENTAGE.fullmatch(cell.strip("|* ")):
                        columns[number, at].append(found[1].replace(",", "."))
    return [columns[place] for place in sorted(columns)]


def _column_texts(column: Sequence[object], percentages: list[list[str]]) -> list[str]:
    """If its numbers are those of one of ``percentages``, it takes that one out of the list."""
    texts = list(map(_text, column))
    numbers = {
        at: 100 * value
        for at, value in enumerate(column if percentages else ())
        if isinstance(value, float) and not _YEAR.fullmatch(texts[at])
    }
    for shown in percentages:
        if len(shown) == len(numbers) and all(map(_rounds_to, numbers.values(), shown)):
            for (at, number), spelling in zip(numbers.items(), shown, strict=True):
                # A cell may show fewer digits than it holds, and a citation may use them all.
                texts[at] = (
                    f"{spelling}%" if isclose(float(spelling), number) else f"{number:.13g}%"
                )
            percentages.remove(shown)
            break
    return texts


def _rounds_to(number: float, spelling: str) -> bool:
    return abs(number - float(spelling)) < 0.501 * 10 ** -len(spelling.partition(".")[2])


def _text(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
        case _:
            return one_line(clean(str(value)))


def _check_size(cells: int, name: str) -> None:
    if cells > limits.TABLE_CELLS:
        raise KernelError(
            "file_too_large",
            f"{name} has more than {limits.TABLE_CELLS:,} cells.",
            hint="Split it into smaller files.",
        )
