"""Stock replacements for the category model's compiled kernels, to measure what each gains in `learn categories`."""

from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from indexer.models.categories import linear, links, signals, similarity

LIBLINEAR_TOLERANCE = 0.1
"""LIBLINEAR's own default for the dual solver. scikit-learn's is much stricter, and so slower."""


def fit_liblinear_svm(rows, labels, category_count):
    """Fit the model of `linear.fit_svm` with `LinearSVC`. `labels` must contain every category, of at least three."""
    matrix = csr_array(rows, dtype=np.float64)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    svm = LinearSVC(dual=True, tol=LIBLINEAR_TOLERANCE, intercept_scaling=linear.INTERCEPT_SCALING, random_state=0)
    svm.fit(matrix, labels)
    return linear.LinearModel(np.ascontiguousarray(svm.coef_.T, np.float32), svm.intercept_.astype(np.float32))


def multiply_with_scipy(sparse, dense, *, transposed=False):
    """Compute `multiply_sparse_dense` with SciPy, which doesn't prefetch."""
    return np.asarray((sparse.T if transposed else sparse) @ dense, np.float32)


@contextmanager
def use_scipy_products():
    """Replace the sparse-dense product within the context. The SVM still prefetches."""
    with ExitStack() as stack:
        for module in links, signals, similarity:
            stack.enter_context(patch.object(module, "multiply_sparse_dense", multiply_with_scipy))
        yield


def use_liblinear_svm():
    """Return a context manager that replaces the SVM."""
    return patch.object(signals, "fit_svm", fit_liblinear_svm)


COMPILED = "esplugin"
VARIANTS = {COMPILED: nullcontext, "with SciPy's products": use_scipy_products, "with `LinearSVC`": use_liblinear_svm}
