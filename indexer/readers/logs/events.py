"""Parses a batch of log cells into events."""

import re
from contextlib import suppress

import polars as pl

from indexer.domain import values
from indexer.domain.errors import InputError
from indexer.domain.event_frames import ACTION_DTYPE, EVENT_SCHEMA
from indexer.domain.normalization import USER_PADDING
from indexer.domain.records import build_item_name
from indexer.readers.dialect import Dialect
from indexer.readers.logs.cells import CellBatch
from indexer.readers.logs.fields import ITEM_FIELDS
from indexer.readers.logs.times import parse_times

MAX_COUNT = 2**32 - 1

_ACTIONS_BY_WORD = {
    word: action
    for action, words in {
        "query": "query queries search searched searches",
        "impression": "impression impressions imp impr show shown display displayed",
        "click": "click clicks clicked pageview visit",
        None: "addtocart purchase conversion watch",
    }.items()
    for word in words.split()
}
_NULL_MARKERS = [
    "",
    "\\N",
    "NULL",
    "null",
    "None",
    "undefined",
    "NaN",
    "nan",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "(not set)",
    "-",
]
"""Null markers of databases, programs, spreadsheets and web servers. All but the first two are valid queries."""


def parse_events(cells: CellBatch, dialect: Dialect) -> pl.DataFrame:
    """Return a frame of `EVENT_SCHEMA`, plus `query_id` for UBI. Raise `InputError` for an invalid cell.

    Rows with neither a query nor an item are dropped.
    """
    present = cells.frame.columns
    frame = cells.frame.select(clean_cells(field) for field in present)
    absent = [field for field in (*EVENT_SCHEMA, "query_id") if field not in present]
    frame = frame.with_columns(pl.lit(None, pl.String).alias(field) for field in absent)
    cells = CellBatch(frame, cells.get_location, cells.is_ubi)
    has_content = pl.col("query").is_not_null() | pl.col("item").is_not_null()
    frame = frame.with_columns(
        item=_build_item_expr([field for field in ITEM_FIELDS if field in present] or ["item"], "action" in present),
        query=normalize_queries(frame["query"]),
        time=parse_times(cells, dialect),
        count=cells.parse_column("count", frame["count"].cast(pl.UInt32, strict=False), _parse_count).fill_null(1),
    )
    if cells.is_ubi:
        frame = frame.with_columns(action=pl.col("action").str.to_lowercase().fill_null("query"))
        frame = frame.with_columns(pl.col("action").cast(ACTION_DTYPE, strict=False))
    elif "action" in present:
        if len(missing := frame.select(has_content & pl.col("action").is_null()).to_series().arg_true()):
            raise InputError(f"{cells.get_location(missing[0])}: action is missing or empty")
        frame = frame.with_columns(
            action=cells.parse_column("action", frame["action"].cast(ACTION_DTYPE, strict=False), _parse_action)
        )
    else:
        frame = _infer_actions(frame, cells)
    events = frame.filter(has_content & pl.col("action").is_not_null() & (pl.col("count") > 0))
    events = events.with_columns(item=pl.when(pl.col("action") != "query").then("item"))
    return events.select(*EVENT_SCHEMA, *(["query_id"] if cells.is_ubi else []))


def _infer_actions(frame: pl.DataFrame, cells: CellBatch) -> pl.DataFrame:
    """Derive actions: a search log has a row per query, with the clicked item; an impression log flags its clicks."""
    has_query, has_item = pl.col("query").is_not_null(), pl.col("item").is_not_null()
    conditions = {"query": has_query, "click": has_item}
    if "clicks" in frame.columns:  # A report also lists items with zero clicks.
        conditions["click"] = has_item & ~pl.col("clicks").str.contains(r"^0([.,]0*)?$").fill_null(value=False)
    if "clicked" in frame.columns:
        unparsed = pl.Series(dtype=pl.Boolean).extend_constant(None, len(frame))
        frame = frame.with_columns(clicked=cells.parse_column("clicked", unparsed, values.parse_flag))
        conditions = {"query": ~has_item, "impression": has_item, "click": has_item & pl.col("clicked")}
    return pl.concat(
        frame.filter(condition).with_columns(action=pl.lit(name, ACTION_DTYPE))
        for name, condition in conditions.items()
    )


def clean_cells(field: str) -> pl.Expr:
    """Return the column `field` without padding, and with null for each spelling of a missing value."""
    text = pl.col(field).str.strip_chars(USER_PADDING if field == "user" else None).str.strip_prefix("\ufeff")
    return pl.when(~text.is_in(_NULL_MARKERS[:2] if field == "query" else _NULL_MARKERS)).then(text)


def _build_item_expr(fields: list[str], has_actions: bool) -> pl.Expr:
    """Without actions, any item implies a click, but a query's own page was not clicked: only `fields[0]` is used."""
    return pl.coalesce(
        build_item_name_expr(pl.col(field), ITEM_FIELDS[field]) for field in (fields if has_actions else fields[:1])
    )


def build_item_name_expr(ids: pl.Expr, record_type: str | None) -> pl.Expr:
    """Return `ids` qualified by `record_type`, as `build_item_name` does. A URL needs no qualifier."""
    if record_type is None:
        return ids
    return pl.when(ids.str.contains("://")).then(ids).otherwise(build_item_name(record_type, "") + ids)


def normalize_queries(queries: pl.Series) -> pl.Series:
    """Return `queries` in NFC, with ordinary spaces and no NUL."""
    if (queries.str.len_bytes() != queries.str.len_chars()).any():
        queries = queries.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return queries.str.replace_all("\0", "", literal=True)


def _parse_action(text: str) -> str | None:
    if (word := re.sub(r"^ad[\s_-]|[\s_-]", "", text.lower())) not in _ACTIONS_BY_WORD:
        raise ValueError(f"{values.format_value(text)} is unknown; write query, impression or click, or remove the row")
    return _ACTIONS_BY_WORD[word]


def _parse_count(text: str) -> int:
    """A count is an integer, so a separator before three digits can only group thousands."""
    grouped = re.fullmatch(r"(\d{1,3}(?:[.,'’\s]\d{3})+|\d+)(?:[.,]0+)?", text)
    with suppress(ValueError):  # R writes 100000 as 1e+05.
        count = float(re.sub(r"\D", "", grouped[1]) if grouped else text)
        if count.is_integer() and 0 <= count <= MAX_COUNT:
            return int(count)
    raise ValueError(f"{values.format_value(text)} isn't an integer from 0 to {MAX_COUNT:,}")


def drop_total_row(events: pl.DataFrame, previous_count: int) -> pl.DataFrame:
    """Return `events` without a spreadsheet's total row. `previous_count` is the sum of earlier frames' counts."""
    count_above = previous_count + pl.col("count").cast(pl.Int64).cum_sum() - pl.col("count")
    is_total = (
        pl.col("query").str.contains("(?i)^(grand )?totals?:?$") & (pl.col("count") == count_above) & (count_above > 1)
    )
    return events.filter(~is_total.fill_null(False))
