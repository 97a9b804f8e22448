"""Reads a log from a file or rows, selecting the reader by format."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressCallback
from indexer.readers.columns import ColumnMapper
from indexer.readers.dialect import Dialect
from indexer.readers.formats.delimited import Header
from indexer.readers.formats.files import get_format_suffix
from indexer.readers.formats.sheets import Sheet, read_tabular_sheets
from indexer.readers.logs import objects, tables
from indexer.readers.logs.cells import CellBatch
from indexer.readers.logs.events import drop_total_row, parse_events
from indexer.readers.logs.fields import ITEM_FIELDS, LogColumnMappers
from indexer.readers.rows import Row, SourceLocation, raise_if_rejected

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")


def read_log(
    source: Path | Iterable[Row],
    renames: Mapping[str, str],
    dialect: Dialect,
    on_progress: ProgressCallback | None = None,
) -> Iterator[pl.DataFrame]:
    """Yield frames of events, to be passed through `join_queries`. Raise `InputError` at the first invalid row."""
    columns = LogColumnMappers(renames)
    batches: Iterator[CellBatch]
    if isinstance(source, Path):
        batches = (
            cells
            for sheet in read_tabular_sheets(source, dialect, on_progress)
            for cells in _read_sheet(sheet, columns)
        )
    else:
        batches = objects.read_rows(source, columns)
    seen_fields, first_location, event_count = set[str](), None, 0
    for cells in (cells for cells in batches if cells.frame.height):
        seen_fields.update(cells.frame.columns, ["item"] if cells.is_ubi else [])
        first_location = first_location or cells.get_location(0)
        events = parse_events(cells, dialect)
        yield drop_total_row(events, event_count) if "count" in seen_fields else events
        event_count += int(events["count"].cast(pl.Int64).sum())
    for field, column in columns.default_mapper.renames.items():
        if first_location and column and field not in seen_fields:
            raise InputError(f"{first_location.source}: --map {field}={column} names a field that no row has")
    if first_location and seen_fields.isdisjoint(("query", *ITEM_FIELDS)):
        raise InputError(f"{first_location}: no row has a field for query or item; pass --map query=FIELD")


def _read_sheet(sheet: Sheet, columns: LogColumnMappers) -> Iterator[CellBatch]:
    if sheet.format == "JSON":
        return objects.read_rows((raise_if_rejected(row) for row in sheet.iter_rows(None)), columns)
    if not sheet.is_table:
        return objects.read_json(sheet.name, sheet.lines, columns)
    suffix = ".csv" if sheet.format == "Excel" else get_format_suffix(Path(sheet.name))
    header = _find_header(sheet, suffix, columns.default_mapper)
    if header and len(header.names) > 1:
        is_quoted = header.separator != "\t" or '"' in sheet.head_lines[header.line - 1]
        return tables.read_table(sheet.name, sheet.lines, header, columns, is_quoted)
    if header and "query" not in columns.default_mapper.map_columns(header.names):
        raise InputError(f"{SourceLocation(sheet.name, header.line)}: a log of one column must hold queries")
    has_counts = all(re.match(tables.UNIQ_COUNT_PATTERN, line) for line in sheet.head_lines if line.strip())
    return tables.read_list(sheet.name, sheet.lines, header.line if header else 0, suffix == ".csv", has_counts)


def _find_header(sheet: Sheet, suffix: str, columns: ColumnMapper) -> Header | None:
    """Return the header, or None for a plain list of queries. A worksheet needs one: without, it is usually notes."""
    try:
        header = sheet.find_header(columns)
    except InputError:
        if columns.renames or sheet.format == "Excel" or _is_table(sheet.head_lines, suffix):
            raise
        return None
    above, below = (sheet.head_lines[: header.line - 1], sheet.head_lines[header.line - 1 :]) if header else ([], [])
    if suffix in _TABLE_SUFFIXES or not "".join(above).strip() or _is_table(below, suffix):
        return header
    return None  # Below the first line of a plain list, "query" or "search" is itself a query.


def _is_table(lines: Sequence[str], suffix: str) -> bool:
    """Return whether `lines`, which have no known header, are delimited rows and not a list of queries."""
    unquoted = [re.sub(r'"[^"]*"', "", line) if suffix == ".csv" else line for line in lines if line.strip()]
    min_fraction = 0.5 if suffix in _TABLE_SUFFIXES else 0.8
    return any(sum(separator in line for line in unquoted) > min_fraction * len(unquoted) for separator in "\t,;|\0")
