"""The retention period of a prefix's events. It is stored in the cluster, so every service applies the same one."""

from indexer.client.engine import build_path
from indexer.storage.store import Store

DEFAULT_RETENTION_DAYS = 90
MIN_RETENTION_DAYS = 2
"""Longer than a decision id is valid, whatever the clocks say."""
MAX_RETENTION_DAYS = 36_500


def get_retention_days(store: Store) -> int | None:
    """Return the stored retention period, or None if there is none, in which case nothing expires."""
    document = store.engine.request("GET", _get_path(store), ignore_statuses=(404,))
    return int(document["_source"]["retention_days"]) if document else None


def set_retention_days(store: Store, days: int) -> None:
    """Store `days` as the retention period, replacing any other."""
    store.ensure_index("settings", "settings")
    store.engine.request("PUT", _get_path(store), {"retention_days": days})


def initialize_retention(store: Store) -> None:
    """Store the default retention period unless one is stored. Call it only while the prefix has no events."""
    store.ensure_index("settings", "settings")
    store.put_if_unchanged(_get_path(store), {"retention_days": DEFAULT_RETENTION_DAYS}, None)


def _get_path(store: Store) -> str:
    return build_path(store.get_name("settings"), "_doc", "retention")
