"""The `--bids` table: bids by id, family, brand, category, or brand within a category."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from indexer.domain.errors import InputError
from indexer.domain.records import Ad
from indexer.domain.values import parse_label
from indexer.readers.columns import ColumnMapper
from indexer.readers.dialect import Dialect
from indexer.readers.entries import parse_entries_or_raise
from indexer.readers.fields.amounts import parse_bid
from indexer.readers.fields.placeholders import NULL_MARKERS
from indexer.readers.formats.sheets import read_tabular_sheets
from indexer.readers.schemas import Field, Schema, get_schema

BidKey = tuple[str, ...]
"""`("id", id)`, `("family", family)` or `(_BRAND_OR_CATEGORY, brand, *category components)`."""

_BRAND_OR_CATEGORY = "brand or category"


class BidTable:
    """The bids in the file at `path`. An invalid row, or two different bids for one key, raises `InputError`."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self._bids: dict[BidKey, float] = {}
        for sheet in read_tabular_sheets(path, dialect):
            header = sheet.find_header(ColumnMapper(_build_schema(dialect), {}))
            mapper = ColumnMapper(_build_schema(sheet.get_dialect(header)), {})
            for entry in parse_entries_or_raise(sheet.iter_rows(header), mapper):
                key, bid = entry.record
                if self._bids.setdefault(key, bid) != bid:
                    raise InputError(f"{entry.location}: {_format_key(key)} already has the bid {self._bids[key]:g}")
        self._unused_keys = set(self._bids)

    def find_bid(self, fields: Mapping[str, Any]) -> float | None:
        """Return the bid of the most specific row that matches an ad's `fields`, or None, and mark that row as used."""
        key = next((key for key in _iter_lookup_keys(fields) if key in self._bids), None)
        if key is None:
            return None
        self._unused_keys.discard(key)
        return self._bids[key]

    def iter_unused_keys(self) -> Iterator[str]:
        """Yield, formatted for display, the keys of the rows that `find_bid` has not selected."""
        return map(_format_key, self._unused_keys)


def _build_schema(dialect: Dialect) -> Schema:
    ad_fields = get_schema(Ad, dialect).fields
    fields = {
        "id": ad_fields["id"],
        "family": ad_fields["family"],
        "brand": Field(parse_label, null_markers=NULL_MARKERS),
        "category": Field(parse_label, "product type, google product category"),
        "bid": Field(partial(parse_bid, dialect), ad_fields["bid"].synonyms, affects_spend=True),
    }
    return Schema(fields, (("bid",), ("id", "family", "brand", "category")), _build_row, has_placeholders=True)


def _build_row(fields: dict[str, Any]) -> tuple[BidKey, float]:
    for name in ("id", "family"):
        if name in fields:
            return (name, fields[name]), fields["bid"]
    key = _BRAND_OR_CATEGORY, fields.get("brand", "").casefold(), *_split_category(fields.get("category", ""))
    return key, fields["bid"]


def _iter_lookup_keys(fields: Mapping[str, Any]) -> Iterator[BidKey]:
    """Yield the keys that match an ad's `fields`, from the most specific to the least."""
    yield "id", fields["id"]
    yield "family", fields.get("family", "")
    attributes = fields.get("attributes", {})
    paths = [_split_category(path) for path in (*attributes.get("product_type", ()), fields.get("category", ""))]
    for brand in (*attributes.get("brand", ()), ""):
        for depth in range(max(map(len, paths)), -1, -1):
            yield from ((_BRAND_OR_CATEGORY, brand.casefold(), *path[:depth]) for path in paths)


def _split_category(path: str) -> list[str]:
    return [component.strip() for component in path.casefold().split(">")] if path else []


def _format_key(key: BidKey) -> str:
    return " > ".join(filter(None, key[1:]))
