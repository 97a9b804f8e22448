"""The interface through which indexing handles ads and pages alike."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad, Page
from indexer.domain.types import Json
from indexer.enrichment.embedder import Embedder
from indexer.indexing.spool import Spool
from indexer.storage.generations import Generation, Generations, RecordKind


class RecordCollection[R: (Ad, Page)](Protocol):
    """The generations of one record type, and the conversion of its records to documents."""

    kind: RecordKind
    generations: Generations
    record_type: type[R]

    def embed_records(self, records: Sequence[R], embedder: Embedder | None) -> list[Json]:
        """Return each record's expensive fields, which `embedder` reuses while the record's text is unchanged."""

    def fit_generation_meta(self, spool: Spool[R], embedder: Embedder | None, progress: ProgressReporter) -> Json:
        """Return the entries of a new generation's `_meta` that are computed from all of its records."""

    def enrich_documents(self, records: Sequence[R], documents: Sequence[Json], generation: Generation) -> None:
        """Add the derived fields to `documents`, which must already have the records' fields and vectors."""

    def get_changed_texts(self, changes: Mapping[str, R | None]) -> list[str]:
        """Return the ad texts that unapplied `changes` would add or remove. Page profiles depend on those texts."""
