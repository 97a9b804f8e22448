"""Operations on a complete collection: rebuild, update and rollback."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from indexer.domain.errors import NotFoundError, RefusedError
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad, Page
from indexer.encoders import Encoder
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.query_planner import NEW_TERMS_FAMILY, STATISTICS_FAMILY
from indexer.enrichment.record_enricher import RecordEnricher
from indexer.indexing.archive import AdArchive
from indexer.indexing.backfill import Backfiller
from indexer.indexing.changes import RecordUpdater
from indexer.indexing.collection import RecordCollection
from indexer.indexing.learners import LearnerContext, Learners, refit_stale_models
from indexer.indexing.missing_bids import resolve_new_ad_bids
from indexer.indexing.pages import PageCollection
from indexer.indexing.reconciliation import Reconciler
from indexer.indexing.rejects import RejectWriter
from indexer.indexing.retirement import Coverage, count_retired_ads, is_sharp_shrink, iter_retired_ads
from indexer.indexing.sources import RecordSource, fill_spool
from indexer.indexing.spool import Spool
from indexer.indexing.statistics import add_new_terms
from indexer.indexing.writer import GenerationWriter
from indexer.storage import blocklist, model_store, scripts
from indexer.storage.generations import Generation
from indexer.storage.journal import Journal
from indexer.storage.lease import Lease

_GENERATION_MODEL_FAMILIES = {"ads": ("vocabulary", STATISTICS_FAMILY, NEW_TERMS_FAMILY), "pages": ("site",)}
"""The model families that are fitted with each generation. Its `_meta` has each model's id under the same key."""


class IndexResult(msgspec.Struct, frozen=True):
    """The result of a rebuild or an update. `loaded` and `rejected` are record counts."""

    kind: str
    loaded: int
    rejected: int
    rejects_file: str | None
    generation: str
    """The name of the live index."""
    notes: tuple[str, ...] = ()
    """The input's unsupported settings, and how each was handled."""
    qualified_ids: dict[str, str] = {}
    """For each ad that was given a qualified id because another advertiser has its own: the id in its file."""
    retired_ids: tuple[str, ...] = ()
    """The ads that were paused because they have left a campaign or feed that the update covers."""
    restored_ids: tuple[str, ...] = ()
    """The ads that `delete` had removed and the input restored."""
    overridden_count: int = 0
    """The number of loaded ads on which a `pause`, `resume` or `bid` is still in effect."""
    expired_override_ids: tuple[str, ...] = ()
    """The ads that lost an override because the file's own value changed."""


@dataclass(frozen=True)
class IndexOptions:
    """The options of a rebuild or an update."""

    vectors: bool = True
    force: bool = False
    """Whether to accept an input that would sharply shrink the collection, a feed or the campaigns."""
    rejects_directory: Path | None = None
    """The directory in which to write invalid rows. If None, the first invalid row raises `InputError`."""
    partial: bool = False
    """Whether an update's campaigns and feeds are deliberately incomplete, so that it retires nothing."""


