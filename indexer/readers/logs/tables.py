"""Reads logs in CSV, TSV and plain lists. Polars splits the regular lines, and `csv` the few others.

Queries contain stray quotes, and few logs escape them, so a misplaced quote is read as literal text.
"""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise

import polars as pl

from indexer.domain.errors import InputError
from indexer.domain.values import format_value
from indexer.readers.formats.delimited import Header
from indexer.readers.formats.formula_escaping import ESCAPED_FORMULA_PATTERN
from indexer.readers.logs import ubi
from indexer.readers.logs.cells import CellBatch, create_line_locator, iter_line_batches
from indexer.readers.logs.fields import ITEM_FIELDS, LogColumnMappers
from indexer.readers.rows import SourceLocation

MAX_ROW_LINES = 50
"""A quote that is still open after this many lines is literal text."""
UNIQ_COUNT_PATTERN = r"^( {6}\d| {5}\d{2}| {4}\d{3}| {3}\d{4}| {2}\d{5}| \d{6}|\d{7,}) (.*)"
"""A line as `uniq -c` writes it."""

_MAX_PATTERN_COLUMNS = 1_000  # Polars won't compile the pattern of a much wider row.
_QUOTED = r'(?:"[^"]*")+'
_NEEDS_QUOTING = r'^"(?:.*[",;].*)?"$'


def read_table(
    source: str, lines: Iterator[str], header: Header, columns: LogColumnMappers, is_quoted: bool
) -> Iterator[CellBatch]:
    """Yield batches of the rows below `header`. Raise `InputError` for a row of another width or a rounded id.

    Unless `is_quoted`, the quotes around a cell that needs no quoting are literal text.
    """
    mapped = columns.select_mapper(header.names).map_columns(header.names)
    positions = {field: header.names.index(references[0].column) for field, references in mapped.items()}
    is_header = pl.all_horizontal(
        pl.col(field).str.strip_chars('\ufeff" ') == header.names[position] for field, position in positions.items()
    )
    next_line = header.line + 1  # A multi-line row may extend into the next batch.
    batches = chain(iter_line_batches(islice(lines, header.line, None), next_line), [(0, [])])
    for (first_line, batch), (_, next_batch) in pairwise(batches):
        text = pl.Series(batch, dtype=pl.String).str.strip_chars_end("\r\n")
        regular, frame = _split_regular(text, header, positions, is_quoted)
        irregular = (~regular).arg_true()
        blank = text.gather(irregular).str.contains(rf'^[\s"\x1a{header.separator}]*$')
        batch += next_batch[:MAX_ROW_LINES]
        irregular_rows, consumed_lines = [], list(range(first_line, next_line))
        for start in irregular.filter(~blank):
            if (line := first_line + start) >= next_line:
                cells, line_count = _split_irregular(
                    SourceLocation(source, line), batch[start : start + MAX_ROW_LINES], header
                )
                irregular_rows.append([*(cells[position] for position in positions.values()), line])
                consumed_lines += range(line, next_line := line + line_count)
        frame = frame.with_columns(line=regular.arg_true().cast(pl.Int64) + first_line)
        if consumed_lines:
            irregular_frame = pl.DataFrame(irregular_rows, frame.schema, orient="row")
            frame = pl.concat([frame.filter(~pl.col("line").is_in(consumed_lines)), irregular_frame]).sort("line")
        frame = frame.filter(~is_header.fill_null(False))  # Concatenated files repeat the header.
        get_location = create_line_locator(source, frame["line"])
        restored = pl.DataFrame([_restore_cells(frame[field], get_location) for field in positions])
        yield CellBatch(restored, get_location, ubi.has_ubi_columns(header.names))


