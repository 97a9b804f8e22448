import numpy as np
import pytest

from indexer.models.segments.options import Options
from indexer.models.segments.tagging import compute_tags, compute_thresholds


def sample_weights(seed):
    return np.random.default_rng(seed).dirichlet([3, 1, 0.3, 0.05], 200).astype(np.float32)


def compute_refined_tags(weights, **options):
    return compute_tags(weights, compute_thresholds(weights, Options(**options)))


@pytest.mark.parametrize("seed", range(5))
def test_auto_threshold_minimizes_within_class_variance(seed):
    weights = sample_weights(seed)
    for column, threshold in zip(weights.T, compute_thresholds(weights, Options()), strict=True):
        values = np.sort(column[column > 0]).astype(float)
        best_split = min(
            range(1, len(values)),
            key=lambda index: index * values[:index].var() + (len(values) - index) * values[index:].var(),
        )
        assert threshold == pytest.approx(min(0.3, values[best_split - 1 : best_split + 1].mean()))


@pytest.mark.parametrize("seed", range(5))
def test_top_up_adds_highest_weight_users_up_to_min_size(seed):
    weights = sample_weights(seed)
    before, after = (
        compute_refined_tags(weights, refine="none"),
        compute_refined_tags(weights, refine="top-up", min_size=30),
    )
    assert list(after.sum(axis=0)) == [max(30, size) for size in before.sum(axis=0)]
    assert weights[after[:, 3] & ~before[:, 3], 3].min() > weights[~after[:, 3], 3].max()


def test_fixed_refinement_tags_primary_segment_and_those_over_threshold():
    weights = np.array([[0.5, 0.45, 0.05], [0.3, 0.34, 0.36], [0, 0, 0]], np.float32)
    assert compute_refined_tags(weights, refine="fixed", threshold=0.4).tolist() == [[1, 1, 0], [0, 0, 1], [0, 0, 0]]
