"""Fits the ads' term statistics during a rebuild. An update adds its new terms, and changes no other count."""

from typing import Any

from msgspec.structs import replace

from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.query_planner import NEW_TERMS_FAMILY, STATISTICS_FAMILY, load_new_terms, load_statistics
from indexer.indexing.spool import Spool
from indexer.models.relevance.signature import analyze_ad
from indexer.models.relevance.statistics import TermStatistics
from indexer.storage import model_store
from indexer.storage.generations import Generations
from indexer.storage.lease import Lease

_SAMPLE_SIZE = 100_000
_VECTOR_SAMPLE_SIZE = 1_000


def fit_statistics(
    generations: Generations, spool: Spool[Ad], embedder: Embedder | None, progress: ProgressReporter
) -> Json:
    """Fit and save the statistics of the ads in `spool`, and return the `_meta` entry with their id."""
    progress("Counting the ads' terms", None)
    statistics = TermStatistics.from_ads(map(analyze_ad, spool.sample_records(_SAMPLE_SIZE)))
    if embedder and len(spool):
        vectors = embedder.compute_ad_vectors(list(spool.sample_records(_VECTOR_SAMPLE_SIZE)))
        statistics = replace(statistics, mean_vector=vectors.mean(axis=0).round(5).tolist())
    return {STATISTICS_FAMILY: model_store.save_model(generations.store, STATISTICS_FAMILY, statistics.to_bytes())}


def add_new_terms(generations: Generations, spool: Spool[Any]) -> None:
    """Record the terms that the titles in `spool` add to the live inventory, for synonyms and prefixes to find."""
    store, live = generations.store, generations.require_live()
    updated = TermStatistics.from_ads(map(analyze_ad, spool.sample_records(_SAMPLE_SIZE)))
    added = updated.exclude_terms(load_statistics(store, live.meta[STATISTICS_FAMILY]))
    if not added.exclude_terms(load_new_terms(store, live)).title_frequencies:
        return
    with Lease(store, NEW_TERMS_FAMILY, blocking=True):  # Updates may run concurrently.
        live = generations.require_live()
        previous_id = live.meta.get(NEW_TERMS_FAMILY)
        added = load_new_terms(store, live).add_terms(added)
        model_id = model_store.save_model(store, NEW_TERMS_FAMILY, added.to_bytes())
        if model_id != previous_id:
            # The previous model is retained for the readers that have cached this generation's `_meta`.
            retained = [
                each.meta.get(NEW_TERMS_FAMILY) for each in generations.find_by_role("live", "previous", "building")
            ]
            generations.update_meta(live, {NEW_TERMS_FAMILY: model_id})
            model_store.prune_models(store, NEW_TERMS_FAMILY, [model_id, *filter(None, retained)])
