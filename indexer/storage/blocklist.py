"""The advertisers whose ads the publisher never shows. The search template looks up the list in every request."""

from collections.abc import Callable, Collection
from difflib import get_close_matches

from indexer.client.engine import build_path
from indexer.domain.errors import InputError, NotFoundError
from indexer.domain.normalization import normalize_advertiser
from indexer.domain.types import Json
from indexer.storage.store import Store

MAX_ADVERTISERS = 65_000
"""Below the engines' limit of 65,536 values in a `terms` query."""
_MAX_COMPARED_NAMES = 10_000
_MAX_SUGGESTIONS = 3


def ensure_index(store: Store) -> str:
    """Create the blocklist's index if needed, and return its name. Without that index, searches fail."""
    return store.ensure_index("settings", "settings").name


def block_advertisers(store: Store, names: Collection[str]) -> list[str]:
    """Add `names` to the blocklist, and return all blocked names."""
    if not all(name.strip() for name in names):
        raise InputError(f"An advertiser's name can't be empty, got {list(names)!r}.")
    return (
        _update_blocklist(store, lambda blocked: [*blocked, *(name.strip() for name in names)])
        if names
        else _get_blocked_names(store)
    )


def require_advertisers(store: Store, names: Collection[str]) -> None:
    """Raise `NotFoundError`, with the closest names, if one of `names` is neither blocked nor on a live ad."""
    blocked_keys = {*map(normalize_advertiser, _get_blocked_names(store))}
    for name in names:
        key = normalize_advertiser(name)
        if (
            not key
            or key in blocked_keys
            or store.count_documents(store.get_name("ads"), {"term": {"advertiser_key": key}})
        ):
            continue
        known = {normalize_advertiser(known_name): known_name for known_name in _list_advertisers(store)}
        similar = dict.fromkeys([*(other for other in known if key in other), *get_close_matches(key, known)])
        suggestions = " or ".join(repr(known[other]) for other in list(similar)[:_MAX_SUGGESTIONS])
        raise NotFoundError(
            f"No ad has the advertiser {name!r}, so the blocklist is unchanged. "
            f"{suggestions and f'Did you mean {suggestions}? '}Use --force to block a name before its first ad."
        )


def unblock_advertisers(store: Store, names: Collection[str]) -> list[str]:
    """Remove `names` from the blocklist, and return the remaining names. Raises `NotFoundError` for one not in it."""
    removed_keys = {normalize_advertiser(name) for name in names}
    if unknown_keys := removed_keys - {normalize_advertiser(name) for name in _get_blocked_names(store)}:
        raise NotFoundError(f"{min(unknown_keys)!r} isn't blocked. `esplugin block` lists the blocked advertisers.")
    return _update_blocklist(
        store, lambda blocked: [name for name in blocked if normalize_advertiser(name) not in removed_keys]
    )


def build_document(advertisers: list[str]) -> Json:
    """Return the stored blocklist: the names as they were entered, and the keys that the template looks up."""
    return {"advertisers": advertisers, "advertiser_keys": sorted({*map(normalize_advertiser, advertisers)})}


def _list_advertisers(store: Store) -> list[str]:
    body = {"size": 0, "aggs": {"names": {"terms": {"field": "advertiser", "size": _MAX_COMPARED_NAMES}}}}
    response = store.engine.request("POST", build_path(store.get_name("ads"), "_search"), body, ignore_statuses=(404,))
    return [bucket["key"] for bucket in response["aggregations"]["names"]["buckets"]] if response else []


def _get_blocked_names(store: Store) -> list[str]:
    indices = [index.name for index in store.find_indices("settings") if index.name == store.get_name("settings")]
    response = indices and store.engine.request("GET", build_path(*indices, "_doc", "blocked"), ignore_statuses=(404,))
    return response["_source"]["advertisers"] if response else []


def _update_blocklist(store: Store, transform: Callable[[list[str]], list[str]]) -> list[str]:
    """Store and return `transform` of the current names. It is called again after a concurrent change."""
    target = build_path(ensure_index(store), "_doc", "blocked")
    while True:
        response = store.engine.request("GET", target, ignore_statuses=(404,))
        current_names = response["_source"]["advertisers"] if response else []
        advertisers = sorted(set(transform(current_names)))
        if len(advertisers) > MAX_ADVERTISERS:
            raise InputError(f"At most {MAX_ADVERTISERS:,} advertisers can be blocked, got {len(advertisers):,}.")
        if advertisers == current_names or store.put_if_unchanged(target, build_document(advertisers), response):
            return advertisers
