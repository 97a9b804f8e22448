"""The asyncio implementation of `Runtime`. It is a separate module because importing asyncio slows every command."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Unpack

from indexer.client.engine import AsyncEngine, Engine
from indexer.client.retries import RequestOptions
from indexer.domain.errors import EngineError


class AsyncRuntime:
    """A `Runtime` that never blocks the event loop on which it was created."""

    def __init__(self, engine: AsyncEngine) -> None:
        self._engine, self._loop = engine, asyncio.get_running_loop()
        # Not the loop's default executor: workers wait for requests, which need that one for DNS and signing.
        self._executor = ThreadPoolExecutor(thread_name_prefix="esplugin")
        self._is_closed = False
        self.worker_engine: Engine = _WorkerEngine(self, engine.url, self._loop)
        """A sync client for the functions passed to `run_blocking`. It sends through the async client."""

    async def request(self, method: str, path: str, body: Any = None, **options: Unpack[RequestOptions]) -> Any:
        """As `Engine.request`. Raise `EngineError` once `close` has been called."""
        if self._is_closed:
            raise EngineError(f"The client of {self._engine.url} was closed during the request.")
        return await self._engine.request(method, path, body, **options)

    async def run_blocking[*Args, T](self, func: Callable[[*Args], T], *args: *Args) -> T:
        """Return `func(*args)`, computed in a worker thread with the caller's context variables."""
        if self._is_closed:
            raise EngineError(f"The client of {self._engine.url} was closed during the request.")
        context = contextvars.copy_context()
        return await self._loop.run_in_executor(self._executor, lambda: context.run(func, *args))

    async def close(self) -> None:
        """Wait for the workers, which need the loop to finish, then close the async client."""
        self._is_closed = True
        await asyncio.to_thread(self._executor.shutdown)
        await self._engine.close()


class _WorkerEngine(Engine):
    """An `Engine` that has no channel of its own. It is created on the loop's thread, and used from any other."""

    def __init__(self, runtime: AsyncRuntime, url: str, loop: asyncio.AbstractEventLoop) -> None:
        self._runtime, self.url, self._loop = runtime, url, loop
        self._loop_thread = threading.current_thread()

    def request(self, method: str, path: str, body: Any = None, **options: Unpack[RequestOptions]) -> Any:
        if threading.current_thread() is self._loop_thread:
            raise RuntimeError(f"{method} {path} must be sent from a worker thread: it would deadlock the event loop.")
        coroutine = self._runtime.request(method, path, body, **options)
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def close(self) -> None:
        """Do nothing: the runtime owns the connections."""
