"""Recomputes the learned fields of the indexed ads and pages with the current models."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from indexer.client.bulk import EXPECT_ABSENT, BulkOperation, write_bulk_or_raise
from indexer.client.search import iter_pages
from indexer.domain.errors import InputError, RefusedError
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad, Page
from indexer.domain.types import Json
from indexer.encoders import Encoder
from indexer.enrichment.documents import merge_category_params, parse_record
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.record_enricher import RecordEnricher
from indexer.enrichment.relevance_fields import build_relevance_fields
from indexer.indexing.ads import AdCollection
from indexer.indexing.learners import LearnerContext, LearnerName
from indexer.indexing.writer import GenerationWriter
from indexer.storage.generations import Generation, GenerationRole, Generations, RecordKind
from indexer.storage.journal import Journal
from indexer.storage.lease import Lease
from indexer.storage.rewrite import rewrite_documents
from indexer.storage.store import Store

_BATCH_SIZE = 1_000
_MAX_DELETED_RATIO = 0.05
"""Deleted copies of rewritten ads count in the term statistics. Above this ratio, they would distort the scores."""


@contextmanager
def lease_and_backfill(context: LearnerContext, name: LearnerName) -> Iterator[Lease]:
    """Hold the lease of the learner `name` while the block publishes a model, then backfill the live records."""
    context.store.check_formats()
    with Lease(context.store, name) as lease:
        yield lease
    Backfiller(context.store, context.encoder, context.progress).backfill_live()


@dataclass(frozen=True)
class Backfiller:
    """Rewrites the generations whose `_meta` lists other models under `learned` than the current ones."""

    store: Store
    encoder: Encoder
    progress: ProgressReporter

    def backfill_live(self) -> None:
        """Backfill the live ads and the live pages."""
        self.backfill("ads", ["live"])
        self.backfill("pages", ["live"])

    def backfill(self, kind: RecordKind, roles: Sequence[GenerationRole]) -> None:
        """In the generations with `roles`, rewrite the records whose learned fields differ from the current models'."""
        generations, enricher = Generations(self.store, kind), RecordEnricher(self.store, kind)
        while True:  # Repeat if a model was published meanwhile, since this pass may have overwritten its backfill.
            model_ids = enricher.get_model_ids()
            candidates = generations.find_by_role(*roles)
            stale = [generation for generation in candidates if generation.meta["learned"] != model_ids]
            if not stale:
                return
            for generation in stale:
                with generations.suppress_errors_if_deleted(generation):
                    generations.update_meta(generation, {"learned": None})
                    self._rewrite_fields(kind, generation, enricher)
                    if (kind, generation.role) == ("ads", "live"):
                        self._purge_deleted_documents(generation, {"learned": model_ids}, enricher)
                    generations.update_meta(generation, {"learned": model_ids})  # Suppressed if a copy replaced it.

    def _rewrite_fields(self, kind: RecordKind, generation: Generation, enricher: RecordEnricher) -> None:
        on_progress = self.progress(f"Writing the {kind}' fields", self.store.count_documents(generation.name))
        record_type: Any = Ad if kind == "ads" else Page

        def add_fields(documents: list[Json]) -> None:
            records = [parse_record(document, record_type) for document in documents]
            previous_corrections = [document.get("corrected") for document in documents]
            enricher.add_learned_fields(records, documents)
            for record, document, corrections in zip(records, documents, previous_corrections, strict=True):
                if kind == "pages":
                    document["match_params"] = merge_category_params(document["match_params"], document)
                elif document.get("corrected") != corrections:
                    document |= build_relevance_fields(record, document.get("corrected", ()))
            on_progress(len(documents))

        rewrite_documents(self.store, generation, {"match_all": {}}, add_fields, _BATCH_SIZE)

    def _purge_deleted_documents(self, live: Generation, meta: Json, enricher: RecordEnricher) -> None:
        """Merge the live ads and, if too many deleted documents remain, replace them with a copy that has `meta`.

        A merge retains the soft deletes of the last 30 seconds, for replica recovery. Only a new index has none.
        """
        ads = AdCollection(self.store)
        generations = ads.generations
        if generations.get_deleted_ratio(live) <= _MAX_DELETED_RATIO:
            return
        self.progress("Merging", None)
        generations.force_merge(live)
        # A running rebuild creates a new index anyway, and a change in flight may need an unavailable encoder.
        with suppress(RefusedError, InputError), Lease(self.store, "ads") as lease:
            generations.drop_abandoned()
            is_replaced = live.name != generations.require_live().name
            if is_replaced or generations.get_deleted_ratio(live) <= _MAX_DELETED_RATIO:
                return
            with generations.build_copy(live, meta) as copy:
                for hits in iter_pages(self.store.engine, live.name, {}, _BATCH_SIZE):
                    writes = [BulkOperation(hit["_id"], hit["_source"], expected_version=EXPECT_ABSENT) for hit in hits]
                    write_bulk_or_raise(self.store.engine, copy.write_alias, writes, require_alias=True)
                embedder = Embedder.for_generation(self.store.engine, self.encoder, live.meta, [live])
                GenerationWriter(ads, copy, embedder, enricher).replay_journal(Journal(self.store, "ads"))
                generations.force_merge(copy)
                lease.renew()
