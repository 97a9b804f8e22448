"""Conversion of term counts to L2-normalized TF-IDF rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from indexer.models.categories.matrices import CHUNK_ROWS, SparseRowBuffer, keep_top_k
from indexer.numeric.matrices import (
    FloatArray,
    IntArray,
    SparseMatrix,
    count_column_entries,
    count_row_entries,
    normalize_sparse_rows,
    scale_matrix,
)

_MAX_TERMS, _MAX_WEIGHT_COUNT = 200_000, 20_000_000
"""The limits on a vocabulary's terms, and on its terms times categories."""
MAX_ENTRIES = 20_000_000
"""The limit on non-zero entries over all rows. On a site that would exceed it, each row retains its top terms."""
_MIN_TERMS_PER_ROW = 20
_MAX_SAMPLE_ROWS = 100_000
_MAX_ROWS_FOR_SINGLETON_TERMS = 1_000
"""On a larger site, a term that occurs in only one page seldom recurs, so it is dropped."""


@dataclass(frozen=True)
class PooledCounts:
    """The lazy product `weights @ counts`: each page's weighted sum of texts, such as its queries."""

    weights: SparseMatrix
    counts: SparseMatrix

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the product."""
        return self.weights.shape[0], self.counts.shape[1]

    def __getitem__(self, rows: slice) -> SparseMatrix:
        return self.weights[rows] @ self.counts


@dataclass(frozen=True)
class Vocabulary:
    """The selected terms of one field, with their inverse document frequencies."""

    terms: IntArray
    """Column indices of the count matrix, in ascending order."""
    idf: FloatArray
    input_column_count: int
    max_terms_per_row: int

    @classmethod
    def fit(cls, counts: SparseMatrix | PooledCounts, category_count: int = 1, max_entries: int = MAX_ENTRIES) -> Self:
        """Select the terms with the highest document frequency in a sample of the rows of `counts`."""
        row_count, column_count = counts.shape
        sample = counts[:: math.ceil(row_count / _MAX_SAMPLE_ROWS) or 1]
        frequencies, document_count = count_column_entries(sample), np.count_nonzero(count_row_entries(sample))
        candidates = np.flatnonzero(frequencies >= (2 if document_count > _MAX_ROWS_FOR_SINGLETON_TERMS else 1))
        max_terms = min(_MAX_TERMS, _MAX_WEIGHT_COUNT // category_count)
        terms = np.sort(candidates[np.argsort(-frequencies[candidates], kind="stable")[:max_terms]]).astype(np.int32)
        idf = (1 + np.log(document_count / frequencies[terms])).astype(np.float32)
        return cls(terms, idf, column_count, max(max_entries // max(row_count, 1), _MIN_TERMS_PER_ROW))

    def transform(self, counts: SparseMatrix | PooledCounts) -> SparseMatrix:
        """Return L2-normalized sublinear TF-IDF rows, with one column per element of `terms`."""
        buffer = SparseRowBuffer()
        for start in range(0, counts.shape[0] or 1, CHUNK_ROWS):
            buffer.append_rows(self._transform_chunk(counts[start : start + CHUNK_ROWS]))
        return buffer.to_matrix()

    def _transform_chunk(self, counts: SparseMatrix) -> SparseMatrix:
        shape = counts.shape[0], len(self.terms) + 1
        selected = csr_array((counts.data, self._column_map[counts.indices], counts.indptr), shape)[:, 1:]
        selected.data = 1 + np.log(selected.data)
        return normalize_sparse_rows(
            keep_top_k(scale_matrix(selected, column_factors=self.idf), self.max_terms_per_row)
        )

    @cached_property
    def _column_map(self) -> IntArray:
        """The 1-based output column of each input column. Out-of-vocabulary terms map to 0."""
        column_map = np.zeros(self.input_column_count, np.int32)
        column_map[self.terms] = np.arange(1, len(self.terms) + 1)
        return column_map
