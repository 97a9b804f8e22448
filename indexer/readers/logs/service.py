"""Converts the service's events to a log frame."""

from collections.abc import Iterable

import polars as pl

from indexer.domain.event_frames import EVENT_SCHEMA
from indexer.domain.events import ClickEvent, DecisionEvent, StoredEvent
from indexer.readers.logs.events import build_item_name_expr, clean_cells, normalize_queries

UNKNOWN_PERSON = "unknown"
"""All events with neither a user nor a client count as this one person, since they may be one shopper's repeats."""

_COLUMNS = dict.fromkeys(("action", "user", "client", "query", "ad", "page"), pl.String) | {"time": pl.Int64}


def build_event_frame(events: Iterable[StoredEvent]) -> pl.DataFrame:
    """Return `events` as a frame of `EVENT_SCHEMA` in which `person` is never null.

    A decision stands for its query, or for a known user's click on its page. Any other decision is omitted.
    """
    frame = pl.DataFrame([*map(_build_row, events)], _COLUMNS, orient="row")
    frame = frame.with_columns(clean_cells("user"), clean_cells("query"))
    action, user = pl.col("action"), pl.col("user")
    is_visit = user.is_not_null() & pl.col("page").is_not_null()
    decision_action = pl.when(pl.col("query").is_not_null()).then(pl.lit("query")).when(is_visit).then(pl.lit("click"))
    frame = frame.with_columns(
        action=pl.coalesce(action, decision_action),
        time=pl.col("time") * 1_000,
        query=normalize_queries(frame["query"]),
        item=pl.coalesce(
            build_item_name_expr(pl.col("ad"), "ads"),
            pl.when(pl.col("query").is_null()).then(build_item_name_expr(pl.col("page"), "pages")),
        ),
        count=1,
        person=pl.coalesce("user:" + user, "client:" + pl.col("client"), pl.lit(UNKNOWN_PERSON)),
    )
    return frame.drop_nulls("action").select(EVENT_SCHEMA.names()).cast(EVENT_SCHEMA)


def _build_row(event: StoredEvent) -> tuple[str | int | None, ...]:
    if isinstance(event, DecisionEvent):
        action, ad = None, None
    else:
        action, ad = "click" if isinstance(event, ClickEvent) else "impression", event.ad
    return action, event.user, event.client, event.query, ad, event.page, event.time
