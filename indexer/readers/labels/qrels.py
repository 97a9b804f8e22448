"""Relevance judgments: in TREC's format, as a table, or as JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path

from indexer.domain.errors import InputError
from indexer.domain.records import Qrel
from indexer.readers.columns import ColumnMapper
from indexer.readers.dialect import Dialect
from indexer.readers.entries import parse_entries_or_raise
from indexer.readers.formats.files import get_display_name
from indexer.readers.formats.sheets import Sheet, read_tabular_sheets
from indexer.readers.rows import Reject, Row
from indexer.readers.schemas import get_schema

_TREC_LINE_PATTERN = re.compile(r"\s*(?P<query_id>\S+)\s+(?:Q?\d[\d.]*)\s+(?P<ad_id>\S+)\s+(?P<grade>\S+)\s*")
_INVALID_LINE_MESSAGE = "expected `QUERY 0 AD GRADE`, or a header with the columns query_id, ad_id, grade"


def read_qrels(path: Path, *, encoding: str = "utf-8") -> list[Qrel]:
    """Return the distinct judgments at `path`, in order.

    Raise `InputError` if there are none, or a row is invalid or contradicts another: metrics on a subset would mislead.
    """
    dialect = Dialect(encoding=encoding)
    mapper = ColumnMapper(get_schema(Qrel, dialect), {})
    qrels: dict[tuple[str, str], Qrel] = {}
    for sheet in read_tabular_sheets(path, dialect):
        is_trec = sheet.is_table and not sheet.has_required_columns(mapper)
        rows = _iter_trec_rows(sheet) if is_trec else sheet.iter_rows(sheet.find_header(mapper))
        for entry in parse_entries_or_raise(rows, mapper):
            qrel = entry.record
            if (previous := qrels.setdefault((qrel.query_id, qrel.ad_id), qrel)) != qrel:
                raise InputError(
                    f"{entry.location}: {qrel.ad_id} already has grade {previous.grade} for {qrel.query_id}"
                )
    if not qrels:
        raise InputError(f"{get_display_name(path)}: there are no judgments in the file")
    return list(qrels.values())


def _iter_trec_rows(sheet: Sheet) -> Iterator[Row | Reject]:
    for location, line in sheet.iter_list_items():
        if not line.startswith("#"):
            match = _TREC_LINE_PATTERN.fullmatch(line)
            yield Row(location, match.groupdict()) if match else Reject(location, _INVALID_LINE_MESSAGE, line)
