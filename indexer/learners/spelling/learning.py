"""Fits the speller to the logs and the live ads, publishes it, and indexes the frequent queries."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.search import iter_pages
from indexer.domain.errors import RefusedError
from indexer.domain.limits import MAX_ID_BYTES
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad
from indexer.domain.template_params import TemplateParams
from indexer.domain.types import Json
from indexer.enrichment.ad_text import get_ad_text, get_protected_text
from indexer.enrichment.query_planner import QueryPlanner
from indexer.enrichment.speller import PROTECTED_WORDS_FAMILY
from indexer.indexing import backfill
from indexer.indexing.learners import LearnerContext
from indexer.indexing.logs import LogSource
from indexer.indexing.retirement import MIN_RETAINED_FRACTION
from indexer.learners.spelling.metadata import EVIDENCE_FAMILY, MODEL_FAMILY, get_ads_version, load_current_meta
from indexer.learners.spelling.options import SpellingOptions, SpellingResult
from indexer.models.spelling.components import Component, parse_components
from indexer.models.spelling.evidence import AdEvidence, LogEvidence, collect_ad_evidence, collect_log_evidence
from indexer.models.spelling.misspellings import build_misspelling_table
from indexer.models.spelling.model import flatten_model
from indexer.models.spelling.speller import Speller, Suggestion
from indexer.models.spelling.tokens import tokenize_folded
from indexer.models.spelling.training import fit_model
from indexer.numeric.concurrency import prefetch_batches
from indexer.numeric.serialization import serialize_arrays
from indexer.readers.formats.files import read_lines
from indexer.storage import model_store
from indexer.storage.generations import Generation, Generations
from indexer.storage.lease import Lease
from indexer.storage.store import Store

_AD_FIELDS = ["id", "title", "body", "headlines", "descriptions", "keywords", "advertiser", "attributes"]
_BATCH_SIZE = 5_000


def learn_from_logs(context: LearnerContext, logs: LogSource, options: SpellingOptions) -> SpellingResult:
    """Count `logs`, then fit and publish a model, holding the spelling lease.

    Raise `RefusedError` if `logs` is the events index and is much smaller than the log of the current model.
    """
    store, custom_words = context.store, read_custom_words(options.words, logs)
    disabled = parse_components(options.without)
    # This raises if a foreign index has the alias's name, before anything is created.
    Generations(store, "queries").get_live()
    with backfill.lease_and_backfill(context, "spelling") as lease:
        evidence, meta = collect_log_evidence(logs.iter_frames()), load_current_meta(store)
        if meta and not logs.sources and evidence.search_count < MIN_RETAINED_FRACTION * meta["searches"]:
            raise RefusedError(
                f"The events index must have at least {MIN_RETAINED_FRACTION:.0%} of the {meta['searches']:,} "
                f"searches that spelling was learned from, got {evidence.search_count:,}. "
                "Nothing was changed. Pass a LOG instead."
            )
        return _fit_and_publish(context, lease, evidence, custom_words, disabled)


def refit_model(context: LearnerContext, lease: Lease, evidence: LogEvidence, meta: Json) -> None:
    """Fit and publish a model from `evidence` and the live ads, with the options in a model's `meta`."""
    _fit_and_publish(context, lease, evidence, meta["words"], parse_components(meta["without"]))


def load_evidence(store: Store, meta: Json) -> LogEvidence:
    """Return the log counts that the model with this `meta` was fitted to."""
    return LogEvidence.from_bytes(model_store.load_model(store, meta["log"], skip_cache=True))


def read_custom_words(source: os.PathLike[str] | str | Iterable[str], logs: LogSource) -> list[str]:
    """Return the distinct folded words of `source`, sorted. A path is read in the encoding of `logs`."""
    lines = read_lines(Path(source), logs.dialect.encoding) if isinstance(source, str | os.PathLike) else source
    return sorted({word for line in lines for word in tokenize_folded(line)})


