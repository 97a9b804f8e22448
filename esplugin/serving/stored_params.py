"""Reads the template parameters that indexing and learning have stored for pages and users."""

import threading
from collections.abc import Hashable

from cachetools import TTLCache

from indexer.client.engine import build_path
from indexer.client.runtime import Runtime
from indexer.client.search import get_hits
from indexer.domain.errors import EngineError, NotFoundError
from indexer.domain.limits import MAX_ID_BYTES
from indexer.domain.normalization import normalize_user
from indexer.domain.template_params import TemplateParams
from indexer.domain.types import Json
from indexer.domain.urls import canonicalize_url
from indexer.storage.generations import Generations
from indexer.storage.store import Store

_MAX_CACHE_ENTRIES = 20_000
"""About 60 MB of pages' parameters."""


class StoredParamsReader:
    """Looks up pages and users, and caches each result for `cache_seconds`. Thread-safe."""

    def __init__(self, runtime: Runtime, store: Store, cache_seconds: float) -> None:
        self._runtime, self._store = runtime, store
        self._is_caching = cache_seconds > 0
        self._cache: TTLCache[Hashable, Json] = TTLCache(_MAX_CACHE_ENTRIES, cache_seconds)
        self._cache_lock = threading.Lock()

    async def get_page(self, key: str, fields: tuple[str, ...]) -> Json:
        """Return the hit, with `fields`, of the page whose id or URL is `key`. Raise `NotFoundError` if none has it."""
        if (hit := self._get_cached((key, fields))) is None:
            hit = await self._fetch_by_id("pages", key, fields) or await self._fetch_page_by_url(key, fields)
            self._set_cached((key, fields), hit)
        return hit

    async def get_user_params(self, user: str) -> TemplateParams:
        """Return the parameters of `user`, ignoring padding around the id. They are empty for an unknown user."""
        user = normalize_user(user)
        if (params := self._get_cached(user)) is None:
            hit = await self._fetch_by_id("users", user, ("match_params",)) if user else None
            params = hit["_source"].get("match_params", {}) if hit else {}
            if len(user) <= MAX_ID_BYTES:
                self._set_cached(user, params)
        return TemplateParams.from_json(params)

    def _get_cached(self, key: Hashable) -> Json | None:
        if not self._is_caching:
            return None
        with self._cache_lock:
            return self._cache.get(key)

    def _set_cached(self, key: Hashable, value: Json) -> None:
        if self._is_caching:
            with self._cache_lock:
                self._cache[key] = value

    async def _fetch_by_id(self, kind: str, document_id: str, fields: tuple[str, ...]) -> Json | None:
        if len(document_id.encode()) > MAX_ID_BYTES:
            return None
        path = f"{build_path(self._store.get_name(kind), '_doc', document_id)}?_source_includes={','.join(fields)}"
        hit: Json | None = await self._runtime.request("GET", path, ignore_statuses=(404,))
        return hit

    async def _fetch_page_by_url(self, url: str, fields: tuple[str, ...]) -> Json:
        pages = Generations(self._store, "pages")
        body = {
            "query": {"term": {"canonical_url": canonicalize_url(url)}},
            "sort": [{"id": {"order": "asc"}}],
            "size": 1,
            "track_total_hits": False,
            "_source": {"includes": fields},
        }
        try:
            hits = get_hits(await self._runtime.request("POST", build_path(pages.alias, "_search"), body))
        except EngineError:
            await self._runtime.run_blocking(pages.require_live)
            raise
        if not hits:
            raise NotFoundError(f"{pages.alias} has no page with the id or URL {url!r}. Index it, or match its text.")
        return hits[0]
