"""The state that the API's methods share: the settings, the store, the encoder and the serving caches."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from esplugin import config
from esplugin.serving.params import ParamsBuilder
from indexer.client.connection import ConnectionConfig
from indexer.client.engine import Engine, create_client
from indexer.client.runtime import SyncRuntime
from indexer.domain.errors import InputError, PluginError
from indexer.domain.progress import ProgressReporter, ignore_progress
from indexer.domain.records import Page, Query
from indexer.storage.generations import RecordKind
from indexer.storage.store import Store, validate_prefix

if TYPE_CHECKING:
    from elasticsearch import Elasticsearch  # noqa: F401  (used in a string)

    from indexer.encoders import Encoder
    from indexer.indexing.changes import RecordUpdater
    from indexer.indexing.collection import RecordCollection
    from indexer.indexing.logs import LogSource
    from indexer.indexing.sources import RecordSource, Source
    from indexer.readers import Dialect

FilePath = str | os.PathLike[str]
Renames = Mapping[str, str]
"""Maps a record's field names to a source's column names."""


class PluginSettings[Client]:
    """The constructor arguments of `Plugin` and `AsyncPlugin`, and the objects that depend on them alone."""

    def __init__(
        self,
        url: str | ConnectionConfig | None = None,
        *,
        prefix: str | None = None,
        client: Client | None = None,
        model: FilePath | None = None,
        progress: ProgressReporter = ignore_progress,
        cache_seconds: float = 0,
    ) -> None:
        """Validate the arguments. It sends no request and loads no model."""
        if url and client:
            raise InputError("Pass either url or client, not both.")
        self.prefix = validate_prefix(prefix or config.get_prefix())
        self._connection = config.load_connection_config(url) if url and isinstance(url, str) else url
        self._client, self._progress, self._cache_seconds = client, progress, cache_seconds
        self._model_directory = Path(model) if model else config.get_model_directory()

    @cached_property
    def encoder(self) -> Encoder:
        """The embedding model. Its weights are loaded on first use."""
        from indexer.encoders.minilm import MiniLMEncoder

        return MiniLMEncoder(self._model_directory)

    def _get_client_config(self) -> Client | ConnectionConfig:
        if isinstance(self._connection, ConnectionConfig):
            return self._connection
        return self._client or config.load_connection_config()

    def _create_store(self, engine: Engine) -> Store:
        return Store(engine, self.prefix, cache_directory=config.get_cache_directory())

    def _read_records(
        self,
        engine: Engine,
        pages: Source | None,
        queries: Source | None,
        renames: Renames | None,
        dialect: Dialect | None,
    ) -> Iterator[Page] | Iterator[Query]:
        if pages is not None and queries is None:
            return create_record_source([pages], renames, dialect).iter_records(Page, engine, self._progress)
        if pages is None and queries is not None:
            return create_record_source([queries], renames, dialect).iter_records(Query, engine, self._progress)
        raise InputError(f"Pass exactly one of pages and queries, got {'neither' if pages is None else 'both'}.")


class PluginBase(PluginSettings["Elasticsearch"]):
    """The base of the mixins that make up `Plugin`."""

    _is_warmed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections, except those of the caller's `client`."""
        if "store" in vars(self):
            self.store.engine.close()

    @cached_property
    def store(self) -> Store:
        """The indices under the prefix. The cluster is resolved on first use, so work on files alone needs none."""
        return self._create_store(create_client(self._get_client_config()))

    def warm(self) -> None:
        """Load the current models. From then on no request checks for newer ones, so call it every few seconds."""
        self._params_builder.warm()
        self._is_warmed = True

    @cached_property
    def _params_builder(self) -> ParamsBuilder:
        return self._create_params_builder()

    def _create_params_builder(self) -> ParamsBuilder:
        return ParamsBuilder(SyncRuntime(self.store.engine), self.store, lambda: self.encoder, self._cache_seconds)

    @contextmanager
    def _invalidating_caches(self) -> Iterator[None]:
        """Discard the cached generations, models and parameters when the block exits, even by an exception."""
        params_builder = self._create_params_builder()
        try:
            yield
        finally:
            if self._is_warmed:
                # The change has been applied. After a failure here, a request loads what it needs or reports the error.
                with suppress(PluginError):
                    params_builder.warm()
            self._params_builder = params_builder

    def _get_collection(self, kind: RecordKind) -> RecordCollection[Any]:
        from indexer.indexing.ads import AdCollection
        from indexer.indexing.pages import PageCollection

        return AdCollection(self.store) if validate_kind(kind) == "ads" else PageCollection(self.store, self.encoder)

    def _create_updater(self, kind: RecordKind) -> RecordUpdater[Any]:
        from indexer.indexing.changes import RecordUpdater

        return RecordUpdater(self._get_collection(kind), self.encoder, self._progress)

    def _create_log_source(
        self, sources: Sequence[Source], renames: Renames | None, dialect: Dialect | None
    ) -> LogSource:
        from indexer.indexing.logs import LogSource
        from indexer.readers import Dialect

        return LogSource(self.store, sources, renames or {}, dialect or Dialect(), self._progress)


def create_record_source(
    sources: Sequence[Source], renames: Renames | None, dialect: Dialect | None, **supplement: Any
) -> RecordSource:
    """Return a reader of `sources`. `supplement` holds the arguments of `indexer.readers.Supplement`."""
    from indexer.indexing.sources import RecordSource
    from indexer.readers import Dialect, Supplement

    return RecordSource(sources, renames or {}, dialect or Dialect(), Supplement(**supplement))


def validate_kind(kind: RecordKind) -> RecordKind:
    """Return `kind`. Raise `InputError` unless it is `ads` or `pages`."""
    if kind not in get_args(RecordKind):
        raise InputError(f"kind must be ads or pages, got {kind!r}.")
    return kind
