"""Label and score arrays, and chunked operations on them. Each array has one row per page."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from indexer.numeric.matrices import FloatArray, IntArray, SparseMatrix, count_row_entries

Labels = IntArray
"""Each page's category index, or `UNKNOWN`."""
Scores = FloatArray
"""One column per category."""

UNKNOWN = -1
CHUNK_ROWS = 10_000
"""Rows processed at once where a whole large site would need too much memory."""


class SparseRowBuffer:
    """Accumulates batches of sparse rows. Its buffers grow in place, whereas `vstack` would need twice the memory."""

    def __init__(self, dtype: type[np.number[Any]] = np.float32) -> None:
        self._dtype, self._column_count = dtype, 0
        self._data, self._columns, self._row_lengths = bytearray(), bytearray(), bytearray(np.zeros(1, np.int32).data)

    def append_rows(self, rows: SparseMatrix) -> None:
        """Append `rows`, casting their values to the buffer's dtype."""
        self._column_count = rows.shape[1]
        self._data += rows.data.astype(self._dtype).data
        self._columns += rows.indices.astype(np.int32).data
        self._row_lengths += count_row_entries(rows).astype(np.int32).data

    def to_matrix(self) -> SparseMatrix:
        """Return all appended rows as one float32 matrix, which shares the buffer's memory."""
        data, columns = np.frombuffer(self._data, self._dtype), np.frombuffer(self._columns, np.int32)
        indptr = np.frombuffer(self._row_lengths, np.int32).cumsum(dtype=np.int32 if len(data) < 2**31 else np.int64)
        return csr_array((data.astype(np.float32, copy=False), columns, indptr), (len(indptr) - 1, self._column_count))


def encode_one_hot(labels: Labels, category_count: int) -> Scores:
    """Return the one-hot rows of `labels`. `UNKNOWN` becomes a zero row."""
    return np.asarray(labels[:, None] == np.arange(category_count), np.float32)


def compute_priors(labels: Labels, category_count: int) -> Scores:
    """Return each category's fraction of the known labels, with add-one smoothing so that none is zero."""
    counts = np.bincount(labels[labels != UNKNOWN], minlength=category_count) + 1
    return np.asarray(counts / counts.sum(), np.float32)


def keep_top_k(matrix: SparseMatrix, k: int) -> SparseMatrix:
    """Remove all but the `k` largest entries of each row, in place, and return `matrix`."""
    for row in np.flatnonzero(count_row_entries(matrix) > k).tolist():
        weights = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        weights[weights.argpartition(-k)[:-k]] = 0
    matrix.eliminate_zeros()
    return matrix


def compute_in_chunks(func: Callable[[slice], NDArray[Any]], row_count: int) -> NDArray[Any]:
    """Concatenate the results of `func` on successive row slices, which bounds the size of its temporaries."""
    return np.concatenate([func(slice(start, start + CHUNK_ROWS)) for start in range(0, max(row_count, 1), CHUNK_ROWS)])


def shuffle_indices(indices: IntArray) -> IntArray:
    """Return a deterministic permutation of `indices`."""
    return np.random.default_rng(0).permutation(indices)
