"""Reads records from the user's files, indices and rows into a spool."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from indexer import readers
from indexer.client.engine import Engine
from indexer.client.search import scroll_documents
from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressCallback, ProgressReporter
from indexer.domain.records import Ad, Page, Query
from indexer.indexing.dry_run import DryRunResult, summarize_entries
from indexer.indexing.overrides import filter_exported_overrides
from indexer.indexing.ownership import has_same_owner, qualify_id
from indexer.indexing.rejects import RejectWriter, create_reject
from indexer.indexing.spool import Spool
from indexer.readers import Dialect, Entry, RecordReader, Reject, Row, SourceLocation, Supplement
from indexer.readers.ads.missing_bids import BidSummary


@dataclass(frozen=True)
class FromIndex:
    """An index, alias or pattern on the same cluster. It is only read."""

    name: str


Source = str | os.PathLike[str] | FromIndex | Iterable[Mapping[str, Any]]
"""A file, a directory of saved HTML, an index, or rows."""


@dataclass(frozen=True)
class RecordSource:
    """The sources of one load, with the options for reading them. `renames` maps field names to source columns."""

    sources: Sequence[Source]
    renames: Mapping[str, str] = field(default_factory=dict)
    dialect: Dialect = field(default_factory=Dialect)
    supplement: Supplement = field(default_factory=Supplement)
    notes: list[str] = field(default_factory=list, init=False)
    """Set once all entries are read: what was paused, skipped or unsupported."""
    covered: set[str] = field(default_factory=set, init=False)
    """Likewise the `loaded_from` of each campaign and feed that the sources describe completely."""
    covered_ad_groups: set[tuple[str, str]] = field(default_factory=set, init=False)
    """Likewise `loaded_from` and the normalized `family`, for campaigns that they describe in part."""
    bids: BidSummary = field(default_factory=BidSummary, init=False)
    """Likewise which ads have bids."""

    def iter_entries[T: (Ad, Page, Query)](
        self, record_type: type[T], engine: Engine, progress: ProgressReporter, *, update: bool = False
    ) -> Iterator[Entry[T] | Reject]:
        """Yield each row's record or rejection.

        In an `update`, campaign files may have no ad, since they retire ads. A missing bid then stays missing, and
        the caller must resolve it against the live ads.
        """
        reader = RecordReader(record_type, self.renames, self.dialect, self.supplement)
        for entry in reader.iter_entries(self._open_sources(lambda: engine, progress), keep_missing_bids=update):
            if isinstance(entry, Entry) and isinstance(entry.record, Ad):
                self.bids.add(entry.record, entry.location)
            yield entry
        if not (update and (reader.covered_campaigns or reader.covered_ad_groups)):
            reader.require_ads()
        self.notes[:] = reader.notes
        self.covered.update(reader.covered_campaigns, reader.covered_feeds)
        self.covered_ad_groups.update(reader.covered_ad_groups)

    def dry_run[R: (Ad, Page)](
        self, record_type: type[R], engine: Engine | Callable[[], Engine], progress: ProgressReporter
    ) -> DryRunResult:
        """Return a summary of the sources, and write nothing. A callable `engine` is called only for a `FromIndex`."""
        reader = RecordReader(record_type, self.renames, self.dialect, self.supplement)
        entries = reader.iter_entries(self._open_sources(engine if callable(engine) else lambda: engine, progress))
        with closing(Spool(record_type)) as spool:
            return summarize_entries(reader, _add_entries(spool, entries))

    def iter_records[T: (Ad, Page, Query)](
        self, record_type: type[T], engine: Engine, progress: ProgressReporter
    ) -> Iterator[T]:
        """Return the records lazily. The first invalid row raises `InputError`."""
        return (readers.raise_if_rejected(entry).record for entry in self.iter_entries(record_type, engine, progress))

    def _open_sources(
        self, get_engine: Callable[[], Engine], progress: ProgressReporter
    ) -> Iterator[tuple[Path | Iterable[Row], ProgressCallback]]:
        for source in self.sources:
            if isinstance(source, str | os.PathLike):
                yield start_file_progress(source, progress)
            elif isinstance(source, FromIndex):
                yield iter_index_rows(get_engine(), source, add_ids="id" not in self.renames), progress("Reading", None)
            else:
                yield enumerate_rows(source), progress("Reading", None)


def start_file_progress(source: str | os.PathLike[str], progress: ProgressReporter) -> tuple[Path, ProgressCallback]:
    """Start reporting the bytes read from `source`, and return its path with the callback."""
    return Path(source), progress(f"Reading {source}", readers.get_size_bytes(Path(source)) or None)


def iter_index_rows(engine: Engine, source: FromIndex, *, add_ids: bool = False) -> Iterator[Row]:
    """Yield each document of `source` as a row. With `add_ids`, one that has no `id` field gets its `_id`."""
    for hit in scroll_documents(engine, source.name):
        fields = hit.get("_source", {})
        if add_ids and "id" not in map(str.lower, fields):
            fields["id"] = hit["_id"]
        yield Row(SourceLocation(f"{hit['_index']}, document {hit['_id']}"), fields)


def enumerate_rows(rows: Iterable[Mapping[str, Any]]) -> Iterator[Row]:
    """Yield `rows`, numbered from 1. Raise `InputError` for one that is not a mapping."""
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise InputError(
                f"Row {number} is a {type(row).__name__}. A source must be a path or an iterable of dicts."
            )
        yield Row(SourceLocation(f"row {number}"), row)


def fill_spool[R: (Ad, Page)](spool: Spool[R], entries: Iterable[Entry[R] | Reject], rejects: RejectWriter) -> None:
    """Add the valid `entries` to `spool`. Invalid rows and duplicate ids go to `rejects`."""
    for entry in _add_entries(spool, entries):
        if isinstance(entry, Reject):
            rejects.add(entry)


def _add_entries[R: (Ad, Page)](spool: Spool[R], entries: Iterable[Entry[R] | Reject]) -> Iterator[Entry[R] | Reject]:
    for entry in entries:
        yield _add_entry(spool, entry) if isinstance(entry, Entry) else entry


def _add_entry[R: (Ad, Page)](spool: Spool[R], entry: Entry[R]) -> Entry[R] | Reject:
    """Add `entry` to `spool`, under a qualified id if another advertiser has its id. A repeated id is rejected."""
    record = entry.record
    if isinstance(record, Ad) and record.overrides:
        entry = msgspec.structs.replace(entry, record=filter_exported_overrides(record))
    while existing := spool.add(entry):
        if not (isinstance(record, Ad) and isinstance(existing.record, Ad)) or has_same_owner(existing.record, record):
            reason = f"the id {record.id!r} is already used at {existing.location}"
            return create_reject(entry.location, record, reason)
        entry = Entry(entry.location, qualify_id(entry.record))
    return entry
