"""User Behavior Insights 1.3 (github.com/o19s/ubi), which logs queries apart from the events that refer to them."""

import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import polars as pl

RENAMES = {"query": "user_query", "action": "action_name", "item": "event_attributes.object.object_id"}
"""UBI's own `query` field is the engine's query, as JSON."""


def has_ubi_columns(names: Collection[str]) -> bool:
    """Return whether the column `names` are those of UBI queries or events."""
    has_ubi_attributes = any(
        name.startswith(("event_attributes", "query_response", "query_attributes")) for name in names
    )
    return has_ubi_attributes or (
        ("action_name" in names or "user_query" in names) and ("client_id" in names or "query_id" in names)
    )


def join_queries(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield `frames` with each event's `query` filled in from the query that has its `query_id`, in any frame.

    Events that need the join are spooled to disk, and yielded last.
    """
    has_id = pl.col("query_id").is_not_null()
    is_query, needs_query = has_id & (pl.col("action") == "query"), has_id & pl.col("query").is_null()
    with tempfile.TemporaryDirectory(prefix="esplugin-ubi-") as directory_name:
        directory = Path(directory_name)
        for index, frame in enumerate(frames):
            if "query_id" in frame.columns:
                frame.filter(is_query).select("query_id", "query").write_parquet(directory / f"queries-{index}")
                frame.filter(needs_query).write_parquet(directory / f"pending-{index}")
                frame = frame.filter(~needs_query).drop("query_id")
            yield frame
        if pending_paths := sorted(directory.glob("pending-*")):
            queries = (
                pl.scan_parquet(sorted(directory.glob("queries-*"))).group_by("query_id").agg(pl.col("query").min())
            )
            events = pl.scan_parquet(pending_paths)
            column_order = events.drop("query_id").collect_schema().names()
            joined = events.drop("query").join(queries, "query_id", how="left", maintain_order="left")
            yield from joined.select(column_order).collect_batches()
