"""Turns typed queries into the template's `plan` parameter, with the live ads' term statistics."""

import threading
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from indexer.domain.errors import NotFoundError
from indexer.domain.template_params import TemplateParams
from indexer.domain.types import Json
from indexer.encoders import Encoder, require_matching_encoder
from indexer.encoders.static import StaticEncoder
from indexer.models.relevance.model import apply_feedback
from indexer.models.relevance.plan import compile_query
from indexer.models.relevance.query import ParsedQuery, add_feedback_terms, parse_query
from indexer.models.relevance.statistics import TermStatistics
from indexer.models.relevance.thesaurus import Thesaurus
from indexer.numeric.vectors import Vector, decode_stored_vector
from indexer.storage import model_store
from indexer.storage.ad_search import search_ads
from indexer.storage.generations import Generation
from indexer.storage.store import Store

STATISTICS_FAMILY, NEW_TERMS_FAMILY = "statistics", "new_terms"
"""A generation's `_meta` has the id of each model under the name of its family."""
_FEEDBACK_PARAMS = TemplateParams(size=3, window=50, floor=0, ignore_bids=True)


class QueryPlanner:
    """Plans queries for one generation of ads at a time. Thread-safe."""

    def __init__(self, store: Store, encoder: Encoder) -> None:
        self._store, self._encoder = store, encoder
        self._load_lock = threading.Lock()
        self._loaded: tuple[tuple[str | None, ...], _Models] | None = None

    def build_params(self, queries: Sequence[str], ads: Generation | None) -> list[TemplateParams]:
        """Return the `query` and `plan` of each of `queries`. Verbose queries cost one round trip, for feedback."""
        if ads is None:
            return [TemplateParams(query=query) for query in queries]
        models = self.load_models(ads)
        parsed = [parse_query(query, models.statistics, models.thesaurus) for query in queries]
        vectors = [models.embed_query(query) for query in parsed]
        params = [
            TemplateParams(query=text, plan=compile_query(query, models.statistics, vector))
            for text, query, vector in zip(queries, parsed, vectors, strict=True)
        ]
        if indices := [index for index, query in enumerate(parsed) if query.is_verbose]:
            requests = [params[index] | _FEEDBACK_PARAMS for index in indices]
            for index, hits in zip(indices, search_ads(self._store, "query-feedback", requests), strict=True):
                params[index] |= models.build_feedback_params(parsed[index], vectors[index], hits)
        return params

    def load_models(self, ads: Generation) -> _Models:
        """Return the models of `ads`, loading them if needed. Raise `RefusedError` if another encoder embedded it."""
        key = ads.meta[STATISTICS_FAMILY], ads.meta.get(NEW_TERMS_FAMILY), ads.meta["encoder"]
        with self._load_lock:
            if self._loaded is None or self._loaded[0] != key:
                statistics_id, new_terms_id, fingerprint = key
                statistics = load_statistics(self._store, statistics_id)
                if new_terms_id:
                    statistics = statistics.add_terms(load_new_terms(self._store, ads))
                if fingerprint:
                    require_matching_encoder(self._encoder, fingerprint)
                self._loaded = key, _Models(statistics, self._encoder.static if fingerprint else None)
            return self._loaded[1]


def load_statistics(store: Store, model_id: str) -> TermStatistics:
    """Return the stored term statistics `model_id`."""
    return TermStatistics.from_bytes(model_store.load_model(store, model_id))


def load_new_terms(store: Store, ads: Generation) -> TermStatistics:
    """Return the statistics of the terms that updates have added to `ads`."""
    if model_id := ads.meta.get(NEW_TERMS_FAMILY):
        with suppress(NotFoundError):  # A later update or rebuild has just pruned it.
            return load_statistics(store, model_id)
    return TermStatistics()


class _Models:
    def __init__(self, statistics: TermStatistics, encoder: StaticEncoder | None) -> None:
        self.statistics, self._encoder = statistics, encoder
        self.thesaurus = Thesaurus(statistics, encoder) if encoder else None

    def embed_query(self, query: ParsedQuery) -> Vector | None:
        if self._encoder is None or not query.semantic_text:
            return None
        vector: Vector = self._encoder.embed_texts([query.semantic_text])[0]
        return vector if vector.any() else None

    def build_feedback_params(self, query: ParsedQuery, vector: Vector | None, hits: list[Json]) -> TemplateParams:
        """Feedback makes the nearest ads seem relevant to any query, so their earlier relevance is the `confidence`."""
        ranked = sorted((hit for hit in hits if hit["_score"] > 0), key=_get_rank_key)
        if not ranked:
            return TemplateParams()
        fields = [hit["fields"] for hit in ranked]
        ad_vectors = [decode_stored_vector(each["vector"][0]) for each in fields if "vector" in each]
        if vector is not None and ad_vectors and self.statistics.mean_vector:
            vector = apply_feedback(vector, np.array(ad_vectors), np.array(self.statistics.mean_vector, np.float32))
        titles = [title for each in fields for title in each.get("title.value", ())]
        plan = compile_query(add_feedback_terms(query, titles, self.statistics), self.statistics, vector)
        return TemplateParams(plan=plan, confidence=ranked[0]["_score"])


def _get_rank_key(hit: Json) -> tuple[float, str]:
    return -hit["_score"], hit["_id"]
