"""The events index: decisions, impressions and clicks. Each is written once, under an id that says what it is."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta

import msgspec

from indexer.client import bulk
from indexer.client.search import iter_pages
from indexer.domain.errors import EngineError
from indexer.domain.events import PERSONAL_FIELDS, StoredEvent
from indexer.domain.types import Json
from indexer.storage.erasure import ErasedUsers
from indexer.storage.retention import get_retention_days, initialize_retention
from indexer.storage.store import Store

INDEX_SUFFIX = "events"
DECISION_TTL = timedelta(days=1)
"""How long impressions and clicks may refer to a decision."""
HAS_PERSONAL_FIELDS: Json = {"bool": {"should": [{"exists": {"field": field}} for field in PERSONAL_FIELDS]}}
"""A query for the events that are not anonymous."""

_PAGE_SIZE = 5_000


def get_time_millis() -> int:
    """Return the Unix time in milliseconds, as events hold it."""
    return time.time_ns() // 1_000_000


def index_exists(store: Store) -> bool:
    """Return whether the prefix has an events index."""
    return any(store.get_name(INDEX_SUFFIX) in index.aliases for index in store.find_indices(INDEX_SUFFIX))


def ensure_index(store: Store) -> None:
    """Create the events index if it is missing. Writes name an alias, so none can recreate it without its mapping."""
    if not index_exists(store):
        initialize_retention(store)
        store.create_index(
            store.get_name(f"{INDEX_SUFFIX}-1"), INDEX_SUFFIX, {}, aliases={store.get_name(INDEX_SUFFIX): {}}
        )


def write_events(store: Store, events: Sequence[StoredEvent]) -> list[bool]:
    """Store `events` durably, and return for each whether it is new. Those of erased users are anonymized."""
    return [not outcome.is_conflict for outcome in _write_events(store, events, bulk.EXPECT_ABSENT)]


def replace_events(store: Store, events: Sequence[StoredEvent]) -> None:
    """Store `events` in place of those with the same ids. Those of erased users are anonymized."""
    _write_events(store, events, None)


def iter_event_batches(store: Store, query: Json | None = None) -> Iterator[list[StoredEvent]]:
    """Yield the events that match `query`, or all of them, in batches ordered by id."""
    for documents in _read_documents(store, query or {"match_all": {}}):
        yield msgspec.convert(documents, list[StoredEvent])


def anonymize_user(store: Store, user: str) -> None:
    """Anonymize the events of `user`, a normalized id. The events stay, for the advertisers' bills."""
    _anonymize_matching(store, {"term": {"user": user}})


def delete_expired(store: Store) -> None:
    """Delete the decisions that are past the prefix's retention period, and anonymize such impressions and clicks.

    A billed event is never moved or summed, so no report changes, however runs overlap or are interrupted.
    """
    if index_exists(store) and (days := get_retention_days(store)):
        expired = {"range": {"time": {"lt": get_time_millis() - timedelta(days) // timedelta(milliseconds=1)}}}
        store.delete_by_query(
            store.get_name(INDEX_SUFFIX), {"bool": {"filter": [expired, {"term": {"action": "decision"}}]}}
        )
        _anonymize_matching(store, {"bool": {"filter": [expired, HAS_PERSONAL_FIELDS]}})


def _write_events(
    store: Store, events: Sequence[StoredEvent], expected_version: Json | None
) -> list[bulk.BulkItemResult]:
    users = {event.user for event in events if event.user}
    erased = ErasedUsers(store).find_erased(users) if users else set()
    writes = [
        bulk.BulkOperation(
            event.id,
            _anonymize_document(msgspec.to_builtins(event)) if event.user in erased else event,
            expected_version,
        )
        for event in events
    ]
    try:
        outcomes = bulk.write_bulk_or_raise(store.engine, store.get_name(INDEX_SUFFIX), writes, require_alias=True)
    except EngineError as error:
        if error.kind != "index_not_found_exception":
            raise
        ensure_index(store)
        outcomes = bulk.write_bulk_or_raise(store.engine, store.get_name(INDEX_SUFFIX), writes, require_alias=True)
    if users - erased:  # An erasure that this second check misses is late enough to see the write.
        for user in ErasedUsers(store).find_erased(users - erased):
            anonymize_user(store, user)
    return outcomes


def _read_documents(store: Store, query: Json) -> Iterator[list[Json]]:
    if index_exists(store):
        store.refresh_index(store.get_name(INDEX_SUFFIX))
        for hits in iter_pages(store.engine, store.get_name(INDEX_SUFFIX), {"query": query}, _PAGE_SIZE):
            yield [hit["_source"] for hit in hits]


def _anonymize_matching(store: Store, query: Json) -> None:
    for documents in _read_documents(store, query):
        writes = [bulk.BulkOperation(document["id"], _anonymize_document(document)) for document in documents]
        bulk.write_bulk_or_raise(store.engine, store.get_name(INDEX_SUFFIX), writes, require_alias=True)
    store.refresh_index(store.get_name(INDEX_SUFFIX))


def _anonymize_document(document: Json) -> Json:
    return {field: value for field, value in document.items() if field not in PERSONAL_FIELDS}
