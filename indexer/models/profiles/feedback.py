"""Ranks a topic's neighbours: pseudo-relevance feedback (Rocchio, 1971), then score regularization (Diaz, 2005).

Pages and ads use different words, so the titles and vectors of the best ads are added to the topic. Each ad's score is
then averaged with those of the ads most similar to it. Unlike Diaz, we apply one step of smoothing.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from indexer.encoders.static import normalize_rows
from indexer.models.profiles.calibration import extract_features, load_calibrations
from indexer.models.profiles.neighbours import Neighbour, NeighbourMatrix
from indexer.models.profiles.term_weights import apply_idf, select_top_terms, sum_term_weights
from indexer.models.profiles.topic import Topic
from indexer.models.relevance.statistics import TermStatistics
from indexer.numeric.blas import limit_blas_threads
from indexer.numeric.vectors import Vector, normalize_vector
from indexer.text.languages import ENGLISH, get_word_frequencies

MAX_SERVING_TERMS = 12
"""Each is a query clause of the rankers `bm25`, `lm` and `tfidf`."""
FEEDBACK_NEIGHBOUR_COUNT = 10
_MAX_SCORING_TERMS = 64
"""The script scores by this many of the terms."""
_UNKNOWN_TERM_PRIORITY = 0.2
"""A term of no ad has the highest idf, but matters only if an ad with it is added."""
_MAX_RETRIEVAL_TERMS = 8
_OVERLAP_WEIGHT_BY_MAX_OVERLAP = (0.25, 0.45), (0.4, 2.4)
"""Relative to the cosine. If no ad has more than a word or two of the topic, the shared words are mostly incidental."""
_WORD_DISCOUNT_BY_WEIGHT = (0.25, 0.5), (0.7, 0.0)
"""The fraction of one word's part of a cosine that is not counted, since the word may have another sense there. Only
the largest such part is subtracted. A word that dominates the topic is its subject, and has no discount."""
_FEEDBACK_SHARPNESS = 14.0
"""The inverse temperature of the softmax that weights the feedback ads."""
_FEEDBACK_VECTOR_WEIGHT, _FEEDBACK_TERM_WEIGHT = 1.2, 0.6
_MIN_FEEDBACK_CONFIDENCE = 0.2
"""Under this, the best ads are unrelated to the topic, and their words are not added to its `terms`."""
_OWN_TERM_WEIGHT = 0.8
"""Relative to the feedback words, in `Ranking.terms`. Many of a page's words occur in no relevant ad."""
_SHARED_WORD_AD_COUNT, _SHARED_WORD_WEIGHT = 20, 0.8
"""The words that this many top ads share name the product type, and so retrieve its other brands."""
_MAX_WORD_FREQUENCY = 7e-4
"""Excludes words such as `your` and `off` from feedback."""
_SMOOTHING_NEIGHBOUR_COUNT, _SMOOTHING_WEIGHT = 10, 0.65
_SMOOTHING_PRIOR = 0.3
"""Added to an ad's total edge weight, so that an ad with no similar ads retains its score."""
_CENTROID_PRIOR_COUNT = 20
"""Shrinks the mean vector of a small inventory, which is largely each ad's own."""


@dataclass(frozen=True)
class Ranking:
    """A topic after feedback. An ad's log odds are those of `confidence`, plus its score, less `top_score`."""

    terms: Mapping[str, float]
    """Surface words, for the lexical rankers."""
    retrieval_terms: Mapping[str, float]
    """The words by which a request finds ads that are not among `neighbours`."""
    vector: Vector | None
    """Its dot product with the vector of such an ad is one part of that ad's score."""
    term_weights: Mapping[str, float]
    """By signature term. Their overlap with the ad is the other part."""
    confidence: float
    """The relevance of the best ad."""
    top_score: float
    mean_length: float
    """The mean number of terms in an ad, for the overlap."""
    neighbours: Sequence[Neighbour] = ()
    """By descending score."""
    scores: Sequence[float] = ()
    features: Mapping[str, float] = field(default_factory=dict)
    """The inputs of `confidence`."""

    def compute_relevance(self, score: float) -> float:
        """Return the probability that an ad with `score` is relevant."""
        odds = self.confidence / (1 - self.confidence) * math.exp(score - self.top_score)
        return odds / (1 + odds)


