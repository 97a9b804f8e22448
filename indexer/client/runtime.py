"""Lets one implementation of a request path serve both sync and async callers.

The path is written once, as a coroutine over a `Runtime`. Under `SyncRuntime` it never suspends, so `run_sync` runs it
to completion without an event loop. `indexer.client.async_runtime` has the asyncio counterpart.
"""

from collections.abc import Callable, Coroutine
from typing import Any, Protocol, Unpack

from indexer.client.engine import Engine
from indexer.client.retries import RequestOptions


class Runtime(Protocol):
    """The two operations for which a request path may wait."""

    async def request(self, method: str, path: str, body: Any = None, **options: Unpack[RequestOptions]) -> Any:
        """As `Engine.request`."""

    async def run_blocking[*Args, T](self, func: Callable[[*Args], T], *args: *Args) -> T:
        """Return `func(*args)`, which may compute at length or use a sync `Engine`."""


class SyncRuntime:
    """A `Runtime` that blocks the calling thread."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def request(self, method: str, path: str, body: Any = None, **options: Unpack[RequestOptions]) -> Any:
        """As `Engine.request`."""
        return self._engine.request(method, path, body, **options)

    async def run_blocking[*Args, T](self, func: Callable[[*Args], T], *args: *Args) -> T:
        """Return `func(*args)`."""
        return func(*args)


def run_sync[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Return the result of `coroutine`, which may await only a `SyncRuntime`."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    coroutine.close()
    raise RuntimeError(f"coroutine must not suspend under run_sync, but {coroutine!r} did.")
