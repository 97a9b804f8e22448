"""The pages' sentence vectors, which stay quantized to one byte per dimension until they are used."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from indexer.models.categories.matrices import Scores, compute_in_chunks
from indexer.numeric.matrices import IntArray, normalize_rows

QuantizedVectors = NDArray[np.int8]
"""One row per page. A zero row means that the page has no vector."""

DIMENSIONS = 256
_CENTROID_PSEUDO_COUNT = 10
"""Shrinks a small site's centroid towards zero. Otherwise a single page would be its own centroid."""


def decode_vectors(stored_vectors: Sequence[str | None], dimension_count: int = DIMENSIONS) -> QuantizedVectors:
    """Decode base64 vectors. One that is missing, or doesn't have `dimension_count` bytes, becomes a zero row."""
    decoded = (base64.b64decode(encoded or "") for encoded in stored_vectors)
    data = b"".join(vector if len(vector) == dimension_count else bytes(dimension_count) for vector in decoded)
    return np.frombuffer(data, np.int8).reshape(len(stored_vectors), dimension_count)


def compute_centroid(vectors: QuantizedVectors) -> Scores:
    """Return the mean of the non-zero rows, shrunk towards zero."""
    count = np.count_nonzero(vectors.any(axis=1)) + _CENTROID_PSEUDO_COUNT
    return np.asarray(vectors.sum(axis=0, dtype=np.int64) / count, np.float32)


@dataclass(frozen=True)
class CentredVectors:
    """A lazy matrix of the L2-normalized rows of `vectors - centroid`. It supports row indexing and `@`."""

    vectors: QuantizedVectors
    centroid: Scores

    def __getitem__(self, rows: slice | IntArray) -> Scores:
        vectors = self.vectors[rows]
        return normalize_rows((vectors - self.centroid) * vectors.any(axis=1, keepdims=True))

    def __matmul__(self, weights: Scores) -> Scores:
        return compute_in_chunks(lambda rows: self[rows] @ weights, len(self.vectors))
