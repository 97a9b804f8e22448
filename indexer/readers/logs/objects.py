"""Reads logs whose rows are objects: JSON Lines, the documents of an index, and a caller's dicts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import batched
from typing import Any

import msgspec
import polars as pl

from indexer.domain import values
from indexer.domain.errors import InputError
from indexer.readers.columns import ColumnReference
from indexer.readers.formats.jsonl import read_jsonl
from indexer.readers.logs import ubi
from indexer.readers.logs.cells import CellBatch, create_line_locator, iter_line_batches
from indexer.readers.logs.fields import LogColumnMappers
from indexer.readers.rows import Row, SourceLocation, raise_if_rejected

BATCH_ROWS = 20_000

_decode = msgspec.json.Decoder(dict[str, Any]).decode
_BULK_ACTIONS = (("index",), ("create",))


def read_json(source: str, lines: Iterator[str], columns: LogColumnMappers) -> Iterator[CellBatch]:
    """Yield batches of the JSON Lines in `lines`. Raise `InputError` at the first invalid line."""
    for first_line, batch in iter_line_batches(lines, 1):
        try:
            objects = list(map(_decode, batch))
        except msgspec.DecodeError, RecursionError:  # The slower reader skips blank lines, and locates an invalid one.
            yield from read_rows((raise_if_rejected(row) for row in read_jsonl(source, batch, first_line)), columns)
        else:
            yield _build_batch(
                objects, create_line_locator(source, range(first_line, first_line + len(batch))), columns
            )


def read_rows(rows: Iterable[Row], columns: LogColumnMappers) -> Iterator[CellBatch]:
    """Yield batches of `rows`. Raise `InputError` for a row with no known field, or with a non-scalar value."""
    for batch in batched(rows, BATCH_ROWS):
        yield _build_batch([row.fields for row in batch], [row.location for row in batch].__getitem__, columns)


def _build_batch(
    objects: Sequence[Mapping[str, Any]], get_location: Callable[[int], SourceLocation], columns: LogColumnMappers
) -> CellBatch:
    layouts = dict.fromkeys(map(tuple, objects))
    if any("_source" in names for names in layouts):  # An index dump contains search hits.
        objects = [row["_source"] if isinstance(row.get("_source"), dict) else row for row in objects]
        layouts = dict.fromkeys(map(tuple, objects))
    references_by_field: dict[str, dict[ColumnReference, None]] = {}
    all_names = [str(name) for name in dict.fromkeys(name for names in layouts for name in names)]
    mapper = columns.select_mapper(all_names)
    for names in layouts:
        mapped = mapper.map_columns([name for name in names if isinstance(name, str)])
        if names and not mapped and names not in _BULK_ACTIONS:
            position = next(index for index, row in enumerate(objects) if tuple(row) == names)
            listing = ", ".join(map(values.format_value, names[:30]))
            raise InputError(
                f"{get_location(position)}: no field for query or item among {listing}; pass --map query=FIELD"
            )
        for field, matches in mapped.items():
            references_by_field.setdefault(field, {})[matches[0]] = None
    frame, preferred = {}, {matches[0] for matches in mapper.map_columns(all_names).values()}
    for field, references in references_by_field.items():
        ordered = sorted(references, key=lambda reference: reference not in preferred)
        frame[field] = pl.select(
            pl.coalesce(_extract_column(objects, reference, field, get_location) for reference in ordered)
        ).to_series()
    return CellBatch(pl.DataFrame(frame), get_location, ubi.has_ubi_columns(all_names))


def _extract_column(
    objects: Sequence[Mapping[str, Any]],
    reference: ColumnReference,
    field: str,
    get_location: Callable[[int], SourceLocation],
) -> pl.Series:
    name = reference.column
    cells: list[Any]
    if reference.path:
        cells = [reference.get_value(row) if name in row else None for row in objects]
    else:
        cells = [row.get(name) for row in objects]
    if field == "clicks":  # Some logs have a list of clicks instead of a count.
        cells = [len(value) if isinstance(value, list | dict) else value for value in cells]
    cell_types = set(map(type, cells)) - {type(None)}
    try:
        if cell_types <= {str} or cell_types == {int}:
            return pl.Series(cells, dtype=pl.Int64 if int in cell_types else pl.String).cast(pl.String)
    except TypeError, ValueError, OverflowError:
        pass  # A lone surrogate, or an integer beyond 64 bits.
    texts = []
    for position, value in enumerate(cells):
        # A data frame converts integers to floats when some are missing.
        is_integer = isinstance(value, float | Decimal) and float(value).is_integer()
        try:
            texts.append(values.parse_text(int(value) if is_integer else value))
        except ValueError as error:
            raise InputError(f"{get_location(position)}: {field} {error}") from None
    return pl.Series(texts, dtype=pl.String)
