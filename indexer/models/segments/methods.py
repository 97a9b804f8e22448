"""The segmentation methods. Each fits a matrix of features by segments, from which any user's weights follow."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from indexer.models.segments.features import FloatArray, UserFeatures, normalize_row_sums
from indexer.models.segments.kmeans import fit_centroids
from indexer.models.segments.options import MAX_SEGMENTS, Method, Options
from indexer.models.segments.spectral import fit_spectral_embedding
from indexer.numeric.matrices import normalize_rows, normalize_sparse_rows

_MAX_SEGMENTS_PER_USER: dict[Method, int] = {"spectral": 20, "kmeans": 1}
"""The maximum count of a user's nonzero weights. The LDA methods give a weight in every segment."""


@dataclass(frozen=True)
class Basis:
    """Maps users' features to their segment weights."""

    method: Method
    loadings: FloatArray
    """Features by segments."""

    @classmethod
    def fit(cls, features: UserFeatures, user_hashes: NDArray[np.uint64], options: Options) -> Self:
        """Fit up to `options.segments` segments with `options.method`. Some may be under `options.min_size`."""
        matrix, seed = features.matrix, options.seed
        segment_count = min(options.segments, len(user_hashes) // options.min_size)
        if options.method == "spectral":
            embedding = fit_spectral_embedding(features, seed)
            loadings = embedding @ fit_centroids(normalize_rows(matrix @ embedding), user_hashes, segment_count, seed).T
        elif options.method == "kmeans":
            idf = diags_array(features.compute_idf())
            loadings = idf @ fit_centroids(normalize_sparse_rows(matrix @ idf), user_hashes, segment_count, seed).T
        else:
            from indexer.models.segments import lda

            fitters = {"lda": lda.fit_users_as_words, "lda-users": lda.fit_users_as_documents, "gensim": lda.fit_gensim}
            loadings = fitters[options.method](matrix, segment_count, seed)
        return cls(options.method, loadings)

    def compute_weights(self, matrix: csr_array) -> FloatArray:
        """Return users by segments, for a `matrix` of users by features. A row sums to 1, or to 0 without evidence."""
        if self.method not in _MAX_SEGMENTS_PER_USER:
            from indexer.models.segments import lda

            return normalize_row_sums(lda.infer_topic_counts(matrix, self.loadings))
        return self.normalize_top_scores((matrix @ self.loadings).clip(0))

    def normalize_top_scores(self, scores: FloatArray) -> FloatArray:
        """Convert non-negative `scores` to weights, retaining as many of each user's highest as the method allows."""
        top_k = _MAX_SEGMENTS_PER_USER.get(self.method, MAX_SEGMENTS)
        if top_k < scores.shape[1]:
            scores = scores * (scores >= np.partition(scores, -top_k, axis=1)[:, [-top_k]])
        return normalize_row_sums(scores)

    def select_segments(self, indices: NDArray[np.intp]) -> Self:
        """Return a basis with only the segments at `indices`, in that order."""
        return replace(self, loadings=np.ascontiguousarray(self.loadings[:, indices]))
