"""Thread pools for the blocking Python API: one for each workload, so that slow tasks never delay matches or events."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from indexer.client.engine import request_deadline
from indexer.domain.errors import EngineError

_MIN_EVENT_TIMEOUT_SECONDS = 10
_SLOW_TASK_TIMEOUT_SECONDS = 300


class DeadlineExecutor:
    """A thread pool whose tasks have a timeout, which also applies to their requests to the engine."""

    def __init__(self, max_workers: int, timeout_seconds: float) -> None:
        self._pool = ThreadPoolExecutor(max_workers)
        self._timeout_seconds = timeout_seconds

    async def run[T](self, func: Callable[[], T]) -> T:
        """Return `func()`, called in a thread. Raise `EngineError` on timeout, which includes the time in the queue."""
        # `run_in_executor` under `asyncio.timeout` takes about 70% more CPU time, in extra event loop iterations.
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        timer = loop.call_later(self._timeout_seconds, self._set_timeout_error, future)
        try:
            self._pool.submit(_run_task, func, time.monotonic() + self._timeout_seconds, future)
            return await future
        finally:
            timer.cancel()

    def close(self) -> None:
        """Cancel the queued tasks, and return without waiting for the running ones."""
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _set_timeout_error(self, future: asyncio.Future[Any]) -> None:
        _resolve(future, None, EngineError(f"The request timed out after {self._timeout_seconds:g} s."))


class Executors:
    """The executors of one service."""

    def __init__(self, match_timeout_seconds: float) -> None:
        self.matches = DeadlineExecutor(32, match_timeout_seconds)
        """For tasks that mostly wait for the engine."""
        self.text_matches = DeadlineExecutor(4, match_timeout_seconds)
        """For texts that are analyzed at request time, which is CPU-bound."""
        self.events = DeadlineExecutor(16, max(match_timeout_seconds, _MIN_EVENT_TIMEOUT_SECONDS))
        self.reports = DeadlineExecutor(4, _SLOW_TASK_TIMEOUT_SECONDS)
        """For explanations, profiles and reports."""
        self.controls = DeadlineExecutor(4, _SLOW_TASK_TIMEOUT_SECONDS)
        """For pauses, bids and deletions, since an ad keeps spending while they are queued."""
        self.indexing = DeadlineExecutor(1, _SLOW_TASK_TIMEOUT_SECONDS)

    def close(self) -> None:
        """Close every executor."""
        for executor in vars(self).values():
            executor.close()


def _run_task(func: Callable[[], object], deadline: float, future: asyncio.Future[Any]) -> None:
    if future.done():  # It timed out in the queue.
        return
    try:
        with request_deadline(deadline - time.monotonic()):
            result = func()
    except BaseException as error:  # A panic in a Rust extension is not an `Exception`.
        future.get_loop().call_soon_threadsafe(_resolve, future, None, error)
    else:
        future.get_loop().call_soon_threadsafe(_resolve, future, result, None)


def _resolve(future: asyncio.Future[Any], result: object, error: BaseException | None) -> None:
    if future.done():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)
