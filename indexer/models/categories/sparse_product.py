"""Sparse-dense matrix multiplication, which dominates training time.

SciPy's kernel stalls on a cache miss for each dense row. With software prefetching, this one is 2 to 3 times as fast.
The `categories` benchmark measures the effect on `learn categories`.
"""

import numpy as np

from indexer.models.categories.matrices import Scores
from indexer.numeric.jit import jit_compile, prefetch
from indexer.numeric.matrices import FloatArray, IntArray, SparseMatrix

PREFETCH_DISTANCE_ENTRIES = 16
"""About the number of entries that are processed while one row loads from memory."""


def multiply_sparse_dense(sparse: SparseMatrix, dense: Scores, *, transposed: bool = False) -> Scores:
    """Return `sparse @ dense`, or `sparse.T @ dense` if `transposed`, as float32.

    Raise `ValueError` if the shapes don't match, since the kernel has no bounds checks.
    """
    row_count, column_count = sparse.shape[::-1] if transposed else sparse.shape
    if len(dense) != column_count:
        raise ValueError(
            f"dense must have one row per column of sparse, got {column_count} columns by {len(dense)} rows."
        )
    result = np.zeros((row_count, dense.shape[1]), np.float32)
    _accumulate_products(*get_csr_arrays(sparse), np.ascontiguousarray(dense, np.float32), transposed, result)
    return result


def get_csr_arrays(matrix: SparseMatrix) -> tuple[FloatArray, IntArray, IntArray]:
    """Return `data`, `indices` and `indptr` with fixed dtypes, so that a kernel is compiled only once."""
    return np.asarray(matrix.data, np.float32), np.asarray(matrix.indices, np.int32), matrix.indptr.astype(int)


@jit_compile(inline="always")
def prefetch_row(matrix: Scores, row: int) -> None:
    """Prefetch the first and last cache line of a row of the C-contiguous `matrix`."""
    prefetch(matrix, row * matrix.shape[1])
    prefetch(matrix, (row + 1) * matrix.shape[1] - 1)


@jit_compile(nogil=True, fastmath=True)
def _accumulate_products(
    values: FloatArray, columns: IntArray, indptr: IntArray, dense: Scores, transposed: bool, result: Scores
) -> None:
    randomly_accessed = result if transposed else dense
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            prefetch_row(randomly_accessed, columns[min(entry + PREFETCH_DISTANCE_ENTRIES, len(columns) - 1)])
            # With unsigned indices, Numba omits the negative-index check from each access.
            row_index, column_index, value = np.uint64(row), np.uint64(columns[entry]), values[entry]
            target, source = (column_index, row_index) if transposed else (row_index, column_index)
            for k in range(dense.shape[1]):
                result[target, k] += value * dense[source, k]
