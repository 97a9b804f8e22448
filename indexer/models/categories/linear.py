"""The two classifiers of Shen et al. Both are linear, and train all categories in the same pass over the pages.

The `categories` benchmark measures `learn categories` with scikit-learn's `LinearSVC` in place of this SVM.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from indexer.models.categories.matrices import Labels, Scores, compute_priors, encode_one_hot
from indexer.models.categories.sparse_product import PREFETCH_DISTANCE_ENTRIES, get_csr_arrays, prefetch_row
from indexer.numeric.jit import jit_compile
from indexer.numeric.matrices import FloatArray, IntArray, SparseMatrix

DEFAULT_COST = 1.0
INTERCEPT_SCALING = 0.5
"""The value of the constant feature, relative to rows of about unit length."""
_MAX_EPOCHS, _TOLERANCE = 12, 0.03
"""Descent stops once the mean margin violation is below the tolerance. Continuing changes almost no label."""
_SIMD_LANES = 8
"""Updating this many adjacent categories takes no longer than updating one."""
_NAIVE_BAYES_ALPHA = 0.02
"""Additive smoothing. Rows have unit length, so Laplace's value of 1 would dominate them."""


@dataclass(frozen=True)
class LinearModel:
    """A weight per feature and category, and a bias per category."""

    weights: Scores
    bias: Scores

    def compute_scores(self, rows: SparseMatrix | FloatArray) -> Scores:
        """Return the decision scores `rows @ weights + bias`."""
        scores: Scores = rows @ self.weights + self.bias
        return scores


def fit_svm(
    rows: SparseMatrix | FloatArray, labels: Labels, category_count: int, cost: float = DEFAULT_COST
) -> LinearModel:
    """Fit a one-vs-rest SVM with squared hinge loss, by dual coordinate descent (Hsieh et al., 2008)."""
    matrix, signs = csr_array(rows), 2 * encode_one_hot(labels, category_count) - 1
    weights, bias = np.zeros((matrix.shape[1], category_count), np.float32), np.zeros(category_count, np.float32)
    duals, rng = np.zeros_like(signs), np.random.default_rng(0)
    arrays = get_csr_arrays(matrix)
    for _ in range(_MAX_EPOCHS):
        if _run_epoch(*arrays, signs, rng.permutation(len(labels)), 0.5 / cost, duals, weights, bias) < _TOLERANCE:
            break
    return LinearModel(weights, bias)


def fit_naive_bayes(rows: SparseMatrix, labels: Labels, category_count: int) -> LinearModel:
    """Fit multinomial naive Bayes on TF-IDF rows (Rennie et al., 2003)."""
    totals = rows.T @ encode_one_hot(labels, category_count) + _NAIVE_BAYES_ALPHA
    return LinearModel(np.log(totals / totals.sum(axis=0)), np.log(compute_priors(labels, category_count)))


@jit_compile(nogil=True, fastmath=True)
def _run_epoch(
    values: FloatArray,
    terms: IntArray,
    indptr: IntArray,
    signs: Scores,
    order: IntArray,
    diagonal: float,
    duals: Scores,
    weights: Scores,
    bias: Scores,
) -> float:
    """Update `duals`, `weights` and `bias` in place, and return the mean margin violation over the updates.

    `diagonal` is the term `1 / (2 * cost)` that the squared hinge loss adds to the dual's Hessian.
    """
    category_count = len(bias)
    scores, steps = np.empty(category_count, np.float32), np.empty(category_count, np.float32)
    updated_categories = np.empty(category_count, np.uint64)
    total_violation, total_update_count = 0.0, 0
    for row in order:
        start, end, curvature = indptr[row], indptr[row + 1], INTERCEPT_SCALING**2 + diagonal
        for k in range(category_count):
            scores[k] = bias[k]
        for entry in range(start, min(start + PREFETCH_DISTANCE_ENTRIES, end)):
            prefetch_row(weights, terms[entry])
        for entry in range(start, end):
            prefetch_row(weights, terms[min(entry + PREFETCH_DISTANCE_ENTRIES, end - 1)])
            value, term = values[entry], np.uint64(terms[entry])
            curvature += value * value
            for k in range(category_count):
                scores[k] += value * weights[term, k]
        update_count = 0
        for k in range(category_count):
            delta = max((1 - signs[row, k] * scores[k] - diagonal * duals[row, k]) / curvature, -duals[row, k])
            steps[k] = delta * signs[row, k]
            if delta != 0:
                duals[row, k] += delta
                updated_categories[update_count] = k
                bias[k] += INTERCEPT_SCALING**2 * steps[k]
                total_violation += abs(delta) * curvature
                update_count += 1
        total_update_count += update_count
        for entry in range(start, end if update_count else 0):
            value, term = values[entry], np.uint64(terms[entry])
            if _SIMD_LANES * update_count < category_count:
                for i in range(update_count):
                    weights[term, updated_categories[i]] += value * steps[updated_categories[i]]
            else:
                for k in range(category_count):
                    weights[term, k] += value * steps[k]
    return total_violation / max(total_update_count, 1)
