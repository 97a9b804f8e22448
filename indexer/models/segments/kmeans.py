"""Spherical K-means, on dense or sparse rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from indexer.models.segments.features import FloatArray
from indexer.numeric.matrices import build_incidence_matrix, normalize_rows

_MAX_ITERATIONS = 25
_MAX_SEEDING_ROWS = 20_000
_MAX_CENTROID_SIMILARITY = 0.85
"""Centroids with a greater cosine represent one interest, which would be split arbitrarily if both were retained."""


def fit_centroids(
    points: FloatArray | csr_array, point_hashes: NDArray[np.uint64], max_clusters: int, seed: int
) -> FloatArray:
    """Return up to `max_clusters` unit centroids for `points`, each of which has length 1 or 0.

    `point_hashes` identify the points across runs, and determine the initialization together with `seed`.
    """
    nonzero_rows = np.flatnonzero((points * points).sum(axis=1))
    if not nonzero_rows.size:
        return np.zeros((0, points.shape[1]), np.float32)
    points, point_hashes = points[nonzero_rows], point_hashes[nonzero_rows]
    centroids = _initialize_centroids(points[:_MAX_SEEDING_ROWS], point_hashes[:_MAX_SEEDING_ROWS], max_clusters, seed)
    labels = np.zeros(0, np.intp)
    for _ in range(_MAX_ITERATIONS):
        previous_labels, labels = labels, (points @ centroids.T).argmax(axis=1)
        if np.array_equal(previous_labels, labels):
            break
        membership = build_incidence_matrix(labels, np.arange(len(labels)), (len(centroids), len(labels)))
        centroids = _select_distinct_centroids(_to_dense(membership @ points))
    return centroids


def _select_distinct_centroids(cluster_sums: FloatArray) -> FloatArray:
    """Normalize `cluster_sums`, dropping each cluster that is empty or too similar to a larger one."""
    centroids, norms = normalize_rows(cluster_sums), np.linalg.norm(cluster_sums, axis=1)
    is_similar, is_retained = centroids @ centroids.T > _MAX_CENTROID_SIMILARITY, np.zeros(len(cluster_sums), bool)
    for cluster in np.argsort(-norms, kind="stable"):
        is_retained[cluster] = norms[cluster] > 0 and not is_similar[cluster, is_retained].any()
    distinct: FloatArray = centroids[is_retained]
    return distinct


def _initialize_centroids(
    points: FloatArray | csr_array, point_hashes: NDArray[np.uint64], cluster_count: int, seed: int
) -> FloatArray:
    """Run K-means++ (Arthur & Vassilvitskii), sampling by hash so that a slightly changed log gets similar seeds."""
    distances = np.ones(len(point_hashes))
    centroids = []
    for multiplier in np.random.default_rng(seed).integers(2**64, size=cluster_count, dtype=np.uint64):
        exponential_draws = -np.log((point_hashes * (multiplier | np.uint64(1)) + 1.0) / 2.0**64)
        centroids.append(_to_dense(points[[np.argmax(distances / exponential_draws)]])[0])
        distances = np.minimum(distances, 1 - points @ centroids[-1])
    return np.array(centroids)


def _to_dense(rows: FloatArray | csr_array) -> FloatArray:
    dense: FloatArray = csr_array(rows).toarray() if issparse(rows) else rows
    return dense
