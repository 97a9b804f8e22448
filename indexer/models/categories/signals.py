"""The base models of the stack. A signal is one base model's score for each page and category.

A view is a set of feature fields with its own SVM. Signal names appear in the report of `learn categories`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import hstack, issparse

from indexer.models.categories.classifier import LinearScorer
from indexer.models.categories.content import CONTENT_FIELDS
from indexer.models.categories.corpus import Corpus
from indexer.models.categories.linear import fit_svm
from indexer.models.categories.links import build_damped_graphs, spread_labels
from indexer.models.categories.matrices import UNKNOWN, Labels, Scores, compute_priors, encode_one_hot, shuffle_indices
from indexer.models.categories.similarity import TopicSimilarity
from indexer.models.categories.sparse_product import multiply_sparse_dense
from indexer.models.categories.vectors import CentredVectors, compute_centroid
from indexer.models.categories.vocabulary import Vocabulary
from indexer.numeric.concurrency import map_concurrently
from indexer.numeric.matrices import IntArray, count_row_entries

Signal = tuple[str, Scores]

_SECONDARY_FIELD_WEIGHT = 0.7
"""The weight of each field other than `text` in a view that has several."""
_MAX_TRAINING_PAGES = 50_000
"""Per SVM. More would cost time and memory for little accuracy. Neighbour votes still use every label."""
_SCORER_CACHE_BYTES = 500_000_000
_SPREADING_GRAPHS = ("links", "same search", "same query")
_SPREADING_ITERATIONS = 6
_LABEL_SMOOTHING, _BELIEF_SMOOTHING, _SPREAD_SMOOTHING = 0.3, 0.1, 0.02
"""The pseudo-count of prior votes that each page gets, as a fraction of the mean vote total."""


class SignalExtractor:
    """Computes the signals of a corpus. Each method uses only the labels passed to it, so held-out ones can't leak."""

    def __init__(self, corpus: Corpus) -> None:
        self._graphs = build_damped_graphs(corpus)
        self.similarity = TopicSimilarity(corpus, self._graphs)
        self.vectors = CentredVectors(corpus.vectors, compute_centroid(corpus.vectors))
        category_count = len(set(corpus.provided_categories))
        documents = {field: rows for field, rows in corpus.documents.items() if rows.nnz}
        self._features: dict[str, Any] = documents | {
            f"{name} ids": Vocabulary.fit(memberships, category_count).transform(memberships)
            for name, memberships in corpus.groups.items()
            if f"same {name}" in self._graphs
        }
        self._has_field: dict[str, Any] = {field: count_row_entries(rows) > 0 for field, rows in self._features.items()}
        if corpus.vectors.any():
            self._features["vector"], self._has_field["vector"] = self.vectors, corpus.vectors.any(axis=1)
        combined = {
            "own words": [field for field in documents if field in CONTENT_FIELDS],
            "all words": list(documents),
        }
        self._views = {field: [field] for field in self._features} | {
            view: fields for view, fields in combined.items() if fields
        }
        self._scorer_cache: dict[tuple[str, int], LinearScorer] = {}

    @property
    def inductive_views(self) -> list[str]:
        """The views whose scorers apply to a page outside the corpus.

        If the site's pages have no text, the scorer of `query words` is applied to the new page's text.
        """
        available = {*CONTENT_FIELDS, "vector", "text" if "text" in self._features else "query words"}
        return [view for view, fields in self._views.items() if set(fields) <= available]

    def get_scorer(self, view: str, labels: Labels, category_count: int) -> LinearScorer:
        """Return the SVM of `view`, fitted on the known `labels`.

        Stacking requests each scorer twice, so it is cached until the second request, within a memory limit.
        """
        key = view, hash(labels.tobytes())
        if not (scorer := self._scorer_cache.pop(key, None)):
            scorer = self._fit_scorer(view, labels, category_count)
            scorers = [scorer, *self._scorer_cache.values()]
            if sum(weights.nbytes for cached in scorers for weights in cached.weights.values()) <= _SCORER_CACHE_BYTES:
                self._scorer_cache[key] = scorer
        return scorer

    def _fit_scorer(self, view: str, labels: Labels, category_count: int) -> LinearScorer:
        fields = self._views[view]
        has_features = np.any([self._has_field[field] for field in fields], axis=0)
        rows = shuffle_indices(np.flatnonzero((labels != UNKNOWN) & has_features))[:_MAX_TRAINING_PAGES]
        scales = [1 if field == "text" or len(fields) == 1 else _SECONDARY_FIELD_WEIGHT for field in fields]
        blocks = [self._features[field][rows] * scale for field, scale in zip(fields, scales, strict=True)]
        svm = fit_svm(hstack(blocks, "csr") if len(blocks) > 1 else blocks[0], labels[rows], category_count)
        block_weights = np.split(svm.weights, np.cumsum([block.shape[1] for block in blocks])[:-1])
        return LinearScorer(
            {field: weights * scale for field, weights, scale in zip(fields, block_weights, scales, strict=True)},
            svm.bias,
        )

    def iter_label_signals(
        self, labels: Labels, name_scores: Scores, pages: IntArray | None = None
    ) -> Iterator[Signal]:
        """Yield the first-stage signals of `pages`, by default of all rows. `name_scores` must cover all rows."""
        category_count, rows = name_scores.shape[1], slice(None) if pages is None else pages
        priors, one_hot = compute_priors(labels, category_count), encode_one_hot(labels, category_count)
        features = self._features
        if pages is not None:
            features = {field: matrix[pages] for field, matrix in features.items()}

        def score_view(view: str) -> Signal:
            return view, self.get_scorer(view, labels, category_count).compute_scores(features, _multiply_features)

        def score_votes(graph_name: str) -> Signal:
            votes = self._graphs[graph_name].sum_neighbours(one_hot)
            return f"{graph_name}: labels", _compute_log_lift(votes, priors, _LABEL_SMOOTHING)[rows]

        yield "shares", np.broadcast_to(np.log(priors), one_hot.shape)[rows]
        yield "names", name_scores[rows]
        yield "likeness", self.similarity.compute_scores(labels, category_count, np.arange(len(labels))[rows])
        yield from _map_signals(score_view, self._views)
        yield from _map_signals(score_votes, self._graphs)

    def iter_belief_signals(self, labels: Labels, beliefs: Scores) -> Iterator[Signal]:
        """Yield the second-stage signals, in which unlabelled neighbours vote too.

        `beliefs` holds each row's category probabilities from the first stage.
        """
        priors = compute_priors(labels, beliefs.shape[1])
        beliefs = np.where(labels[:, None] == UNKNOWN, beliefs, encode_one_hot(labels, len(priors)))

        def score_votes(graph_name: str) -> Signal:
            votes = self._graphs[graph_name].sum_neighbours(beliefs)
            return f"{graph_name}: beliefs", _compute_log_lift(votes, priors, _BELIEF_SMOOTHING)

        def score_spreading(graph_name: str) -> Signal:
            votes = spread_labels(self._graphs[graph_name], beliefs, _SPREADING_ITERATIONS)
            return f"{graph_name}: spread", _compute_log_lift(votes, priors, _SPREAD_SMOOTHING)

        yield from _map_signals(score_votes, self._graphs)
        yield from _map_signals(score_spreading, [name for name in _SPREADING_GRAPHS if name in self._graphs])


def _multiply_features(features: Any, weights: Scores) -> Scores:
    return multiply_sparse_dense(features, weights) if issparse(features) else features @ weights


def _map_signals(compute_signal: Callable[[str], Signal], names: Iterable[str]) -> Iterator[Signal]:
    """Compute the signals in order, two at a time. More would not fit in memory on a large site."""
    return map_concurrently(compute_signal, names, lookahead=1)


def _compute_log_lift(votes: Scores, priors: Scores, smoothing: float) -> Scores:
    """Overwrite `votes` with the log ratio of each category's smoothed vote fraction to its prior, and return them.

    Smoothing shrinks the result towards 0 for a page with few votes. It is 0 for a page with none.
    """
    np.maximum(votes, 0, out=votes)  # Subtracting a page's own vote can leave a negative rounding error.
    totals = votes.sum(axis=1, keepdims=True)
    pseudo_count = smoothing * float(totals.sum()) / np.count_nonzero(totals) if totals.any() else 1.0
    votes /= priors
    votes += pseudo_count
    votes /= totals + pseudo_count
    return np.log(votes, out=votes)
