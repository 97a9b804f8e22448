"""Adds the fields that the published spelling, category and segment models predict to a document."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from indexer.domain.records import Ad, Page
from indexer.domain.types import Json
from indexer.enrichment.documents import LEARNED_FIELDS, build_category_path
from indexer.storage import model_store
from indexer.storage.generations import RecordKind
from indexer.storage.model_loader import ModelLoader
from indexer.storage.store import Store


class Enricher[R](Protocol):
    """One published model, applied to records of type `R`."""

    def compute_fields(self, records: Sequence[R], documents: Sequence[Json]) -> list[Json]:
        """Return the predicted fields of each of `records`. Their vectors are read from `documents`."""


# Each enricher is imported only once its model is published, since the models' libraries are slow to import.
def _load_spelling_enricher(store: Store, model_id: str) -> Enricher[Ad]:
    from indexer.enrichment.spelling_fields import SpellingEnricher

    return SpellingEnricher(store, model_id)


def _load_category_enricher(store: Store, model_id: str) -> Enricher[Ad | Page]:
    from indexer.enrichment.category_fields import CategoryEnricher

    return CategoryEnricher(store, model_id)


def _load_segment_enricher(store: Store, model_id: str) -> Enricher[Ad]:
    from indexer.enrichment.segment_fields import SegmentEnricher

    return SegmentEnricher(store, model_id)


_LOADERS: Mapping[RecordKind, Mapping[str, Callable[[Store, str], Enricher[Any]]]] = {
    "ads": {
        "spelling": _load_spelling_enricher,
        "categories": _load_category_enricher,
        "segments": _load_segment_enricher,
    },
    "pages": {"categories": _load_category_enricher},
}
"""The loader of each model family that applies to a record kind."""


class RecordEnricher:
    """Applies the current models to one kind of record, and checks for newer models after `ttl_seconds`."""

    def __init__(self, store: Store, kind: RecordKind, ttl_seconds: float = 0) -> None:
        self._store = store
        self._loaders = {
            family: ModelLoader(store, family, partial(load, store), ttl_seconds)
            for family, load in _LOADERS[kind].items()
        }

    def warm(self) -> None:
        """Load the current models now. From then on, only this method checks for newer ones."""
        for loader in self._loaders.values():
            loader.warm()

    def get_model_ids(self) -> dict[str, str]:
        """Return the id of each published model that applies to these records, by family. This is never cached."""
        model_ids = model_store.get_current_models(self._store)
        return {family: model_ids[family] for family in self._loaders if family in model_ids}

    def add_learned_fields(self, records: Sequence[Ad | Page], documents: Sequence[Json]) -> None:
        """Replace the learned fields of the records' `documents` in place. They must already have their vectors."""
        for record, document in zip(records, documents, strict=True):
            for name in LEARNED_FIELDS:
                document.pop(name, None)
            if record.category:
                document |= {"category": record.category, "category_confidence": 1.0, "category_source": "given"}
        for enricher in filter(None, (loader.get() for loader in self._loaders.values())):
            for document, fields in zip(documents, enricher.compute_fields(records, documents), strict=True):
                document |= {name: value for name, value in fields.items() if value not in (None, [], "")}
        for document in documents:
            if "category" in document:
                document["category_path"] = build_category_path(document["category"])
