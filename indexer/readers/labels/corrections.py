"""Queries labelled with their correct spellings, as a table or as JSON Lines."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from indexer.domain.errors import InputError
from indexer.domain.values import parse_text
from indexer.readers.columns import ColumnMapper
from indexer.readers.dialect import Dialect
from indexer.readers.entries import parse_entries_or_raise
from indexer.readers.formats.files import get_display_name
from indexer.readers.formats.sheets import read_tabular_sheets
from indexer.readers.rows import Entry
from indexer.readers.schemas import Field, Schema

_HEADER_SCHEMA = Schema(
    {"query": Field(parse_text), "correction": Field(parse_text)}, (("query",), ("correction",)), dict
)
_ROW_SCHEMA = replace(_HEADER_SCHEMA, required=(("query",),))


class Correction(Struct, frozen=True):
    """A query, and the spellings that count as its correct form."""

    query: str
    accepted_forms: tuple[str, ...]


def read_corrections(path: Path, encoding: str = "utf-8") -> list[Correction]:
    """Return the corrections at `path`, in order. Raise `InputError` if a row is invalid or there are none.

    The column `correction` separates alternatives with `|`, and is empty for a query that is already correct.
    """
    entries: list[Entry[dict[str, str]]] = []
    header_mapper = ColumnMapper(_HEADER_SCHEMA, {})
    for sheet in read_tabular_sheets(path, Dialect(encoding=encoding)):
        if sheet.is_table and not sheet.has_required_columns(header_mapper):
            raise InputError(f"{sheet.name}: expected a header with the columns query and correction")
        rows = sheet.iter_rows(sheet.find_header(header_mapper))
        entries += parse_entries_or_raise(rows, ColumnMapper(_ROW_SCHEMA, {}))
        if entries and not sheet.is_table and not any("correction" in entry.record for entry in entries):
            raise InputError(f"{entries[0].location}: neither this row nor any other has a correction")
    if not entries:
        raise InputError(f"{get_display_name(path)}: there are no queries in the file")
    return [_build_correction(entry.record) for entry in entries]


def _build_correction(fields: dict[str, str]) -> Correction:
    forms = tuple(filter(None, map(str.strip, fields.get("correction", "").split("|"))))
    return Correction(fields["query"], forms or (fields["query"],))
