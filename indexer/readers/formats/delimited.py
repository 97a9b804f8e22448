"""Reads CSV and TSV, detecting the header line and the separator."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from indexer.domain.errors import InputError
from indexer.readers.columns import MAX_COLUMNS, ColumnMapper
from indexer.readers.formats.files import MAX_LINE_CHARACTERS
from indexer.readers.formats.formula_escaping import unescape_formula
from indexer.readers.rows import Reject, Row, SourceLocation

HEADER_SEARCH_LINES = 30  # Lines in which to look for the header, below any title and export details.
MAX_HEADER_CHARACTERS = 100 * MAX_COLUMNS
MAX_ROW_LINES = 2_000_000
_SEPARATORS = "\t,;|"
_LINE_BREAK = re.compile(r"[\r\n]")  # A workbook's row is one line, whatever its cells hold.
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_UNCLOSED = re.compile(r'"(?:[^"]++|"")*+')
_UNCLOSED_QUOTE_MESSAGE = "a quote isn't closed, and would consume the rows below"

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


class Header(Struct, frozen=True):
    """A header's line number (from 1), separator and column names."""

    line: int
    separator: str
    names: tuple[str, ...]


def read_head_lines(lines: Iterator[str]) -> list[str]:
    """Consume and return the lines in which to search for the header, stopping after one that is too long for it."""
    head = []
    for line in islice(lines, HEADER_SEARCH_LINES):
        head.append(line)
        if len(line) > MAX_HEADER_CHARACTERS:
            break
    return head


def find_header_candidates(head: Sequence[str]) -> list[Header]:
    """Return a candidate for each non-blank line of `head` and each separator, most frequent separator first."""
    lines = (_LINE_BREAK.sub(" ", line[:MAX_HEADER_CHARACTERS].rstrip("\r\n")) for line in head)
    return [
        Header(line_number, separator, tuple(name.strip() for name in cells[: MAX_COLUMNS + 1]))
        for line_number, line in enumerate(lines, 1)
        if line.strip()
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True)
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]


def select_best_header(candidates: Iterable[Header], columns: ColumnMapper) -> Header:
    """Return the first candidate that has the required fields and at least two fields, or else the closest one."""
    return max(
        candidates,
        key=lambda header: (
            not columns.find_missing_fields(header.names),
            min(len(columns.map_columns(header.names)), 2),
        ),
    )


def read_table(source: str, lines: Iterable[str], header: Header) -> Iterator[Row | Reject]:
    """Yield the rows below `header`, rejecting those of another width. `lines` starts at the top of the file."""
    names = [name or f"column {column_number}" for column_number, name in enumerate(header.names, 1)]
    for row in split_table(source, lines, header):
        if isinstance(row, Reject):
            yield row
            continue
        location, cells, line = row
        if len(cells) == len(names):
            cells = [*map(unescape_formula, cells)] if "'" in line else cells
            yield Row(location, dict(zip(names, cells, strict=False)))
        else:
            reason = f"the header has {len(names)} columns, but this row has {len(cells)}"
            yield Reject(location, f"{reason}; check its separators and quotes", line.rstrip("\r\n"))


def split_table(
    source: str, lines: Iterable[str], header: Header
) -> Iterator[tuple[SourceLocation, list[str], str] | Reject]:
    """Yield the location, cells and raw text of each row below `header`, whatever its width.

    Blank rows and repeated headers are skipped. Raise `InputError` if an unclosed quote would consume later rows.
    """
    numbered_lines = enumerate(lines, 1)
    for _ in range(header.line):
        _, line = next(numbered_lines)
    separator, width = header.separator, len(header.names)
    is_unquoted_tsv = separator == "\t" and '"' not in line

    for line_number, line in numbered_lines:
        location = SourceLocation(source, line_number)
        cells = line.rstrip("\r\n").split(separator)
        if '"' in line:
            if is_unquoted_tsv and len(cells) == width and not _UNCLOSED.fullmatch(cells[-1]):
                cells = [*map(_unquote_tsv_cell, cells)]
            else:
                row_lines = [line]
                try:
                    cells = _split_quoted(row_lines, numbered_lines, separator)
                except csv.Error:
                    if len(row_lines) > 1:
                        raise InputError(f"{location}: {_UNCLOSED_QUOTE_MESSAGE}") from None
                    yield Reject(location, 'a quote is misplaced; inside a quoted cell, write it as ""', line.rstrip())
                    continue
                if len(row_lines) > 1 and _are_separate_rows(row_lines, cells, header):
                    raise InputError(f"{location}: {_UNCLOSED_QUOTE_MESSAGE}")
                line = "".join(row_lines)
        if (cells[0].strip() or "".join(cells).strip()) and not _is_repeated_header(header, cells):
            yield location, cells, line


def unquote_cell(cell: str) -> str:
    """Return `cell` without CSV quoting, or unchanged if it is not a well-formed quoted cell."""
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _split_quoted(row_lines: list[str], numbered_lines: Iterator[tuple[int, str]], separator: str) -> list[str]:
    """Return the cells of the row that starts with `row_lines[0]`, appending its other lines to `row_lines`."""

    def iter_row_lines() -> Iterator[str]:
        yield row_lines[0]
        size = len(row_lines[0])
        for _, line in numbered_lines:
            row_lines.append(line)
            if (size := size + len(line)) > MAX_LINE_CHARACTERS or len(row_lines) > MAX_ROW_LINES:
                return
            yield line

    return next(csv.reader(iter_row_lines(), delimiter=separator, skipinitialspace=True, strict=True))


def _are_separate_rows(row_lines: list[str], cells: list[str], header: Header) -> bool:
    """Return whether `row_lines` are separate rows, joined by a stray quote and a later one such as `55"`."""
    width = len(header.names)
    is_suspect = len(cells) != width or header.separator == "\t"  # Free text contains commas, but rarely tabs.
    return is_suspect and all(line.count(header.separator) == width - 1 for line in row_lines)


def _unquote_tsv_cell(cell: str) -> str:
    """Unquote a TSV cell only if it needed quoting. Other quotes are data, as in a `"phrase keyword"`."""
    return unquote_cell(cell) if re.search('[",;]|^$', cell[1:-1]) else cell


def _is_repeated_header(header: Header, cells: list[str]) -> bool:
    """Return whether `cells` repeat the header, as in concatenated files."""
    return cells[-1].strip() == header.names[-1] and header.names == tuple(cell.strip('\ufeff" ') for cell in cells)
