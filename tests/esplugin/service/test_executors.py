import asyncio
import threading
from contextlib import closing

import pytest

from esplugin.service.executors import DeadlineExecutor
from indexer.domain.errors import EngineError


class Panic(BaseException):
    """The kind of exception that a Rust extension raises."""


def test_worker_survives_base_exception():
    def raise_panic():
        raise Panic

    async def run_after_panic(executor):
        with pytest.raises(Panic):
            await executor.run(raise_panic)
        return await executor.run(lambda: "served")

    with closing(DeadlineExecutor(1, 10)) as executor:
        assert asyncio.run(run_after_panic(executor)) == "served"


def test_task_that_times_out_in_queue_never_runs():
    released, calls = threading.Event(), []

    async def run_tasks(executor):
        try:
            tasks = executor.run(released.wait), executor.run(lambda: calls.append("queued"))
            errors = await asyncio.gather(*tasks, return_exceptions=True)
        finally:
            released.set()
        await executor.run(lambda: calls.append("later"))
        return errors

    with closing(DeadlineExecutor(1, 1)) as executor:
        assert [type(error) for error in asyncio.run(run_tasks(executor))] == [EngineError, EngineError]
    assert calls == ["later"]
