"""Searches the ads with a stored template, with the same result on any number of shards."""

import hashlib
import math
from collections.abc import Sequence

import msgspec

from indexer.client.runtime import Runtime, SyncRuntime, run_sync
from indexer.client.search import get_hits
from indexer.domain.errors import EngineError
from indexer.domain.template_params import SkipParams, TemplateParams
from indexer.domain.types import Json
from indexer.storage.store import Store
from indexer.storage.template_defaults import get_window_size

DFS_SEARCH_TYPE = "search_type=dfs_query_then_fetch"
"""Scores by the term statistics of the index, not of each shard. On one shard the engine skips the extra phase."""
_MAX_KEY_BYTES = 48
"""A name may have 8,000 bytes, so a hundred in `skip` would exceed the limit of 1 MB for a rendered template."""


def search_ads(store: Store, template: str, requests: Sequence[TemplateParams], index: str = "") -> list[list[Json]]:
    """Run `search_ads_async` in the calling thread."""
    return run_sync(search_ads_async(SyncRuntime(store.engine), store, template, requests, index))


async def search_ads_async(
    runtime: Runtime, store: Store, template: str, requests: Sequence[TemplateParams], index: str = ""
) -> list[list[Json]]:
    """Return the hits of the stored `template` for each of `requests`, fetched in one round trip.

    `index` defaults to the live ads. The engine rescores a full window on each shard, so the window is divided by the
    shard count. Every response reports that count, and the search is repeated only if it has changed.
    """
    index = index or store.get_name("ads")
    template_id = store.get_name(template)
    requests = [params.replace(skip=_shorten_keys(params.skip)) if params.skip else params for params in requests]
    while requests:
        shard_count = store.shard_counts.get(index, 1)
        bodies = [{"id": template_id, "params": _divide_window(template, params, shard_count)} for params in requests]
        try:
            responses = await _send_searches(runtime, index, bodies)
        except EngineError as error:
            if "unable to find script" in str(error):
                raise EngineError(
                    f"The scripts of the prefix {store.prefix!r} aren't installed. Run `esplugin install` for it."
                ) from error
            raise
        if responses[0]["_shards"]["total"] == shard_count:
            return [get_hits(response) for response in responses]
        store.shard_counts[index] = responses[0]["_shards"]["total"]
    return []


def compute_key_digest(key_type: str, key: str) -> str | None:
    """Return the indexed digest of a long key in `skip.families` or `skip.advertisers`, or None for a short one."""
    encoded = msgspec.json.encode(key)
    return hashlib.sha256(key_type.encode() + encoded).hexdigest()[:32] if len(encoded) > _MAX_KEY_BYTES else None


def _shorten_keys(skip: SkipParams) -> SkipParams:
    short_keys: dict[str, list[str]] = {"families": [], "advertisers": [], "digests": [*skip.digests]}
    for key_type, keys in (("families", skip.families), ("advertisers", skip.advertisers)):
        for key in keys:
            digest = compute_key_digest(key_type, key)
            short_keys["digests" if digest else key_type].append(digest or key)
    return SkipParams(**short_keys)


def _divide_window(template: str, params: TemplateParams, shard_count: int) -> TemplateParams:
    if shard_count <= 1:
        return params
    return params.replace(window=math.ceil(get_window_size(template, params) / shard_count))


async def _send_searches(runtime: Runtime, index: str, bodies: Sequence[Json]) -> list[Json]:
    if len(bodies) == 1:
        return [await runtime.request("POST", f"/{index}/_search/template?{DFS_SEARCH_TYPE}", bodies[0])]
    lines = b"".join(b"{}\n%b\n" % msgspec.json.encode(body) for body in bodies)
    try:
        response = await runtime.request("POST", f"/{index}/_msearch/template?{DFS_SEARCH_TYPE}", ndjson=lines)
    except EngineError as error:
        if "no requests added" in str(error):  # No template rendered. Only a single search reports the reason.
            await _send_searches(runtime, index, bodies[:1])
        raise
    responses: list[Json] = response["responses"]
    return responses
