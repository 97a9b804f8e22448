"""Excel workbooks. Each sheet is streamed as the lines of a CSV file, so one reader serves both."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import cache
from itertools import chain, islice
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter, range_boundaries

from indexer.domain.errors import InputError
from indexer.readers.dialect import Dialect
from indexer.readers.formats.delimited import HEADER_SEARCH_LINES
from indexer.readers.formats.files import CHUNK_BYTES

_MIN_INEXACT_NUMBER = 1e15  # Excel keeps 15 significant digits, so a longer id has been rounded.
_MAX_ROWS = 1 << 20
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def read_worksheets(name: str, file: IO[bytes], dialect: Dialect) -> Iterator[tuple[str, bool, Iterator[str]]]:
    """Yield the title, hidden flag and CSV lines of each non-empty sheet.

    Raise `InputError` if the workbook is corrupt, or if a formula has no cached result.
    """

    @cache
    def open_workbook(*, data_only: bool) -> ExcelReader:
        with _translate_errors(name):
            reader = ExcelReader(file, read_only=True, data_only=data_only, keep_links=False)
            reader.read()
        return reader

    reader = open_workbook(data_only=False)
    with _translate_errors(name):
        paths = {sheet.name: relationship.target for sheet, relationship in reader.parser.find_sheets()}
    for sheet in reader.wb.worksheets:
        with _translate_errors(name), reader.archive.open(paths[sheet.title]) as xml:
            merged_ranges = _find_merged_ranges(xml)
        rows = _iter_text_rows(
            name, sheet, merged_ranges, lambda title: open_workbook(data_only=True).wb[title], dialect
        )
        rows = _iter_with_translated_errors(name, rows)
        head = list(islice(rows, HEADER_SEARCH_LINES))
        if width := max(map(len, head), default=0):
            yield (
                sheet.title,
                sheet.sheet_state != "visible",
                (_format_csv_line(row, width) for row in chain(head, rows)),
            )


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of unsupported styles and charts.
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl propagates whatever its parsers raise.
        raise InputError(f"{name}: this isn't an .xlsx workbook, or it is corrupt ({error})") from None


def _iter_with_translated_errors(name: str, rows: Iterator[list[str]]) -> Iterator[list[str]]:
    """Yield `rows`, reading them in batches so that the warning filter is not active in the caller's code."""
    while True:
        with _translate_errors(name):
            batch = list(islice(rows, HEADER_SEARCH_LINES))
        if not batch:
            return
        yield from batch


def _iter_cell_rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Many programs write a wrong size.
    return sheet.iter_rows()


def _iter_text_rows(
    name: str,
    sheet: Any,
    merged_ranges: dict[tuple[int, int], int],
    get_result_sheet: Callable[[str], Any],
    dialect: Dialect,
) -> Iterator[list[str]]:
    results: Iterator[Any] | None = None
    merged_values: dict[int, tuple[int, str]] = {}
    for row_number, cells in enumerate(_iter_cell_rows(sheet), 1):
        if row_number > _MAX_ROWS:
            raise ValueError(f"it has a row past Excel's last, {_MAX_ROWS:,}")
        non_empty = [(column, cell) for column, cell in enumerate(cells) if cell.value is not None]
        if results is None and any(cell.data_type == "f" for _, cell in non_empty):
            results = islice(_iter_cell_rows(get_result_sheet(sheet.title)), row_number - 1, None)
        value_cells = next(results) if results else cells
        row = {}
        for column, cell in non_empty:
            if cell.data_type == "f" and value_cells[column].value is None and value_cells[column].data_type == "n":
                raise InputError(
                    f"{name}, sheet {sheet.title!r}, cell {get_column_letter(column + 1)}{row_number}: "
                    "the formula has no saved result; open the workbook in a spreadsheet and save it"
                )
            row[column] = _format_cell(value_cells[column], dialect)
            if last_row := merged_ranges.get((row_number, column)):
                merged_values[column] = last_row, row[column]
        row |= {column: value for column, (last_row, value) in merged_values.items() if row_number <= last_row}
        width = max((column + 1 for column, value in row.items() if value), default=0)
        yield [row.get(column, "") for column in range(width)]


def _find_merged_ranges(xml: IO[bytes]) -> dict[tuple[int, int], int]:
    """Map the row and column of each merged range's first cell to its last row: the value applies to all those rows.

    The sheet's XML is scanned directly, since openpyxl's read-only mode omits merged ranges.
    """
    last_rows, tail = {}, b""
    while chunk := xml.read(CHUNK_BYTES):
        for cell_range in _MERGED_RANGE.findall(tail + chunk):
            left, top, _, bottom = (bound or 0 for bound in range_boundaries(cell_range.decode()))
            last_rows[top, left - 1] = bottom
        tail = chunk[-64:]
    return last_rows


def _format_cell(cell: Any, dialect: Dialect) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if abs(value) >= _MIN_INEXACT_NUMBER:
        return f"{value:E}"
    number_format = cell.number_format or ""
    if re.fullmatch("0+", number_format) and value == int(value):  # Ids and GTINs keep their leading zeros.
        return f"{int(value):0{len(number_format)}}"
    text = f"{value * 100:.15g}%" if number_format.endswith("%") else f"{value:.15g}"
    if (
        (decimals := re.search(r"0\.(0+)", number_format))
        and value == round(value, len(decimals[1]))
        and "%" not in number_format
    ):
        text = f"{value:.{len(decimals[1])}f}"  # A price of 19.90 keeps its zero.
    return text.replace(".", ",") if dialect.decimal == "comma" else text


def _format_csv_line(row: list[str], width: int) -> str:
    if not row:
        return "\n"
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow([*row, *[""] * (width - len(row))])
    return line.getvalue()