def read_list(
    source: str, lines: Iterator[str], skip_count: int, is_quoted: bool, has_counts: bool
) -> Iterator[CellBatch]:
    """Yield batches of queries, one per line after the first `skip_count`. `has_counts` means `uniq -c` output."""
    for first_line, batch in iter_line_batches(islice(lines, skip_count, None), skip_count + 1):
        frame = pl.DataFrame({"query": batch}).select(pl.col("query").str.strip_chars_end("\r\n"))
        if has_counts:
            count, query = (pl.col("query").str.extract(UNIQ_COUNT_PATTERN, group) for group in (1, 2))
            frame = frame.select(query=query.fill_null(pl.col("query")), count=count)
        elif is_quoted:
            frame = frame.select(_unquote_cell(pl.col("query"), is_quoted))
        yield CellBatch(frame, create_line_locator(source, range(first_line, first_line + len(batch))))


def _split_regular(
    text: pl.Series, header: Header, positions: dict[str, int], is_quoted: bool
) -> tuple[pl.Series, pl.DataFrame]:
    """Return a mask of the lines that are unambiguously complete rows, and the cells of those lines."""
    separator, width = header.separator, len(header.names)
    has_quotes = text.str.contains('"', literal=True).any()
    if has_quotes and separator != "\t" and width <= _MAX_PATTERN_COLUMNS:
        cell = f'{_QUOTED}|[^"{separator}]*'
        row = f"[{separator}]".join(
            f"(?P<field_{index}>{cell})" if index in positions.values() else f"(?:{cell})" for index in range(width)
        )
        cells = text.str.extract_groups(f"^{row}$").struct.unnest()
        cells = cells.filter(regular := cells.to_series().is_not_null())
    else:
        regular = text.str.count_matches(separator, literal=True) == width - 1
        if has_quotes:  # In TSV, only a cell that is open at the end of the line may continue in the next.
            regular &= ~text.str.contains('\t"[^\t"]*$' if separator == "\t" else '"')
        cells = text.filter(regular).str.split_exact(separator, max(positions.values())).struct.unnest()
    field_cells = {field: pl.col(f"field_{position}") for field, position in positions.items()}
    return regular, cells.select(
        **{field: _unquote_cell(cell, is_quoted) if has_quotes else cell for field, cell in field_cells.items()}
    )


def _unquote_cell(cell: pl.Expr, is_quoted: bool) -> pl.Expr:
    quoted = cell.str.contains(f"^{_QUOTED}$") & (is_quoted or cell.str.contains(_NEEDS_QUOTING))
    inside = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    return pl.when(quoted).then(inside).otherwise(cell)


def _restore_cells(cells: pl.Series, get_location: Callable[[int], SourceLocation]) -> pl.Series:
    """Undo formula escaping and the `.0` of integer ids. Raise `InputError` for an id that was rounded."""
    if cells.str.starts_with("'").any():
        cells = cells.str.replace(ESCAPED_FORMULA_PATTERN, "${1}")
    if cells.name not in ("user", *ITEM_FIELDS) or not cells.str.contains(r"^[0-9]+\.[0-9]").any():
        return cells
    if len(rounded := cells.str.contains(r"^[0-9]\.[0-9]+[eE]\+[0-9]+$").arg_true()):
        reason = "has been rounded by a spreadsheet; export the log again, or format the column as text"
        raise InputError(f"{get_location(rounded[0])}: {cells.name} {format_value(cells[rounded[0]])} {reason}")
    return cells.str.replace(r"^([0-9]+)\.0$", "${1}")


def _split_irregular(location: SourceLocation, lines: Sequence[str], header: Header) -> tuple[Sequence[str], int]:
    """Return the cells of the row that starts at `lines[0]`, and the number of lines that it spans."""
    separator, width = header.separator, len(header.names)
    literal_cells = lines[0].rstrip("\r\n").split(separator)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        cells = literal_cells
    else:
        all_have_full_width = all(line.count(separator) == width - 1 for line in lines[: reader.line_num])
        joins_rows = all_have_full_width and reader.line_num > (
            1 if separator == "\t" else 2
        )  # Free text has commas, not tabs.
        if len(cells) == width and not joins_rows:
            return cells, reader.line_num
    if len(literal_cells) != width:
        reason = f"the header has {width} columns, but this row has {len(cells)}"
        raise InputError(f"{location}: {reason}; check its separators and quotes")
    return literal_cells, 1
