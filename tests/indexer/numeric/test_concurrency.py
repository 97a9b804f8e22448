import time

import pytest

from indexer.domain.errors import EngineError
from indexer.numeric.concurrency import map_concurrently, prefetch_batches


def test_map_concurrently_preserves_order_when_later_batch_finishes_first():
    assert list(map_concurrently(lambda n: time.sleep(0.02 * (n % 2 == 0)) or n, range(7))) == list(range(7))


@pytest.mark.parametrize("lookahead", [1, 2])
def test_map_concurrently_submits_at_most_lookahead_batches_early(lookahead):
    batches = iter(range(7))
    assert next(map_concurrently(str, batches, lookahead=lookahead)) == "0"
    assert next(batches) == 1 + lookahead


def test_prefetch_batches_preserves_order_and_propagates_error():
    def iter_pages():
        yield from ([n] for n in range(3))
        raise EngineError("gone")

    batches = prefetch_batches(iter_pages())
    assert [next(batches) for _ in range(3)] == [[0], [1], [2]]
    with pytest.raises(EngineError, match="gone"):
        next(batches)
