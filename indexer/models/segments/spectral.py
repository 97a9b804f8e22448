"""The default method, which is not from the paper: embed users by their persistent interests, for clustering.

A topic model explains all co-occurrence, most of which is transient: the words of one search, or one day's news. Here
each user's history is split in two, and only the directions in which the earlier half predicts the later are retained.
"""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, eigsh

from indexer.models.segments.features import FloatArray, UserFeatures

MAX_DIMENSIONS = 64
SUBSPACE_SIZES = (16, 32)
"""Reliability is estimated separately within this many leading dimensions, to separate broad and narrow interests."""
_EIGENGAP_RATIO = 2.0
"""Dimensions are cut off where the eigenvalue falls by this factor, to under this multiple of the noise level."""
_HALF_WEIGHT_ACTIVITY = 3
"""A user with this multiple of the mean activity has half the maximum influence on the covariance."""
_IDENTITY_WEIGHT = 2
"""The weight of the unscaled dimensions in the metric. Each of SUBSPACE_SIZES has weight 1."""
_RIDGE_PENALTY = 1e-4
_EIGENSOLVER_TOLERANCE = 1e-2


def fit_spectral_embedding(features: UserFeatures, seed: int) -> FloatArray:
    """Return a matrix of features by dimensions. A user's embedding is their feature row times this matrix."""
    idf = features.compute_idf()
    full_matrix, early_matrix = (matrix @ diags_array(idf) for matrix in (features.matrix, features.early_matrix))
    squared_norms = (full_matrix * full_matrix).sum(axis=1)
    user_scales = diags_array(1 / np.sqrt(squared_norms + _HALF_WEIGHT_ACTIVITY * squared_norms.mean()))
    early_half, late_half = user_scales @ early_matrix, user_scales @ (full_matrix - early_matrix)
    background = (early_half + late_half).sum(axis=0)
    background /= background.sum()
    early, late = _subtract_background(background, early_half), _subtract_background(background, late_half)

    rng = np.random.default_rng(seed)
    eigenvalues, directions = _compute_top_eigenpairs(early, late, MAX_DIMENSIONS, rng)
    if (gaps := np.flatnonzero(eigenvalues[:-1] > _EIGENGAP_RATIO * eigenvalues[1:]) + 1).size:
        shuffled_late = _subtract_background(background, late_half[rng.permutation(len(squared_norms))])
        noise_level = _compute_top_eigenpairs(early, shuffled_late, 1, rng)[0][0]
        cutoff = next((gap for gap in gaps if eigenvalues[gap] < _EIGENGAP_RATIO * noise_level), MAX_DIMENSIONS)
        directions = directions[:, :cutoff]
    scaling = _fit_reliability_scaling(early @ directions, late @ directions)
    embedding: FloatArray = (idf[:, None] * (directions - background @ directions) @ scaling).astype(np.float32)
    return embedding


def _subtract_background(background: FloatArray, matrix: csr_array) -> LinearOperator:
    """Return `matrix` minus each row's sum times `background`, as an operator so that nothing dense is stored."""
    transposed, row_sums = matrix.T, matrix.sum(axis=1)
    return LinearOperator(
        matrix.shape,
        matvec=lambda vector: matrix @ (vector - background @ vector),
        matmat=lambda vectors: matrix @ (vectors - background @ vectors),
        rmatvec=lambda vector: transposed @ vector.ravel() - background * (row_sums @ vector),
        dtype=np.float32,
    )


def _compute_top_eigenpairs(
    early: LinearOperator, late: LinearOperator, count: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return the `count` largest eigenvalues, descending, and the eigenvectors of the symmetrized cross-covariance."""
    covariance = early.H @ late + late.H @ early
    size = covariance.shape[0]
    if size <= 4 * MAX_DIMENSIONS:
        values, vectors = eigh(covariance @ np.eye(size, dtype=np.float32))
    else:
        values, vectors = eigsh(covariance, count, which="LA", tol=_EIGENSOLVER_TOLERANCE, v0=rng.random(size), rng=rng)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _fit_reliability_scaling(early: FloatArray, late: FloatArray) -> FloatArray:
    """Return a square matrix that amplifies the directions in which the halves agree, as in canonical correlation."""
    embeddings = (early + late).astype(np.float64)
    covariance, cross_covariance = embeddings.T @ embeddings, early.T @ late + late.T @ early
    covariance += np.eye(len(covariance)) * (_RIDGE_PENALTY * covariance.diagonal().mean() or 1)
    metric = _IDENTITY_WEIGHT * np.eye(len(covariance)) / covariance.trace()
    for size in SUBSPACE_SIZES:
        reliabilities, axes = eigh(cross_covariance[:size, :size], covariance[:size, :size])
        weights = reliabilities.clip(0) ** 2
        metric[:size, :size] += (axes * weights) @ axes.T / (weights.sum() or 1)
    return np.linalg.cholesky(metric).astype(np.float32)
