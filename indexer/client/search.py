"""Searches, reads by id, and iteration over entire indices."""

from collections.abc import Iterator, Sequence

from indexer.client.engine import Engine, build_path
from indexer.domain.errors import EngineError
from indexer.domain.types import Json

DEFAULT_PAGE_SIZE = 500
_KEEP_ALIVE = "10m"


def get_hits(response: Json) -> list[Json]:
    """Return the hits of a search response."""
    hits: list[Json] = response["hits"]["hits"]
    return hits


def search_hits(engine: Engine, index: str, body: Json) -> list[Json]:
    """Search `index`, without counting all matches, and return the hits."""
    return get_hits(engine.request("POST", build_path(index, "_search"), {"track_total_hits": False} | body))


def multi_get(engine: Engine, index: str, ids: Sequence[str]) -> list[Json]:
    """Return the GET response for each of `ids`, found or not. It is realtime: it needs no refresh."""
    responses: list[Json] = engine.request("POST", build_path(index, "_mget"), {"ids": ids})["docs"] if ids else []
    return responses


def get_sources(engine: Engine, index: str, ids: Sequence[str]) -> dict[str, Json]:
    """Return the `_source` of those of `ids` that exist, by id."""
    return {response["_id"]: response["_source"] for response in multi_get(engine, index, ids) if response["found"]}


def iter_pages(engine: Engine, index: str, body: Json, page_size: int = DEFAULT_PAGE_SIZE) -> Iterator[list[Json]]:
    """Yield pages of hits, ordered by the `id` field. Each page is read when it is requested, so none is stale."""
    body = body | {"size": page_size, "sort": [{"id": {"order": "asc"}}]}
    while hits := search_hits(engine, index, body):
        yield hits
        body["search_after"] = hits[-1]["sort"]


def scroll_documents(engine: Engine, index: str) -> Iterator[Json]:
    """Yield every hit of any index, as of the scroll's start. Raises `EngineError` if some were skipped."""
    body = {"size": DEFAULT_PAGE_SIZE, "sort": ["_doc"], "track_total_hits": True}
    response = engine.request("POST", build_path(index, "_search"), body, params={"scroll": _KEEP_ALIVE})
    remaining_count = response["hits"]["total"]["value"]
    try:
        while hits := get_hits(response):
            yield from hits
            remaining_count -= len(hits)
            response = engine.request(
                "POST", "/_search/scroll", {"scroll": _KEEP_ALIVE, "scroll_id": response["_scroll_id"]}
            )
    finally:
        if "_scroll_id" in response:
            engine.request("DELETE", "/_search/scroll", {"scroll_id": response["_scroll_id"]}, ignore_statuses=(404,))
    if remaining_count:  # A request that is repeated after a dropped connection skips a page.
        raise EngineError(f"{remaining_count:,} documents of {index} were missing from its scroll. Try again.")
