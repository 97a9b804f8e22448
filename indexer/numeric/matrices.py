"""Dense and sparse matrix operations that several models share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

SparseMatrix = Any
"""A `scipy.sparse.csr_array` of float32."""
IntArray = NDArray[np.integer[Any]]
FloatArray = NDArray[np.floating[Any]]


def build_incidence_matrix(
    rows: IntArray, columns: IntArray, shape: tuple[int, int], values: FloatArray | None = None
) -> SparseMatrix:
    """Build a sparse matrix from coordinates. An entry is the sum of its `values`, or 1 if `values` is None."""
    data = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32)
    matrix = csr_array((data, (rows.astype(np.int32), columns.astype(np.int32))), shape)
    if values is None:
        matrix.data[:] = 1
    return matrix


def count_row_entries(matrix: SparseMatrix) -> IntArray:
    """Return the number of stored entries in each row."""
    return np.asarray(np.diff(matrix.indptr))


def count_column_entries(matrix: SparseMatrix) -> IntArray:
    """Return the number of stored entries in each column."""
    counts = np.zeros(matrix.shape[1], np.int64)
    np.add.at(counts, matrix.indices, 1)  # `bincount` would first copy the int32 indices to int64.
    return counts


def scale_matrix(
    matrix: SparseMatrix, row_factors: FloatArray | None = None, column_factors: FloatArray | None = None
) -> SparseMatrix:
    """Return `matrix` with each entry multiplied by its row's and column's factor. The index arrays are shared."""
    data = matrix.data.copy()
    if row_factors is not None:
        data *= np.repeat(row_factors.astype(np.float32), count_row_entries(matrix))
    if column_factors is not None:
        data *= column_factors.astype(np.float32)[matrix.indices]
    return csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def compute_reciprocal(values: NDArray[Any]) -> FloatArray:
    """Return `1 / values` as float32, with 0 wherever a value is not positive."""
    return np.asarray(np.divide(1, values, out=np.zeros(values.shape, np.float32), where=values > 0))


def normalize_rows(matrix: FloatArray) -> FloatArray:
    """Return the dense `matrix` with L2-normalized rows. A zero row stays zero."""
    normalized: FloatArray = matrix * compute_reciprocal(np.linalg.norm(matrix, axis=1, keepdims=True))
    return normalized


def normalize_sparse_rows(matrix: SparseMatrix) -> SparseMatrix:
    """Return the sparse `matrix` with L2-normalized rows. A zero row stays zero."""
    return scale_matrix(matrix, row_factors=compute_reciprocal(np.sqrt(matrix.power(2).sum(axis=1))))