def read_ad_evidence(store: Store, custom_words: list[str], progress: ProgressReporter) -> AdEvidence:
    """Return the counts from the live ads, with `custom_words` among the protected words."""

    def iter_batches(live: Generation) -> Iterator[tuple[list[str], list[str]]]:
        on_progress = progress("Reading the ads", store.count_documents(live.name))
        for hits in prefetch_batches(iter_pages(store.engine, live.name, {"_source": _AD_FIELDS}, _BATCH_SIZE)):
            ads = [msgspec.convert(hit["_source"], Ad) for hit in hits]
            yield [get_ad_text(ad) for ad in ads], [get_protected_text(ad) for ad in ads]
            on_progress(len(ads))

    live = Generations(store, "ads").get_live()
    return collect_ad_evidence(iter_batches(live) if live else (), custom_words)


def _fit_and_publish(
    context: LearnerContext,
    lease: Lease,
    evidence: LogEvidence,
    custom_words: list[str],
    disabled: frozenset[Component],
) -> SpellingResult:
    """The queries generation goes live last, so that an unfinished one tells the next run that this was interrupted."""
    store, progress = context.store, context.progress
    ads_version = get_ads_version(store)
    protected_words_id = model_store.get_current_models(store).get(PROTECTED_WORDS_FAMILY)
    ads = read_ad_evidence(store, custom_words, progress)
    progress("Learning spelling", None)
    model, suspected_typos = fit_model(evidence, ads, disabled)
    speller = Speller(model, disabled)
    misspellings = build_misspelling_table(speller, suspected_typos)
    meta = {"ads": ads_version, "searches": evidence.search_count, "words": custom_words, "without": sorted(disabled)}
    arrays = dict(flatten_model(model), misspellings=np.frombuffer(msgspec.json.encode(misspellings), np.uint8))
    generations = Generations(store, "queries")
    with generations.build_replacement({}) as generation:
        queries = evidence.queries.filter(pl.col("query").str.len_bytes() <= MAX_ID_BYTES)
        corrected_count = _write_queries(context, generation, speller, queries)
        lease.renew()
        evidence_id = model_store.save_model(store, EVIDENCE_FAMILY, evidence.to_bytes())
        model_store.publish_model(store, MODEL_FAMILY, serialize_arrays(arrays, meta | {"log": evidence_id}))
        model_store.prune_models(store, EVIDENCE_FAMILY, [evidence_id])
        if protected_words_id:
            with Lease(store, PROTECTED_WORDS_FAMILY, blocking=True):
                if model_store.get_current_models(store)[PROTECTED_WORDS_FAMILY] == protected_words_id:
                    model_store.publish_model(store, PROTECTED_WORDS_FAMILY, b"[]")
    misspelling_count = sum(map(len, misspellings.values()))
    return SpellingResult(evidence.search_count, ads.ad_count, len(queries), corrected_count, misspelling_count)


def _write_queries(context: LearnerContext, generation: Generation, speller: Speller, queries: pl.DataFrame) -> int:
    """Index `queries` with their suggestions, and return how many have a correction."""
    store = context.store
    planner, ads = QueryPlanner(store, context.encoder), Generations(store, "ads").get_live()
    on_progress, corrected_count = context.progress("Indexing queries", len(queries)), 0
    for batch in queries.iter_slices(_BATCH_SIZE):
        results = list(speller.spell_all(batch["query"]))
        params = planner.build_params([result.suggestion for result in results], ads)
        documents = list(map(_build_query_document, results, params, batch["count"], strict=True))
        writes = [BulkOperation(document["id"], document) for document in documents]
        write_bulk_or_raise(store.engine, generation.write_alias, writes, require_alias=True)
        corrected_count += sum(document["corrected"] for document in documents)
        on_progress(len(batch))
    return corrected_count


def _build_query_document(result: Suggestion, params: TemplateParams, count: int) -> Json:
    is_corrected = result.suggestion != result.query
    params = params.replace(spelled=True, typed=result.query if is_corrected else None)
    return {
        "id": result.query,
        "query": result.query,
        "count": count,
        "suggestion": result.suggestion,
        "confidence": result.confidence,
        "corrected": is_corrected,
        "match_params": params.to_json(),
    }
