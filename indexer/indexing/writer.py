"""Converts records to documents, and writes them to one generation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from indexer.client.bulk import EXPECT_ABSENT, BulkItemResult, BulkOperation, write_bulk, write_bulk_or_raise
from indexer.client.engine import Engine
from indexer.client.search import get_sources, multi_get
from indexer.domain.progress import ProgressCallback
from indexer.domain.records import Ad, Page
from indexer.domain.types import Json
from indexer.enrichment.documents import LEARNED_FIELDS, parse_record
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.record_enricher import RecordEnricher
from indexer.indexing.collection import RecordCollection
from indexer.indexing.overrides import apply_patch
from indexer.indexing.ownership import is_same_ad, qualify_id
from indexer.indexing.spool import Spool
from indexer.numeric.concurrency import map_concurrently
from indexer.readers import Entry
from indexer.storage.generations import Generation
from indexer.storage.journal import Change, Journal

_MODEL_OUTPUT_FIELDS = ("text_hash", "vector", *LEARNED_FIELDS)


def resolve_change[R: (Ad, Page)](change: Change, current: R | None, record_type: type[R]) -> R | None:
    """Return the result of applying `change` to the record `current`. None stands for an absent record."""
    if change.deleted:
        return None
    record = parse_record(change.record, record_type) if change.record else current
    if isinstance(record, Ad) and change.subject and is_same_ad(parse_record(change.subject, Ad), record):
        return apply_patch(record, change.patch)
    return record


@dataclass(frozen=True)
class GenerationWriter[R: (Ad, Page)]:
    """Writes to `generation`, concurrently with other writers. If `embedder` is None, records get no vectors."""

    collection: RecordCollection[R]
    generation: Generation
    embedder: Embedder | None
    enricher: RecordEnricher

    def load_spool(self, spool: Spool[R], on_progress: ProgressCallback) -> Iterator[tuple[Entry[R], str]]:
        """Write each record that no concurrent change has written. Yield those the engine rejects, with the reason."""

        def send_batch(batch: tuple[list[Entry[R]], list[Json]]) -> list[tuple[Entry[R], BulkItemResult]]:
            entries, documents = batch
            writes = [BulkOperation(document["id"], document, expected_version=EXPECT_ABSENT) for document in documents]
            outcomes = write_bulk(self._engine, self.generation.write_alias, writes, require_alias=True)
            preempted = [document for document, outcome in zip(documents, outcomes, strict=True) if outcome.is_conflict]
            stored = get_sources(self._engine, self.generation.name, [document["id"] for document in preempted])
            self._move_displaced_ads(
                (document, self._parse_record(stored[document["id"]]))
                for document in preempted
                if document["id"] in stored
            )
            return list(zip(entries, outcomes, strict=True))

        batches = (
            (entries, self._build_documents([entry.record for entry in entries], {}))
            for entries in spool.iter_batches()
        )
        for results in map_concurrently(send_batch, batches):
            for entry, outcome in results:
                if outcome.rejection_reason:
                    yield entry, f"the engine rejected it: {outcome.rejection_reason}"
            on_progress(len(results))

    def replay_journal(self, journal: Journal) -> None:
        """Apply the changes after the generation's start position that its documents don't reflect yet."""
        position = self.generation.position
        for changes in journal.iter_changes(position):
            stored = get_sources(self._engine, self.generation.name, [change.id for change in changes])
            records = {record_id: self._parse_record(document) for record_id, document in stored.items()}
            unapplied = [
                change
                for change in changes
                if self._resolve_change(change.filter_after(position), records.get(change.id)) != records.get(change.id)
            ]
            self.apply_changes(unapplied, journal)

    def apply_changes(self, changes: Sequence[Change], journal: Journal) -> None:
        """Make the documents of `changes` match their latest journal entries, retrying until no write conflicts.

        A document is read before its entry, and written only if its version is unchanged. A later change is therefore
        either read here, or written afterwards. The exception is the deletion of a document that doesn't exist yet,
        which changes no version; so the entry of a document that was created is read once more.
        """
        # `changes` apply even if they precede the generation: they were in flight, or the journal was recreated.
        start_position = min([self.generation.position, *(change.position - 1 for change in changes)])
        while changes:
            ids = [change.id for change in changes]
            hits = {hit["_id"]: hit for hit in multi_get(self._engine, self.generation.name, ids)}
            changes = [change.filter_after(start_position) for change in journal.get_latest_changes(changes)]
            retry_ids = self._write_changes(changes, hits)
            created = [change for change in changes if not hits[change.id]["found"] and not change.deleted]
            pairs = zip(created, journal.get_latest_changes(created), strict=True)
            retry_ids |= {change.id for change, latest in pairs if latest.position != change.position}
            changes = [change for change in changes if change.id in retry_ids]

    def _write_changes(self, changes: Sequence[Change], hits: Mapping[str, Json]) -> set[str]:
        """Apply `changes` to the document versions in `hits`, and return the ids that must be written again."""
        stored = {record_id: hit["_source"] for record_id, hit in hits.items() if hit["found"]}
        records, only_patched = [], {}
        for change in changes:
            current = self._parse_record(stored[change.id]) if change.id in stored else None
            if record := self._resolve_change(change, current):
                records.append(record)
                if current and change.patch and self._resolve_change(replace(change, record=None), current) == record:
                    only_patched[change.id] = stored[change.id]
        self._move_displaced_ads((stored[record.id], record) for record in records if record.id in stored)
        model_ids = self.enricher.get_model_ids() if len(only_patched) < len(records) else None
        documents = {
            document["id"]: document | {"changed": True} for document in self._build_documents(records, only_patched)
        }
        writes = [
            BulkOperation(change.id, documents.get(change.id), hits[change.id])
            for change in changes
            if change.id in documents or change.id in stored
        ]
        outcomes = write_bulk_or_raise(self._engine, self.generation.write_alias, writes, require_alias=True)
        # The backfill of a model that was published meanwhile may have missed these documents.
        is_stale = model_ids is not None and self.enricher.get_model_ids() != model_ids
        return {write.id for write, outcome in zip(writes, outcomes, strict=True) if is_stale or outcome.is_conflict}

    def _move_displaced_ads(self, collisions: Iterable[tuple[Json, R]]) -> None:
        """Write each document under a qualified id if the record that takes its id is another advertiser's.

        An update resolves ids against the live generation, so this occurs only in another one, or after a swap.
        """
        writes = []
        for document, replacement in collisions:
            if not is_same_ad(record := self._parse_record(document), replacement):
                qualified = msgspec.to_builtins(qualify_id(record))
                moved = document | {"id": qualified["id"], "original_id": qualified["original_id"]}
                writes.append(BulkOperation(moved["id"], moved, expected_version=EXPECT_ABSENT))
        write_bulk_or_raise(self._engine, self.generation.write_alias, writes, require_alias=True)

    def _resolve_change(self, change: Change, current: R | None) -> R | None:
        return resolve_change(change, current, self.collection.record_type)

    def _parse_record(self, document: Json) -> R:
        return parse_record(document, self.collection.record_type)

    def _build_documents(self, records: list[R], stored: Mapping[str, Json]) -> list[Json]:
        """Return the documents of `records`. Model outputs are copied from `stored`, so a patch loads no model."""
        documents: list[Json] = msgspec.to_builtins(records)
        for document in documents:
            if previous := stored.get(document["id"]):
                document |= {name: previous[name] for name in _MODEL_OUTPUT_FIELDS if name in previous}
        if new_records := [record for record in records if record.id not in stored]:
            new_documents = [document for document in documents if document["id"] not in stored]
            embeddings = self.collection.embed_records(new_records, self.embedder)
            for document, fields in zip(new_documents, embeddings, strict=True):
                document |= fields
            self.enricher.add_learned_fields(new_records, new_documents)
        if records:
            self.collection.enrich_documents(records, documents, self.generation)
        return documents

    @property
    def _engine(self) -> Engine:
        return self.collection.generations.store.engine
