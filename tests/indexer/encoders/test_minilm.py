import numpy as np
import pytest

from indexer.encoders.minilm import MiniLMEncoder
from tests.support.sample import read_sample_rows

PASSAGES = [ad["title"] for ad in read_sample_rows("ads")[:10]]


@pytest.fixture(scope="module")
def encoder():
    return MiniLMEncoder()


def test_encode_result_is_independent_of_batch(encoder):
    assert np.array_equal(encoder.encode(PASSAGES)[7].token_states, encoder.encode([PASSAGES[7]])[0].token_states)


def test_encode_returns_unit_vector_and_two_layers_per_token(encoder):
    [encoding] = encoder.encode(["red tent"])
    assert np.linalg.norm(encoding.vector) == pytest.approx(1)
    assert encoding.token_states.shape == (4, 2 * len(encoding.vector))
