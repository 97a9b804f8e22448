"""Converts records to rows that the readers parse back without loss."""

import csv
import tempfile
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import IO, Any

import msgspec

from indexer.domain.records import Ad, Page, Query
from indexer.readers.ads.unread_columns import has_matching_path
from indexer.readers.columns import ColumnMapper
from indexer.readers.dialect import Dialect
from indexer.readers.formats.formula_escaping import escape_formula
from indexer.readers.learned_fields import LEARNED_COLUMNS
from indexer.readers.schemas import get_schema


def convert_to_row(record: Ad | Page | Query) -> dict[str, Any]:
    """Return `record` as JSON values, which `read_entries` parses into an equal record.

    Extra fields move to the top level, except those with a reserved name, which stay under `extra`.
    """
    row: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(record))
    is_reserved_name = _build_reserved_name_check(type(record))
    if isinstance(record, Ad):
        row["bid"] = record.bid  # Even the default: a missing bid among real ones is rejected.
    for name, value in row.pop("extra", {}).items():
        is_reserved = name in LEARNED_COLUMNS or is_reserved_name(name)
        if isinstance(record, Ad) and isinstance(value, dict):
            is_reserved |= has_matching_path(name, value)
        (row.setdefault("extra", {}) if is_reserved else row)[name] = value
    return row


def write_csv(rows: Iterable[object], file: IO[str], record_type: type[Ad | Page] | None = None) -> None:
    """Write `rows` to `file` as CSV, with lists and objects as JSON and with formulas escaped.

    With `record_type`, all extra fields share one JSON cell, so that any name and type survives a round trip.
    """
    columns: dict[str, None] = {}
    with tempfile.TemporaryFile() as spool:  # The header needs the columns of all rows.
        for item in rows:
            row = (
                _nest_extra_fields(msgspec.to_builtins(item), record_type) if record_type else msgspec.to_builtins(item)
            )
            columns |= dict.fromkeys(row)
            spool.write(msgspec.json.encode(row) + b"\n")
        spool.seek(0)
        writer = csv.writer(file)
        writer.writerows([map(escape_formula, columns)] if columns else ())
        writer.writerows([_format_cell(row.get(name)) for name in columns] for row in map(msgspec.json.decode, spool))


def _nest_extra_fields(row: dict[str, Any], record_type: type[Ad | Page]) -> dict[str, Any]:
    known = {name: row.pop(name) for name in [*row] if name in record_type.__struct_fields__ or name in LEARNED_COLUMNS}
    return known | {"extra": known.get("extra", {}) | row} if row else known


def _format_cell(value: object) -> str:
    if isinstance(value, str):
        return escape_formula(value)
    return "" if value is None else msgspec.json.encode(value).decode()


@cache
def _build_reserved_name_check(record_type: type) -> Callable[[str], bool]:
    return lru_cache(maxsize=1024)(ColumnMapper(get_schema(record_type, Dialect()), {}).is_reserved)
