"""Reads the user's logs as one stream of events, for every learner."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from indexer.domain.progress import ProgressReporter, ignore_progress
from indexer.indexing.sources import FromIndex, Source, enumerate_rows, iter_index_rows, start_file_progress
from indexer.readers import Dialect
from indexer.storage import events
from indexer.storage.erasure import ErasedUsers
from indexer.storage.store import Store

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class LogSource:
    """Event logs, with the options for reading them."""

    store: Store
    sources: Sequence[Source] = ()
    """If empty, the events index is read."""
    renames: Mapping[str, str] = field(default_factory=dict)
    dialect: Dialect = field(default_factory=Dialect)
    progress: ProgressReporter = ignore_progress

    def iter_frames(self) -> Iterator[pl.DataFrame]:
        """Return non-empty frames of `indexer.readers.logs.EVENT_SCHEMA`, without the rows of erased users.

        An invalid row raises `InputError`.
        """
        return (frame for frame in map(self._remove_erased_users, self.iter_unfiltered_frames()) if frame.height)

    def iter_unfiltered_frames(self) -> Iterator[pl.DataFrame]:
        """Return frames as `iter_frames` does, but with the rows of erased users."""
        from indexer.readers.logs import join_queries

        sources = self.sources or [FromIndex(self.store.get_name(events.INDEX_SUFFIX))]
        frames = join_queries(frame for source in sources for frame in self._read_source(source))
        return (frame for frame in frames if frame.height)

    def _remove_erased_users(self, frame: pl.DataFrame) -> pl.DataFrame:
        users = frame["user"]
        erased_users = ErasedUsers(self.store).find_erased(users.unique().drop_nulls())
        return frame.filter(~users.is_in(list(erased_users)).fill_null(value=False)) if erased_users else frame

    def _read_source(self, source: Source) -> Iterator[pl.DataFrame]:
        from indexer.readers.logs import build_event_frame, read_log

        if isinstance(source, str | os.PathLike):
            path, on_progress = start_file_progress(source, self.progress)
            return read_log(path, self.renames, self.dialect, on_progress)
        if not isinstance(source, FromIndex):
            return read_log(enumerate_rows(source), self.renames, self.dialect)
        self.progress(f"Reading {source.name}", None)
        if source.name == self.store.get_name(events.INDEX_SUFFIX):
            return map(build_event_frame, events.iter_event_batches(self.store, events.HAS_PERSONAL_FIELDS))
        return read_log(iter_index_rows(self.store.engine, source), self.renames, self.dialect)
