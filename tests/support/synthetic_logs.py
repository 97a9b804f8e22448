"""Synthetic logs of users with known interests."""

import random
from datetime import UTC, datetime, timedelta

import polars as pl

from indexer.domain.event_frames import EVENT_SCHEMA

TOPICS = ("coffee", "cycling", "garden", "guitar")
START_TIME = datetime(2026, 1, 1, tzinfo=UTC)


def build_event(user, action, day=0.0, query=None, item=None):
    return {"user": user, "action": action, "time": START_TIME + timedelta(days=day), "query": query, "item": item}


def get_topic(user):
    return user.partition("-")[0]


def generate_searches(user, topic, count=8, days=(0, 30), seed=0):
    """Return `count` queries, 90% of them on `topic`, each followed by a click on one of its topic's ten ads."""
    rng = random.Random(f"{user} {seed}")
    events = []
    for _ in range(count):
        search_topic, day = topic if rng.random() < 0.9 else rng.choice(TOPICS), rng.uniform(*days)
        query = f"{search_topic} {search_topic}{rng.choice('abcdefgh')} {rng.choice(['buy', 'best', 'cheap'])}"
        events += [
            build_event(user, "query", day, query),
            build_event(user, "click", day, query, f"{search_topic}-{rng.randrange(10)}"),
        ]
    return events


def generate_events(topics=TOPICS, users_per_topic=50, seed=0):
    """Return the events of `users_per_topic` users for each of `topics`. A user id starts with its topic, as in
    `coffee-7`."""
    return [
        row
        for topic in topics
        for index in range(users_per_topic)
        for row in generate_searches(f"{topic}-{index}", topic, seed=seed)
    ]


def build_event_frame(events):
    return pl.DataFrame([{"count": 1} | row for row in events], schema=EVENT_SCHEMA)


def to_log_rows(events):
    """Return `events` with ISO times, as in a log file."""
    return [row | {"time": row["time"].isoformat()} for row in events]
