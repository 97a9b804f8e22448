"""Tags users with segments, by the three refinements of Gong et al. The formulas are not from the paper.

A user is always tagged with their primary segment, in which their weight is highest. A refinement sets each segment's
weight threshold for additional tags.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from indexer.domain.errors import InputError
from indexer.models.segments.features import FloatArray
from indexer.models.segments.methods import Basis
from indexer.models.segments.options import Options

TagMatrix = NDArray[np.bool_]
"""Users by segments."""

TOP_UP_REACH = 0.05
"""The fraction of users at which a segment is large enough to be useful to an advertiser."""
_MAX_AUTO_THRESHOLD = 0.3
"""A weight this high shows an interest, even if most of the segment's users have no other."""
_MIN_PRIMARY_FRACTION = 0.5
"""A segment must be primary for this fraction of `min_size` users. Otherwise it is only a mixture of others."""
_UNREACHABLE_THRESHOLD = 2.0


def compute_tags(weights: FloatArray, thresholds: FloatArray) -> TagMatrix:
    """Tag each user with their primary segment, and with each segment whose threshold their weight reaches."""
    tags: TagMatrix = _find_primary_segments(weights) | (weights >= thresholds)
    return tags


def compute_thresholds(weights: FloatArray, options: Options) -> FloatArray:
    """Return each segment's threshold under `options.refine`, for `weights` of users by segments."""
    if options.refine == "auto":
        thresholds = [_compute_otsu_threshold(column[column > 0]) for column in weights.T]
        return np.array(thresholds, np.float32).clip(max=_MAX_AUTO_THRESHOLD)
    if options.refine == "top-up":
        return _compute_top_up_thresholds(weights, max(options.min_size, math.ceil(TOP_UP_REACH * len(weights))))
    threshold = options.threshold if options.refine == "fixed" else _UNREACHABLE_THRESHOLD
    return np.full(weights.shape[1], threshold, np.float32)


def prune_segments(basis: Basis, matrix: csr_array, options: Options) -> tuple[Basis, FloatArray]:
    """Return `basis` without its undersized segments, sorted by descending size, and its thresholds.

    Raise `InputError` if fewer than two segments remain.
    """
    while basis.loadings.shape[1] > 1:
        weights = basis.compute_weights(matrix)
        thresholds = compute_thresholds(weights, options)
        sizes = compute_tags(weights, thresholds).sum(axis=0)
        primary_counts = _find_primary_segments(weights).sum(axis=0)
        size_ratios = np.minimum(sizes, primary_counts / _MIN_PRIMARY_FRACTION) / options.min_size
        if not (undersized_count := np.count_nonzero(size_ratios < 1)):
            order = np.argsort(-sizes, kind="stable")
            return basis.select_segments(order), thresholds[order]
        # Only half are dropped per iteration, because their users may bring the others up to size.
        basis = basis.select_segments(np.argsort(size_ratios, kind="stable")[math.ceil(undersized_count / 2) :])
    raise InputError(
        f"The log must have two groups of min_size={options.min_size} users with different interests, got "
        f"{basis.loadings.shape[1]}. Use a longer log, or lower --min-size."
    )


def _find_primary_segments(weights: FloatArray) -> TagMatrix:
    is_primary: TagMatrix = (np.arange(weights.shape[1]) == weights.argmax(axis=1, keepdims=True)) & (weights > 0)
    return is_primary


def _compute_otsu_threshold(weights: FloatArray) -> float:
    """Return the threshold that minimizes the variance within the two classes."""
    if len(weights) < 2:
        return _UNREACHABLE_THRESHOLD
    ascending, lower_counts = np.sort(weights).astype(np.float64), np.arange(1, len(weights))
    between_class_variances = np.cumsum(ascending - ascending.mean())[:-1] ** 2 / (lower_counts * lower_counts[::-1])
    split = between_class_variances.argmax()
    return float(ascending[split : split + 2].mean())


def _compute_top_up_thresholds(weights: FloatArray, target_size: int) -> FloatArray:
    """Return thresholds that fill each segment to `target_size` with the other users whose weights are highest."""
    thresholds = np.full(weights.shape[1], _UNREACHABLE_THRESHOLD, np.float32)
    for segment, is_primary in enumerate(_find_primary_segments(weights).T):
        other_weights = np.sort(weights[~is_primary, segment])
        if (added_count := min(target_size - is_primary.sum(), np.count_nonzero(other_weights))) > 0:
            thresholds[segment] = other_weights[-added_count]
    return thresholds
