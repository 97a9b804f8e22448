"""A log reduced to each user's distinct interactions, with the latest time of each."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import polars as pl

from indexer.domain.event_frames import EVENT_SCHEMA
from indexer.domain.urls import canonicalize_url

MAX_HUMAN_ACTIONS, MAX_HUMAN_EVENTS = 10_000, 100_000
"""A user is treated as a robot above this many queries and clicks, or this many events of any type."""
MAX_SAMPLE_INTERACTIONS = 1_000_000
"""Segments are fitted on users with this many distinct queries and clicks in total. The others are folded in."""
USERS_PER_BATCH, _INTERACTIONS_PER_BATCH = 20_000, 500_000
_PARTITION_COUNT = 16

IS_CLICK = pl.col("action") == "click"
IS_IMPRESSION = pl.col("action") == "impression"
_INTERACTION_KEY = ("user", "action", "query", "item")


@dataclass(frozen=True)
class Activity:
    """The users of a log and their interactions. Its length is the user count."""

    users: pl.DataFrame
    """`user`, `is_robot`, `interaction_count` (distinct queries and clicks) and `user_hash`, which is the sort key."""
    interactions: pl.DataFrame
    """`row` (the index in `users`, ascending), `action`, `query`, `item`, the latest `time` and the `count`."""

    @classmethod
    def from_events(cls, frames: Iterable[pl.DataFrame]) -> Self:
        """Aggregate a log's `frames`, ignoring events without a user. The result does not depend on their order."""
        interactions = _merge_interactions(
            pl.concat(map(_aggregate_events, chain([pl.DataFrame(schema=EVENT_SCHEMA)], frames)))
        )
        count = pl.col("count")
        is_robot = (count.filter(~IS_IMPRESSION).sum() > MAX_HUMAN_ACTIONS) | (count.sum() > MAX_HUMAN_EVENTS)
        users = interactions.group_by("user").agg(is_robot=is_robot, interaction_count=(~IS_IMPRESSION).sum())
        users = users.with_columns(user_hash=pl.col("user").hash()).sort("user_hash", "user")
        rows = users.select("user").with_row_index("row")
        return cls(users, interactions.join(rows, on="user").drop("user").sort("row"))

    def __len__(self) -> int:
        return len(self.users)

    def remove_users(self, user_ids: Collection[str]) -> Self:
        """Return the activity of all users except `user_ids`."""
        return self._filter_users(~pl.col("user").is_in(list(user_ids))) if user_ids else self

    def sample_users(self) -> Self:
        """Return non-robot users with a query or a click, up to MAX_SAMPLE_INTERACTIONS.

        They are taken in hash order, so a log that has grown yields mostly the same users.
        """
        is_eligible = ~pl.col("is_robot") & (pl.col("interaction_count") > 0)
        running_total = (pl.col("interaction_count") * is_eligible).cum_sum()
        return self._filter_users(is_eligible & (running_total <= MAX_SAMPLE_INTERACTIONS))

    def get_human_interactions(self) -> pl.DataFrame:
        """Return `interactions` without the robots' rows."""
        return self.interactions.filter(~self.users["is_robot"].gather(self.interactions["row"]))

    def iter_batches(self) -> Iterator[Self]:
        """Yield batches with bounded user and interaction counts. No user is split across batches."""
        rows = self.interactions["row"]
        boundaries = {*range(0, len(self), USERS_PER_BATCH), *rows.gather_every(_INTERACTIONS_PER_BATCH), len(self)}
        for start, end in pairwise(sorted(boundaries)):
            interactions = self.interactions[rows.search_sorted(start) : rows.search_sorted(end)]
            yield type(self)(self.users[start:end], interactions.with_columns(pl.col("row") - start))

    def _filter_users(self, condition: pl.Expr) -> Self:
        mask = self.users.select(condition).to_series()
        interactions = self.interactions.filter(mask.gather(self.interactions["row"]))
        new_rows = mask.cum_sum().gather(interactions["row"]) - 1
        return type(self)(self.users.filter(mask), interactions.with_columns(row=new_rows))


def _aggregate_events(events: pl.DataFrame) -> pl.DataFrame:
    # An impression's query is dropped, because the query event already counts it.
    events = events.drop_nulls("user").with_columns(query=pl.when(~IS_IMPRESSION).then("query"))
    return events.group_by(_INTERACTION_KEY).agg(pl.col("time").max(), pl.col("count").cast(pl.Int64).sum())


def _merge_interactions(interactions: pl.DataFrame) -> pl.DataFrame:
    """Deduplicate across frames and across equivalent URLs. Partitioning by user greatly reduces peak memory."""
    urls = interactions["item"].filter(interactions["item"].str.contains(r"(?i)^https?://")).unique()
    interactions = interactions.with_columns(pl.col("item").replace(urls, [canonicalize_url(url) for url in urls]))
    partitions = interactions["user"].hash() % _PARTITION_COUNT
    return pl.concat(_aggregate_events(interactions.filter(partitions == index)) for index in range(_PARTITION_COUNT))
