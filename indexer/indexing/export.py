"""Reads every record of a live generation."""

from collections.abc import Iterator
from typing import Any

from indexer.client.search import iter_pages
from indexer.domain.records import Ad, Page
from indexer.domain.types import Json
from indexer.enrichment.documents import (
    CATEGORY_FIELDS,
    LEARNED_FIELDS,
    get_learned_fields,
    has_predicted_category,
    parse_record,
)
from indexer.numeric.concurrency import prefetch_batches
from indexer.readers import convert_to_row
from indexer.storage.generations import Generations, IndexKind
from indexer.storage.store import Store

_SCRIPT_FIELDS = ("affinities", "category_path")


def export_records(store: Store, kind: IndexKind) -> Iterator[Json]:
    """Return the live documents in id order. Raise `NotFoundError` if there is no live generation.

    Ads and pages are returned as rows that `index` reads back to the same records.
    """
    live = Generations(store, kind).require_live()
    record_type: Any = {"ads": Ad, "pages": Page}.get(kind)
    if record_type:
        source_filter: Json = {"includes": (*record_type.__struct_fields__, *LEARNED_FIELDS)}
    else:
        source_filter = {"excludes": ["match_params"]}
    body = {"_source": source_filter}
    documents = (hit["_source"] for hits in prefetch_batches(iter_pages(store.engine, live.name, body)) for hit in hits)
    if record_type is None:
        return documents
    return (
        convert_to_row(parse_record(document, record_type)) | _get_learned_columns(document) for document in documents
    )


def _get_learned_columns(document: Json) -> Json:
    """Return the learned fields to export. The column `learned` tells the readers that the user did not set them."""
    fields = {name: value for name, value in get_learned_fields(document).items() if name not in _SCRIPT_FIELDS}
    if fields.keys() <= set(CATEGORY_FIELDS) and not has_predicted_category(document):
        return {}
    return fields | {"learned": True}
