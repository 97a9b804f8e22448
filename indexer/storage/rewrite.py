"""Rewrites a generation's documents in place, concurrently with other writers."""

from collections.abc import Callable, Iterable

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.search import iter_pages, multi_get
from indexer.domain.types import Json
from indexer.numeric.concurrency import map_concurrently
from indexer.storage.generations import Generation
from indexer.storage.store import Store


def rewrite_documents(
    store: Store, generation: Generation, query: Json, update_fields: Callable[[list[Json]], None], page_size: int
) -> int:
    """Pass the documents that match `query` to `update_fields`, store those it changes, and return their count.

    A document that is written concurrently is read and updated again. One that is deleted concurrently stays deleted.
    """

    def build_operations(hits: list[Json]) -> list[BulkOperation]:
        update_fields(documents := [dict(hit["_source"]) for hit in hits])
        pairs = zip(hits, documents, strict=True)
        return [
            BulkOperation(hit["_id"], document, expected_version=hit)
            for hit, document in pairs
            if document != hit["_source"]
        ]

    def send_operations(operations: list[BulkOperation]) -> tuple[int, list[str]]:
        results = write_bulk_or_raise(store.engine, generation.write_alias, operations, require_alias=True)
        conflicting_ids = [
            operation.id for operation, result in zip(operations, results, strict=True) if result.is_conflict
        ]
        return len(operations) - len(conflicting_ids), conflicting_ids

    def get_existing(ids: list[str]) -> list[Json]:
        return [hit for hit in multi_get(store.engine, generation.name, ids) if hit["found"]]

    def write_pages(pages: Iterable[list[Json]]) -> int:
        page_results = [*map_concurrently(send_operations, map(build_operations, filter(None, pages)))]
        retry_batches = [ids for _, ids in page_results if ids]
        return sum(written_count for written_count, _ in page_results) + (
            write_pages(map(get_existing, retry_batches)) if retry_batches else 0
        )

    store.refresh_index(generation.name)
    written_count = write_pages(
        iter_pages(store.engine, generation.name, {"query": query, "seq_no_primary_term": True}, page_size)
    )
    store.refresh_index(generation.name)
    return written_count
