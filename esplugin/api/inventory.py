"""Indexing, export and deletion of ads and pages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, get_args

from msgspec.structs import replace

from esplugin.api.base import FilePath, PluginBase, Renames, create_record_source, validate_kind
from indexer.domain.errors import InputError
from indexer.domain.normalization import replace_surrogates
from indexer.domain.records import Ad, Page
from indexer.storage.generations import IndexKind, RecordKind

if TYPE_CHECKING:
    from indexer.indexing.builder import IndexResult
    from indexer.indexing.dry_run import DryRunResult
    from indexer.indexing.sources import Source
    from indexer.readers import Dialect


class AdOptions(TypedDict, total=False):
    """Values that advertisers' files may omit. `indexer.readers.Supplement` describes them."""

    bids: FilePath | None
    default_bid: float | str | None
    advertiser: str | None
    negatives: Sequence[FilePath] | FilePath


class InventoryMixin(PluginBase):
    """The methods of `Plugin` that manage records."""

    def index(
        self,
        kind: RecordKind,
        *sources: Source,
        update: bool = False,
        partial: bool = False,
        force: bool = False,
        vectors: bool = True,
        skip_bad: bool = False,
        rejects: FilePath = ".",
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        **supplement: Unpack[AdOptions],
    ) -> IndexResult:
        """Replace all ads or pages with the records of `sources`, or with `update` upsert them by id.

        A source is a file, a directory of saved HTML, a `FromIndex`, or an iterable of dicts. `renames` maps field
        names to its column names. An invalid row raises `InputError`, or with `skip_bad` is written to a new file in
        the directory `rejects`.
        An update retires the ads that have left its campaigns and feeds, unless `partial` is set.
        """
        from indexer.indexing.builder import IndexBuilder, IndexOptions
        from indexer.learners import LEARNERS

        if partial and not update:
            raise InputError("--partial requires --update: a rebuild replaces all the records.")
        source = create_record_source(_require_sources(kind, sources), renames, dialect, **supplement)
        builder = IndexBuilder(self._get_collection(kind), self.encoder, self._progress, LEARNERS)
        options = IndexOptions(vectors, force, Path(rejects) if skip_bad else None, partial)
        with self._invalidating_caches():
            result = builder.update(source, options) if update else builder.rebuild(source, options)
        return replace(result, notes=tuple(source.notes))

    def survey(
        self,
        kind: RecordKind,
        *sources: Source,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        **supplement: Unpack[AdOptions],
    ) -> DryRunResult:
        """Return a summary of what `index` would read. Nothing is written, and only a `FromIndex` needs a cluster."""
        record_type: Any = Ad if validate_kind(kind) == "ads" else Page
        source = create_record_source(_require_sources(kind, sources), renames, dialect, **supplement)
        return source.dry_run(record_type, lambda: self.store.engine, self._progress)

    def export(self, kind: IndexKind) -> Iterator[dict[str, Any]]:
        """Yield the live ads, pages, users or queries, ordered by id. Ads and pages are rows that `index` accepts."""
        from indexer.indexing.export import export_records

        if kind not in get_args(IndexKind):
            raise InputError(f"kind must be ads, pages, users or queries, got {kind!r}.")
        return export_records(self.store, kind)

    def delete(self, kind: Literal["ad", "page", "user"], key: str) -> None:
        """Delete the record with the id `key`. A user is erased from every index and generation, and from events."""
        if kind not in ("ad", "page", "user"):
            raise InputError(f"kind must be ad, page or user, got {kind!r}.")
        with self._invalidating_caches():
            if kind == "user":
                from indexer.indexing.learners import LearnerContext, erase_user
                from indexer.learners import LEARNERS

                erase_user(LEARNERS, LearnerContext(self.store, self.encoder, self._progress), replace_surrogates(key))
            else:
                self._create_updater("ads" if kind == "ad" else "pages").delete_record(replace_surrogates(key))

    def rollback(self, kind: RecordKind) -> str:
        """Make the previous generation live, and return its name. Changes to single records still apply."""
        from indexer.indexing.builder import IndexBuilder
        from indexer.learners import LEARNERS

        with self._invalidating_caches():
            return IndexBuilder(self._get_collection(kind), self.encoder, self._progress, LEARNERS).rollback()


def _require_sources(kind: RecordKind, sources: Sequence[Source]) -> Sequence[Source]:
    if not sources:
        raise InputError(f"Name a file of {validate_kind(kind)}, or an index to read them from; got no source.")
    return sources
