"""Similarity of pages by their own and their neighbours' latent topics. Similar pages need not be linked."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.linalg import solve
from sklearn.utils.extmath import randomized_svd

from indexer.models.categories.corpus import Corpus
from indexer.models.categories.links import LinkGraph, spread_labels
from indexer.models.categories.matrices import (
    CHUNK_ROWS,
    UNKNOWN,
    Labels,
    Scores,
    compute_in_chunks,
    encode_one_hot,
    shuffle_indices,
)
from indexer.models.categories.sparse_product import multiply_sparse_dense
from indexer.numeric.matrices import IntArray, build_incidence_matrix, count_row_entries, normalize_rows

_TOPIC_COUNT, _TOPICS_PER_CHUNK = 96, 24
_SVD_SAMPLE_PAGES = 10_000
_SMOOTHING_GRAPHS, _SMOOTHING_ITERATIONS = ("links", "same search"), 3
_OWN_TOPIC_WEIGHT = 0.7
"""The weight of a page's own topics relative to those of its neighbourhood."""
_MAX_LANDMARKS = 2_500
"""The pages with which every page is compared. Fitting time is cubic in their number."""
_KERNEL_GAMMA, _RIDGE_PENALTY = 2.0, 0.3
_LANDMARKS_PER_NEIGHBOUR, _OWN_SCORE_WEIGHT = 125, 4
"""A page's scores are averaged with those of one neighbour per 125 landmarks: a small site has no similar pages."""


class TopicSimilarity:
    """Embeds pages by latent semantic analysis (Deerwester et al., 1990), smoothed over links (Wu et al., 2019)."""

    def __init__(self, corpus: Corpus, graphs: Mapping[str, LinkGraph]) -> None:
        candidates = [corpus.documents["text"], corpus.documents["query words"]]
        documents = max(candidates, key=lambda rows: np.count_nonzero(count_row_entries(rows)[: corpus.page_count]))
        has_terms = count_row_entries(documents) > 0
        self._sample_rows = shuffle_indices(np.flatnonzero(has_terms))[:_SVD_SAMPLE_PAGES]
        sample, components = documents[self._sample_rows], np.zeros((documents.shape[1], 1), np.float32)
        if sample.nnz:
            components = randomized_svd(sample, min(_TOPIC_COUNT, *sample.shape), n_iter=2, random_state=0)[2].T
        topics = multiply_sparse_dense(documents, components)
        np.subtract(topics, topics.sum(axis=0) / max(int(has_terms.sum()), 1), out=topics, where=has_terms[:, None])
        topics = normalize_rows(topics)
        row_count, topic_count = topics.shape
        self._embeddings = np.zeros((row_count, 2 * topic_count), np.float16)
        """Each page's own topics, followed by those of its neighbourhood."""
        chunks = [slice(start, start + CHUNK_ROWS) for start in range(0, row_count, CHUNK_ROWS)]
        propagated = np.empty_like(topics)
        for graph in (graphs[name] for name in _SMOOTHING_GRAPHS if name in graphs):
            for start in range(0, topic_count, _TOPICS_PER_CHUNK):
                columns = np.s_[:, start : start + _TOPICS_PER_CHUNK]
                propagated[columns] = spread_labels(graph, topics[columns], _SMOOTHING_ITERATIONS)
            for rows in chunks:
                self._embeddings[rows, topic_count:] += normalize_rows(propagated[rows])
        for rows in chunks:
            neighbour_topics = normalize_rows(self._get_embeddings(rows)[:, topic_count:])
            self._embeddings[rows] = normalize_rows(np.hstack([_OWN_TOPIC_WEIGHT * topics[rows], neighbour_topics]))

    def compute_scores(self, labels: Labels, category_count: int, pages: IntArray) -> Scores:
        """Return the category scores of `pages`, by kernel ridge regression on a sample of the known `labels`."""
        landmark_rows = shuffle_indices(np.flatnonzero(labels != UNKNOWN))[:_MAX_LANDMARKS]
        landmarks, targets = self._get_embeddings(landmark_rows), encode_one_hot(labels[landmark_rows], category_count)

        def compute_kernel(embeddings: Scores) -> Scores:
            cosines: Scores = embeddings @ (_KERNEL_GAMMA * landmarks.T)
            return np.exp(cosines, out=cosines)

        gram = compute_kernel(landmarks)
        gram[np.diag_indices_from(gram)] += _RIDGE_PENALTY * np.exp(_KERNEL_GAMMA)
        weights = solve(gram, targets - targets.mean(axis=0), assume_a="pos")
        return compute_in_chunks(lambda rows: compute_kernel(self._get_embeddings(pages[rows])) @ weights, len(pages))

    def smooth_scores(self, get_scores: Callable[[slice | IntArray], Scores]) -> Callable[[slice], Scores]:
        """Wrap `get_scores` so that each page's scores are averaged with those of its nearest landmarks."""
        landmark_rows = self._sample_rows[:_MAX_LANDMARKS]
        if not (k := len(landmark_rows) // _LANDMARKS_PER_NEIGHBOUR):
            return get_scores
        landmarks, landmark_scores = self._get_embeddings(landmark_rows), get_scores(landmark_rows)

        def get_smoothed_scores(rows: slice) -> Scores:
            cosines = self._get_embeddings(rows) @ landmarks.T
            nearest = np.repeat(np.arange(len(cosines)), k), np.argpartition(cosines, -k)[:, -k:].ravel()
            weights = build_incidence_matrix(
                *nearest, (len(cosines), len(landmark_rows)), np.maximum(cosines[nearest], 0)
            )
            total_weights = _OWN_SCORE_WEIGHT + weights.sum(axis=1)[:, None]
            mean: Scores = (_OWN_SCORE_WEIGHT * get_scores(rows) + weights @ landmark_scores) / total_weights
            return mean

        return get_smoothed_scores

    def _get_embeddings(self, rows: slice | IntArray) -> Scores:
        return self._embeddings[rows].astype(np.float32)
