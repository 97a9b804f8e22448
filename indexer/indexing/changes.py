"""Changes to single records. They are written to every generation, so they survive a swap and a rollback."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Self

import msgspec

from indexer.client.search import get_sources
from indexer.domain.errors import EngineError, InputError, NotFoundError, RefusedError
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad, Page
from indexer.domain.types import Json
from indexer.domain.values import parse_identifier
from indexer.encoders import Encoder
from indexer.enrichment.documents import parse_record
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.record_enricher import RecordEnricher
from indexer.indexing.archive import AdArchive
from indexer.indexing.collection import RecordCollection
from indexer.indexing.ownership import has_same_owner, qualify_id
from indexer.indexing.pages import REPROFILED_PAGES_PER_AD, PageCollection
from indexer.indexing.writer import GenerationWriter
from indexer.storage.generations import Generation
from indexer.storage.journal import Change, Journal

_SUBJECT_FIELDS = ("id", "title", "url", "advertiser", "loaded_from")
"""The fields that `is_same_ad` compares."""


class RecordUpdater[R: (Ad, Page)]:
    """Records changes in the journal and applies them. Each is searchable when its method returns."""

    def __init__(self, collection: RecordCollection[R], encoder: Encoder, progress: ProgressReporter) -> None:
        self._collection: RecordCollection[R] = collection
        self._encoder, self._progress = encoder, progress
        self._generations, self._store = collection.generations, collection.generations.store
        self._journal = Journal(self._store, collection.kind)
        self._enricher = RecordEnricher(self._store, collection.kind)
        self._start_position = 0

    def begin(self) -> Self:
        """Save the journal's position and return `self`. Later patches take precedence over `replace_records`."""
        self._start_position = self._journal.get_position()
        return self

    def replace_records(
        self, batches: Iterable[Mapping[str, R | None]], record_count: int, vector_sources: Sequence[Generation]
    ) -> dict[str, str]:
        """Apply batches that map ids to their new records, or to None for deletion, and reprofile the affected pages.

        Vectors are reused from `vector_sources`. Return the qualified id of each ad whose id another advertiser's
        concurrent update took first.
        """
        qualified_ids: dict[str, str] = {}
        pages = PageCollection(self._store, self._encoder)
        # With this many changed texts, every page is reprofiled, so no more need to be collected.
        max_text_count = self._store.count_documents(pages.generations.alias) / REPROFILED_PAGES_PER_AD
        texts: list[str] = []
        authors: set[str] = set()
        changed_indices: set[str] = set()
        on_progress = self._progress(f"Changing {self._collection.kind}", record_count)
        for batch in batches:
            if len(texts) < max_text_count:
                texts += self._collection.get_changed_texts(batch)
            if isinstance(self._collection, PageCollection):
                authors |= self._collection.get_affected_authors(batch)
            changes = self._record_replacements(batch, qualified_ids)
            changed_indices |= self._apply_to_generations(changes, vector_sources)
            on_progress(len(batch))
        self._refresh_indices(changed_indices)
        if texts:
            pages.reprofile_near_ads(texts, self._progress)
        if authors:
            pages.reprofile_by_authors(authors, self._progress)
        return qualified_ids

    def delete_record(self, record_id: str) -> None:
        """Delete a record from every generation, then raise `NotFoundError` if it was not live.

        One that is not live is deleted too, since a rebuild or a rollback may be about to make it live.
        """
        live = self._generations.require_live()
        if not _is_valid_id(record_id):
            raise self._create_not_found_error(record_id)
        documents = get_sources(self._store.engine, live.name, [record_id])
        if documents and self._collection.kind == "ads":
            AdArchive(self._store).add([parse_record(documents[record_id], Ad)], deleted=True)
        self.replace_records([{record_id: None}], 1, [])
        if not documents:
            raise self._create_not_found_error(record_id)

    def patch_records(self, patches: Sequence[tuple[Ad, Json]]) -> None:
        """Apply each patch of overrides to its ad, which retains its text and therefore its vector."""
        subjects = {ad.id: {name: getattr(ad, name) for name in _SUBJECT_FIELDS} for ad, _ in patches}
        changes = self._journal.record_patches({ad.id: patch for ad, patch in patches}, subjects)
        self._refresh_indices(self._apply_to_generations(changes, []))

    def get_live_record(self, record_id: str) -> R:
        """Return the live record `record_id`, or raise `NotFoundError`."""
        if not (documents := get_sources(self._store.engine, self._generations.require_live().name, [record_id])):
            raise self._create_not_found_error(record_id)
        return parse_record(documents[record_id], self._collection.record_type)

    def _record_replacements(self, batch: Mapping[str, R | None], qualified_ids: dict[str, str]) -> list[Change]:
        """Write `batch` to the journal. An ad that loses its id to another advertiser is added to `qualified_ids`."""

        def may_replace(other: Json, new: Json) -> bool:
            return self._collection.kind != "ads" or has_same_owner(parse_record(other, Ad), parse_record(new, Ad))

        changes = self._journal.record_replacements(msgspec.to_builtins(batch), self._start_position, may_replace)
        recorded_ids = {change.id for change in changes}
        if displaced := {ad_id: qualify_id(ad) for ad_id, ad in batch.items() if ad and ad_id not in recorded_ids}:
            qualified_ids |= {ad_id: ad.id for ad_id, ad in displaced.items()}
            changes += self._record_replacements({ad.id: ad for ad in displaced.values()}, qualified_ids)
        return changes

    def _apply_to_generations(self, changes: Sequence[Change], vector_sources: Sequence[Generation]) -> set[str]:
        """Apply `changes`, which must be in the journal, and return the names of the generations that were changed.

        The generations are listed only now, so any later one replays the changes from the journal. So does a rollback,
        which is why a previous generation that is not writable is skipped.
        """
        generations = self._generations.find_by_role("live", "previous", "building")
        live: list[Generation] = [generation for generation in generations if generation.role == "live"]
        names = set()
        for generation in sorted(generations, key=lambda generation: generation.role != "live"):
            try:
                with self._generations.suppress_errors_if_deleted(generation):
                    self._apply_to_generation(changes, generation, [*vector_sources, *live, generation])
                names.add(generation.name)
            except EngineError:
                if generation.role != "previous" or self._generations.require_live().name == generation.name:
                    raise
        return names

    def _apply_to_generation(
        self, changes: Sequence[Change], generation: Generation, vector_sources: Sequence[Generation]
    ) -> None:
        embedder = Embedder.for_generation(self._store.engine, self._encoder, generation.meta, vector_sources)
        create_writer = partial(GenerationWriter, self._collection, generation, enricher=self._enricher)
        try:
            create_writer(embedder).apply_changes(changes, self._journal)
        except InputError, RefusedError:  # Its encoder is unavailable. Lexical matching suffices until a rebuild.
            if generation.role == "live":
                raise
            create_writer(None).apply_changes(changes, self._journal)

    def _refresh_indices(self, names: Iterable[str]) -> None:
        for name in names:
            self._store.refresh_index(name)

    def _create_not_found_error(self, record_id: str) -> NotFoundError:
        record_name = self._collection.kind.removesuffix("s")
        return NotFoundError(f"{self._generations.alias} has no {record_name} with the id {record_id!r}.")


def _is_valid_id(record_id: str) -> bool:
    try:
        return bool(parse_identifier(record_id))
    except ValueError:
        return False
