"""The asyncio API for serving. It runs the same code as `Plugin.match`, under an `AsyncRuntime`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import esplugin.serving.creative  # noqa: F401  (the matcher imports it lazily, which would block the event loop)
from esplugin.api.base import PluginSettings, Renames
from esplugin.serving.decision import Decision
from esplugin.serving.matcher import make_decisions
from esplugin.serving.options import MatchOptions
from esplugin.serving.params import ParamsBuilder
from indexer.client.async_runtime import AsyncRuntime
from indexer.client.engine import create_async_client
from indexer.domain.errors import EngineError, RefusedError
from indexer.storage.store import Store

if TYPE_CHECKING:
    from elasticsearch import AsyncElasticsearch  # noqa: F401  (used in a string)

    from indexer.indexing.sources import Source
    from indexer.readers import Dialect


@dataclass(frozen=True)
class _LoopState:
    """The objects that are bound to one event loop."""

    loop: asyncio.AbstractEventLoop
    runtime: AsyncRuntime
    store: Store
    params_builder: ParamsBuilder


class AsyncPlugin(PluginSettings["AsyncElasticsearch"]):
    """The matching methods of `Plugin` for asyncio, with the same arguments and results.

    Lookups and searches use an async client. Models are loaded and run in worker threads. An instance belongs to one
    event loop from its first call until `close`.
    """

    _state: _LoopState | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stop the worker threads and close the connections, except those of the caller's `client`."""
        if self._state:
            state, self._state = self._get_state(), None
            await state.runtime.close()

    async def warm(self) -> None:
        """As `Plugin.warm`."""
        state = self._get_state()
        await state.runtime.run_blocking(state.params_builder.warm)

    async def match(
        self, *, page: str | None = None, query: str | None = None, text: str | None = None, **options: Any
    ) -> Decision:
        """As `Plugin.match`."""
        match_options, state = MatchOptions(**options), self._get_state()
        request = await state.params_builder.build_request(page, query, text, match_options)
        [decision] = await make_decisions(state.runtime, state.store, [request], match_options)
        return decision

    async def match_all(
        self,
        *,
        pages: Source | None = None,
        queries: Source | None = None,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        **options: Any,
    ) -> AsyncGenerator[Decision]:
        """As `Plugin.match_all`, for `async for`. The source is read in worker threads."""
        match_options, state = MatchOptions(**options), self._get_state()
        runtime, store = state.runtime, state.store
        records = await runtime.run_blocking(self._read_records, store.engine, pages, queries, renames, dialect)
        try:
            async for batch in state.params_builder.aiter_request_batches(records, match_options):
                for decision in await make_decisions(runtime, store, batch, match_options):
                    yield decision
        finally:
            # Closing a `FromIndex` sends a request. ValueError means that a cancelled worker is still reading.
            if isinstance(records, Generator):
                with suppress(EngineError, ValueError):
                    await runtime.run_blocking(records.close)

    def _get_state(self) -> _LoopState:
        loop = asyncio.get_running_loop()
        if self._state is None:
            runtime = AsyncRuntime(create_async_client(self._get_client_config()))
            store = self._create_store(runtime.worker_engine)
            params_builder = ParamsBuilder(runtime, store, lambda: self.encoder, self._cache_seconds)
            self._state = _LoopState(loop, runtime, store, params_builder)
        elif self._state.loop is not loop:
            raise RefusedError(
                "An AsyncPlugin must stay on one event loop until it is closed, and this one was used on another. "
                "Use `async with AsyncPlugin() as plugin` on each loop."
            )
        return self._state