@dataclass(frozen=True)
class NeighbourRanker:
    """Ranks the ads of one inventory."""

    statistics: TermStatistics = field(default_factory=TermStatistics)

    def rank(self, topic: Topic, neighbours: Sequence[Neighbour], excluded_words: Collection[str] = ()) -> Ranking:
        """Return the ranking of `neighbours`, whose order has no effect. No resulting term is in `excluded_words`."""
        own_words = {word: weight for word, weight in topic.terms.items() if word not in excluded_words}
        calibrations = load_calibrations()
        calibration = calibrations.without_vectors if topic.vector is None else calibrations.with_vectors
        own_weights = apply_idf(own_words, self.statistics)
        ads = sorted({ad.key: ad for ad in sorted(neighbours)}.values())
        if not ads:
            return self._build_empty_ranking(own_words, own_weights, topic.vector, calibration.slope)

        matrix = NeighbourMatrix(ads, self.statistics.mean_length)
        with limit_blas_threads():
            cosines, overlaps = matrix.compute_cosines(topic.vector), matrix.compute_overlaps(own_weights)
            max_overlap = math.inf if topic.vector is None else overlaps.max()
            overlap_weight = float(np.interp(max_overlap, *_OVERLAP_WEIGHT_BY_MAX_OVERLAP))
            discounts = _compute_discounts(topic, matrix)
            initial_scores = cosines - discounts + overlap_weight * overlaps
            best_rows = np.argsort(-initial_scores, kind="stable")[:FEEDBACK_NEIGHBOUR_COUNT].tolist()
            ad_weights = np.exp(_FEEDBACK_SHARPNESS * (initial_scores[best_rows] - initial_scores.max()))
            feedback_words = _collect_title_words([ads[row] for row in best_rows], ad_weights.tolist(), excluded_words)
            feedback_weights = apply_idf(feedback_words, self.statistics)
            term_weights = sum_term_weights((overlap_weight, own_weights), (_FEEDBACK_TERM_WEIGHT, feedback_weights))
            scores, vector = matrix.compute_overlaps(term_weights), None
            if topic.vector is not None and len(topic.vector) == matrix.vectors.shape[1]:
                centred = self._subtract_centroid(matrix.vectors)
                feedback_vector = normalize_vector(ad_weights.astype(np.float32) @ centred[best_rows])
                vector = topic.vector + np.float32(_FEEDBACK_VECTOR_WEIGHT) * feedback_vector
                scores = _smooth_scores(scores + matrix.compute_cosines(vector) - discounts, centred)
                scores += discounts[best_rows].mean()  # The script applies no discount to the other ads.

        ad_count = self.statistics.ad_count
        features = extract_features(cosines, discounts, overlaps, best_rows[0], len(topic.terms), ad_count)
        confidence = calibration.compute_confidence(features)
        order = np.argsort(-scores, kind="stable")
        ranked = [ads[row] for row in order.tolist()]
        terms = select_top_terms(own_words, MAX_SERVING_TERMS)
        retrieval_terms = select_top_terms(own_words, _MAX_RETRIEVAL_TERMS)
        if confidence >= _MIN_FEEDBACK_CONFIDENCE:
            expanded = sum_term_weights((1, feedback_words), (_OWN_TERM_WEIGHT, own_words))
            terms = select_top_terms(expanded, MAX_SERVING_TERMS)
            shared = {} if vector is None else _find_shared_words(ranked[:_SHARED_WORD_AD_COUNT], excluded_words)
            combined = sum_term_weights((1, terms), (_SHARED_WORD_WEIGHT, shared))
            retrieval_terms = select_top_terms(combined, _MAX_RETRIEVAL_TERMS)
        return Ranking(
            terms=terms,
            retrieval_terms=retrieval_terms,
            vector=None if vector is None else np.float32(calibration.slope) * vector,
            term_weights=self._select_scoring_terms(calibration.slope, term_weights),
            confidence=confidence,
            top_score=calibration.slope * float(scores.max()),
            mean_length=self.statistics.mean_length,
            neighbours=ranked,
            scores=(calibration.slope * scores[order]).tolist(),
            features=features,
        )

    def _select_scoring_terms(self, factor: float, weights: Mapping[str, float]) -> dict[str, float]:
        def get_priority(term: str) -> tuple[float, str]:
            is_known = term in self.statistics.document_frequencies
            return -weights[term] * (1 if is_known else _UNKNOWN_TERM_PRIORITY), term

        return {term: factor * weights[term] for term in sorted(weights, key=get_priority)[:_MAX_SCORING_TERMS]}

    def _subtract_centroid(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        ad_count = self.statistics.ad_count
        centroid = np.array(self.statistics.mean_vector or 0, np.float32) * (
            ad_count / (ad_count + _CENTROID_PRIOR_COUNT)
        )
        return normalize_rows((vectors - centroid) * vectors.any(axis=1, keepdims=True))

    def _build_empty_ranking(
        self, words: Mapping[str, float], term_weights: Mapping[str, float], vector: Vector | None, slope: float
    ) -> Ranking:
        """With no neighbour to compare it with, an ad that is added later has even odds at a typical relevant score."""
        return Ranking(
            terms=select_top_terms(words, MAX_SERVING_TERMS),
            retrieval_terms=select_top_terms(words, _MAX_RETRIEVAL_TERMS),
            vector=None if vector is None else np.float32(slope) * vector,
            term_weights=self._select_scoring_terms(slope * _OVERLAP_WEIGHT_BY_MAX_OVERLAP[1][-1], term_weights),
            confidence=0.5,
            top_score=slope,
            mean_length=self.statistics.mean_length,
        )


def _compute_discounts(topic: Topic, matrix: NeighbourMatrix) -> NDArray[np.float64]:
    if topic.word_vectors is None or topic.word_vectors.shape[1] != matrix.vectors.shape[1]:
        return np.zeros(len(matrix.vectors))
    fractions = np.interp([*topic.terms.values()], *_WORD_DISCOUNT_BY_WEIGHT)
    discounts: NDArray[np.float64] = (matrix.vectors @ topic.word_vectors.T * fractions).max(axis=1)
    return discounts


def _select_title_words(ad: Neighbour, excluded_words: Collection[str]) -> list[str]:
    frequencies = get_word_frequencies(ENGLISH)
    return [
        word for word in ad.title_words.difference(excluded_words) if frequencies.get(word, 0) < _MAX_WORD_FREQUENCY
    ]


def _collect_title_words(
    ads: Sequence[Neighbour], ad_weights: Sequence[float], excluded_words: Collection[str]
) -> dict[str, float]:
    titles = (dict.fromkeys(_select_title_words(ad, excluded_words), 1.0) for ad in ads)
    weights = sum_term_weights(*zip(ad_weights, titles, strict=True))
    return select_top_terms(weights, len(weights))


def _find_shared_words(ads: Sequence[Neighbour], excluded_words: Collection[str]) -> dict[str, float]:
    counts = Counter(word for ad in ads for word in _select_title_words(ad, excluded_words))
    return select_top_terms({word: count for word, count in counts.items() if count > 1}, MAX_SERVING_TERMS)


def _smooth_scores(scores: NDArray[np.float64], vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    """Move each score towards those of the ad's nearest neighbours, on a symmetric graph with squared cosines."""
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, 0)
    rank = min(_SMOOTHING_NEIGHBOUR_COUNT, len(scores))
    edges = np.square(cosines.clip(0)) * (cosines >= np.partition(cosines, -rank, axis=1)[:, -rank, None])
    edges = edges + edges.T
    degrees = edges.sum(axis=1)
    smoothed: NDArray[np.float64] = scores + _SMOOTHING_WEIGHT * (edges @ scores - degrees * scores) / (
        degrees + _SMOOTHING_PRIOR
    )
    return smoothed
