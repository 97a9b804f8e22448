"""Batch pipelining on threads, which overlaps waiting for the engine with computation."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

_WORKER_COUNT = 2


def map_concurrently[B, R](
    func: Callable[[B], R], batches: Iterable[B], *, lookahead: int = _WORKER_COUNT
) -> Iterator[R]:
    """Yield `func(batch)` for each batch, in order, running the calls on two threads.

    At most `lookahead` further batches are submitted while the caller consumes a result, which bounds memory.
    """
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_WORKER_COUNT) as executor:
        for batch in batches:
            pending.append(executor.submit(func, batch))
            if len(pending) > lookahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def prefetch_batches[T](batches: Iterator[list[T]]) -> Iterator[list[T]]:
    """Yield `batches`, fetching the next on another thread while the caller consumes one. Stop at an empty batch."""
    with ThreadPoolExecutor(1) as executor:
        next_batch = executor.submit(next, batches, None)
        while batch := next_batch.result():
            next_batch = executor.submit(next, batches, None)
            yield batch