class IndexBuilder[R: (Ad, Page)]:
    """Loads the ads or the pages, and keeps the models of `learners` and the page profiles consistent with them."""

    def __init__(
        self, collection: RecordCollection[R], encoder: Encoder, progress: ProgressReporter, learners: Learners
    ) -> None:
        self._collection: RecordCollection[R] = collection
        self._encoder, self._progress = encoder, progress
        self._generations = collection.generations
        self._store, self._kind = self._generations.store, collection.kind
        self._journal, self._enricher = Journal(self._store, self._kind), RecordEnricher(self._store, self._kind)
        self._learners, self._context = learners, LearnerContext(self._store, encoder, progress)

    def rebuild(self, source: RecordSource, options: IndexOptions) -> IndexResult:
        """Replace all records with those of `source`, by building a generation and swapping it in atomically.

        Raise `RefusedError` if another rebuild is running or, unless forced, if the collection would shrink sharply.
        """
        self._validate_indices()
        start_position = self._journal.get_position()
        with Lease(self._store, self._kind) as lease:
            result = self._build_generation(source, options, lease, start_position)
        return replace(result, generation=self._refresh_dependents())

    def update(self, source: RecordSource, options: IndexOptions) -> IndexResult:
        """Add the records of `source`, replacing by id. If there is no live generation, build the first one.

        All records are first written to a staging index, so one that the engine rejects changes nothing.
        """
        if self._validate_indices() is None and (result := self._build_first_generation(source, options)):
            return replace(result, generation=self._refresh_dependents())
        scripts.install_if_allowed(self._store)
        live, rejects = self._generations.require_live(), RejectWriter(self._kind, options.rejects_directory)
        if live.meta["encoder"] and not options.vectors:
            raise RefusedError(f"The live {self._kind} have vectors, so an update needs them too. Drop --no-vectors.")
        updater = RecordUpdater(self._collection, self._encoder, self._progress).begin()
        embedder = Embedder.for_generation(self._store.engine, self._encoder, live.meta, [live])
        lease_name = f"update-{secrets.token_hex(4)}"
        with self._open_spool(source, rejects, update=True) as spool, Lease(self._store, lease_name):
            reconciler = self._reconcile_ads(spool, source, rejects, update=True, partial=options.partial)
            staging = self._generations.create("trial", live.meta | {"lease": lease_name})
            with self._generations.drop_on_failure(staging):
                self._load_spool(GenerationWriter(self._collection, staging, embedder, self._enricher), spool, rejects)
                departed_ids = self._find_departed_ids(spool, source, rejects, reconciler, options)
                self._store.refresh_index(staging.name)
                self._prepare_learners(spool)
                if self._kind == "ads":
                    add_new_terms(self._generations, spool)
            batches = ({entry.record.id: entry.record for entry in batch} for batch in spool.iter_batches())
            # Retirements come first: an update that is killed must not leave both versions of an edited ad spending.
            retired: Iterator[Any] = iter_retired_ads(self._store, departed_ids)
            record_count = len(departed_ids) + len(spool)
            reconciler.record_qualified_ids(updater.replace_records(chain(retired, batches), record_count, [staging]))
            self._store.delete_index(staging.name)
            result = replace(self._finish_load(spool, rejects, reconciler), retired_ids=tuple(departed_ids))
        self._finish_interrupted_updates()
        return result

    def rollback(self) -> str:
        """Swap the live generation with the previous one, and return the name of the new live generation.

        Raise `NotFoundError` if there is no previous generation.
        """
        self._validate_indices()
        self._generations.require_live()
        with Lease(self._store, self._kind):
            if not (previous := next(iter(self._generations.find_by_role("previous")), None)):
                raise NotFoundError(f"{self._generations.alias} has no earlier generation to roll back to.")
            self._generations.drop_abandoned()
            if self._enricher.get_model_ids():  # Records that were changed since the swap have other models' fields.
                self._generations.update_meta(previous, {"learned": None})
            vector_sources = [self._generations.require_live(), previous]
            embedder = Embedder.for_generation(self._store.engine, self._encoder, previous.meta, vector_sources)
            writer = GenerationWriter(self._collection, previous, embedder, self._enricher)
            writer.replay_journal(self._journal)  # It lacks the changes that were made while it was not writable.
            self._generations.promote(previous)
            writer.replay_journal(self._journal)
            self._store.refresh_index(previous.name)
        return self._refresh_dependents()

    def _validate_indices(self) -> Generation | None:
        """Return the live generation. Raise if a foreign index has its name, or if any index has another format."""
        self._store.check_formats()
        return self._generations.get_live()

    def _build_first_generation(self, source: RecordSource, options: IndexOptions) -> IndexResult | None:
        """Return None, and build nothing, if a concurrent run has just built it."""
        with Lease(self._store, self._kind) as lease:
            if self._generations.get_live():
                return None
            return self._build_generation(source, options, lease, self._journal.get_position())

    def _build_generation(
        self, source: RecordSource, options: IndexOptions, lease: Lease, start_position: int
    ) -> IndexResult:
        """Build and promote a generation. `source` supersedes only the journal's changes up to `start_position`."""
        scripts.install_if_allowed(self._store)
        self._generations.drop_abandoned()
        rejects = RejectWriter(self._kind, options.rejects_directory)
        with self._open_spool(source, rejects) as spool:
            self._validate_size(spool, rejects, options)
            blocklist.ensure_index(self._store)
            reconciler = self._reconcile_ads(spool, source, rejects, update=False)
            fingerprint = self._encoder.fingerprint if options.vectors else None
            meta = {"encoder": fingerprint, "learned": self._enricher.get_model_ids(), "position": start_position}
            vector_sources = self._generations.find_by_role("live")
            embedder = Embedder.for_generation(self._store.engine, self._encoder, meta, vector_sources)
            meta |= self._collection.fit_generation_meta(spool, embedder, self._progress)
            with self._generations.build_replacement(meta) as generation:
                writer = GenerationWriter(self._collection, generation, embedder, self._enricher)
                self._load_spool(writer, spool, rejects)
                self._validate_size(spool, rejects, options)
                writer.replay_journal(self._journal)
                self._progress("Merging", None)
                self._generations.force_merge(generation)
                if self._kind == "ads":
                    AdArchive(self._store).retain_previous_ads()
                lease.renew()
            self._journal.clear(start_position)
            self._prune_generation_models()
            return self._finish_load(spool, rejects, reconciler)

    def _prune_generation_models(self) -> None:
        retained = self._generations.find_by_role("live", "previous")
        for family in _GENERATION_MODEL_FAMILIES[self._kind]:
            model_ids = [generation.meta[family] for generation in retained if family in generation.meta]
            model_store.prune_models(self._store, family, model_ids)

    def _refresh_dependents(self) -> str:
        """Update what derives from the live generation, and return its name: this may replace it with a copy."""
        refit_stale_models(self._learners, self._context)
        Backfiller(self._store, self._encoder, self._progress).backfill_live()
        PageCollection(self._store, self._encoder).reprofile_stale(self._progress)
        self._finish_interrupted_updates()
        return self._generations.require_live().name

    def _finish_interrupted_updates(self) -> None:
        """Delete the staging index of each interrupted update, and reprofile the pages that it may have left stale."""
        for staging in self._generations.find_by_role("trial"):
            with suppress(RefusedError), Lease(self._store, staging.meta["lease"]):
                if staging in self._generations.find_by_role("trial"):  # Otherwise its update has just succeeded.
                    PageCollection(self._store, self._encoder).reprofile_stale(self._progress)
                    self._store.delete_index(staging.name)

    @contextmanager
    def _open_spool(self, source: RecordSource, rejects: RejectWriter, *, update: bool = False) -> Iterator[Spool[R]]:
        record_type = self._collection.record_type
        with closing(Spool(record_type)) as spool:
            entries = source.iter_entries(record_type, self._store.engine, self._progress, update=update)
            fill_spool(spool, entries, rejects)
            yield spool

    def _reconcile_ads(
        self, spool: Spool[Any], source: RecordSource, rejects: RejectWriter, *, update: bool, partial: bool = False
    ) -> Reconciler:
        reconciler = Reconciler(self._store, update=update, partial=partial)
        if self._kind == "ads":
            reconciler.reconcile(spool, rejects)
            resolve_new_ad_bids(self._store, spool, source, rejects)
        return reconciler

    def _prepare_learners(self, spool: Spool[Any]) -> None:
        if self._kind == "ads":
            for learner in self._learners:
                learner.prepare_ad_update(self._context, spool.iter_records())

    def _find_departed_ids(
        self,
        spool: Spool[Any],
        source: RecordSource,
        rejects: RejectWriter,
        reconciler: Reconciler,
        options: IndexOptions,
    ) -> list[str]:
        if options.partial or self._kind != "ads":
            return []
        coverage = Coverage(self._store, spool, source, rejects)
        return coverage.find_departed_ids(reconciler.shared_counts, force=options.force)

    def _load_spool(self, writer: GenerationWriter[R], spool: Spool[R], rejects: RejectWriter) -> None:
        for entry, reason in writer.load_spool(spool, self._progress(f"Indexing {self._kind}", len(spool))):
            rejects.add_entry(entry, reason)
            spool.remove(entry.record.id)

    def _validate_size(self, spool: Spool[R], rejects: RejectWriter, options: IndexOptions) -> None:
        """Unless forced, raise `RefusedError` if `spool` is empty or much smaller than the live generation."""
        if options.force:
            return
        old_count, new_count = self._store.count_documents(self._generations.alias), len(spool)
        if self._kind == "ads" and is_sharp_shrink(old_count, new_count):
            old_count -= count_retired_ads(self._store)
        if not new_count:
            reason = f"The input holds no usable {self._kind}"
        elif is_sharp_shrink(old_count, new_count):
            reason = f"This would shrink the {self._kind} from {old_count:,} to {new_count:,}"
        else:
            return
        skipped = f" ({rejects.count:,} bad rows are in {rejects.file})" if rejects.count else ""
        raise RefusedError(f"{reason}{skipped}. Nothing was changed. Use --force if that is meant, or --update to add.")

    def _finish_load(self, spool: Spool[R], rejects: RejectWriter, reconciler: Reconciler) -> IndexResult:
        """Remove the ads that are live again from the archive, and return the result."""
        reconciler.archive.remove(ad_id for ad_id in reconciler.unarchived_ids if ad_id in spool)
        return IndexResult(
            kind=self._kind,
            loaded=len(spool),
            rejected=rejects.count,
            rejects_file=str(rejects.file) if rejects.file else None,
            generation=self._generations.require_live().name,
            qualified_ids=dict(sorted(reconciler.qualified_ids.items())),
            restored_ids=tuple(sorted(ad_id for ad_id in reconciler.restored_ids if ad_id in spool)),
            overridden_count=reconciler.overridden_count,
            expired_override_ids=tuple(sorted(reconciler.expired_override_ids)),
        )
