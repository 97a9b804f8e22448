"""Search logs of any length, a frame at a time."""

import random

import numpy as np
import polars as pl

ROWS_PER_FRAME = 500_000
INTEREST_COUNT, EVENTS_PER_USER = 300, 10
CLICKING_USER_COUNT, CLICK_INTEREST_COUNT, CLICKS_PER_USER, ADS_PER_INTEREST = 6_000, 60, 12, 40


def generate_searches(queries, row_count):
    """Return frames of searches for the speller, sampled from a real log's `queries`."""
    queries = queries.shuffle(0)
    return (
        _generate_search_frame(queries, first, min(ROWS_PER_FRAME, row_count - first))
        for first in range(0, row_count, ROWS_PER_FRAME)
    )


def generate_behaviour(event_count):
    """Return frames of queries and clicks for segments, by users who have three interests each."""
    user_count, step = event_count // EVENTS_PER_USER, ROWS_PER_FRAME // EVENTS_PER_USER
    return (_generate_behaviour_frame(first, min(step, user_count - first)) for first in range(0, user_count, step))


def generate_clicks(ad_count):
    """Yield clicks on an inventory. Each user has two interests, so that every segment slot is used."""
    rng = random.Random(0)
    interests = [rng.sample(range(ad_count), ADS_PER_INTEREST) for _ in range(CLICK_INTEREST_COUNT)]
    for user in range(CLICKING_USER_COUNT):
        topical = rng.sample(interests, 2)
        for _ in range(CLICKS_PER_USER):
            yield {"user": f"user{user}", "action": "click", "item": f"ad{rng.choice(rng.choice(topical))}"}


def _generate_search_frame(queries, first, size):
    """Users who each search five times: popular queries, a long tail of new combinations, and 8% typos."""
    rng = np.random.default_rng(first)
    popular, other = (len(queries) * rng.random(size) ** 4).astype(int), rng.integers(len(queries), size=size)
    columns = {"query": queries.gather(popular), "other": queries.gather(other), "cut": rng.integers(1, 15, size)}
    columns |= {"row": np.arange(first, first + size), "longer": rng.random(size), "typo": rng.random(size)}
    query, cut, row = pl.col("query"), pl.col("cut"), pl.col("row")
    longer = pl.concat_str(query, pl.col("other").str.split(" ").list.last(), separator=" ")
    mistyped = pl.concat_str(query.str.head(cut), query.str.slice(cut + 1))
    return (
        pl.DataFrame(columns)
        .with_columns(query=pl.when(pl.col("longer") < 0.4).then(longer).otherwise(query))
        .select(
            user=row // 5,
            action=pl.lit("query"),
            time=1_750_000_000 + 3 * row,
            query=pl.when(pl.col("typo") < 0.08).then(mistyped).otherwise(query),
        )
    )


def _generate_behaviour_frame(first_user, user_count):
    """A few users are very busy, most queries occur once, and two events in five are clicks."""
    rng, event_count = np.random.default_rng(first_user), user_count * EVENTS_PER_USER
    activity = rng.lognormal(0, 1.2, user_count)
    user = np.concatenate(
        [np.arange(user_count), rng.choice(user_count, event_count - user_count, p=activity / activity.sum())]
    )
    interest = (INTEREST_COUNT * rng.random((user_count, 3)) ** 2).astype(int)[user, rng.integers(3, size=event_count)]

    def sample_names(prefix, topical_fraction):
        topical = rng.random(event_count) < topical_fraction
        ranks = (np.where(topical, 500, 500_000) ** rng.random(event_count)).astype(int)
        return pl.format(prefix + "{}x{}", pl.Series(np.where(topical, interest, INTEREST_COUNT)), pl.Series(ranks))

    clicked = pl.Series(rng.random(event_count) < 0.4)
    return pl.select(
        time=pl.Series(1_770_000_000_000 + rng.integers(90 * 86_400_000, size=event_count)).cast(pl.Datetime("ms")),
        user=pl.format("user-{}", pl.Series(user + first_user)),
        action=pl.when(clicked).then(pl.lit("click")).otherwise(pl.lit("query")),
        query=pl.concat_str(sample_names("w", 0.7), sample_names("w", 0.5), sample_names("w", 0.3), separator=" "),
        item=pl.when(clicked).then(sample_names("ad-", 0.6)),
    )
