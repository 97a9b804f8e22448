"""Sparse vectors of weighted words, and their mapping to the terms of the ads' signatures."""

import math
from collections.abc import Mapping
from functools import lru_cache

from indexer.models.relevance.analysis import analyze_text
from indexer.models.relevance.statistics import TermStatistics

_MIN_WEIGHT_FRACTION = 0.01


def select_top_terms(weights: Mapping[str, float], count: int) -> dict[str, float]:
    """Return the `count` terms of highest weight, in descending order and scaled to unit length."""
    selected = sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:count]
    norm = math.hypot(*(weight for _, weight in selected))
    return {term: weight / norm for term, weight in selected if weight > _MIN_WEIGHT_FRACTION * norm}


def sum_term_weights(*components: tuple[float, Mapping[str, float]]) -> dict[str, float]:
    """Return the weighted sum of `(factor, weights)` pairs."""
    total: dict[str, float] = {}
    for factor, weights in components:
        for term, weight in weights.items():
            total[term] = total.get(term, 0.0) + factor * weight
    return total


@lru_cache(maxsize=1 << 16)
def map_word_to_terms(word: str) -> tuple[str, ...]:
    """Return the terms that `word` has in an ad's signature, without numbers and single ASCII letters."""
    terms = (token.term for token in analyze_text(word) if not token.is_number)
    return tuple(term for term in terms if len(term) > 1 or not term.isascii())


def apply_idf(word_weights: Mapping[str, float], statistics: TermStatistics) -> dict[str, float]:
    """Return the weight of each signature term: that of its words, times its idf as a fraction of the maximum."""
    max_idf = statistics.compute_idf("")
    weights: dict[str, float] = {}
    for word, weight in word_weights.items():
        for term in (terms := map_word_to_terms(word)):
            idf_fraction = statistics.compute_idf(term) / max_idf
            weights[term] = weights.get(term, 0.0) + weight * idf_fraction / math.sqrt(len(terms))
    return weights


def compute_word_idf(word: str, statistics: TermStatistics) -> float:
    """Return the highest idf among the terms of `word`, as a fraction of the maximum."""
    return max(map(statistics.compute_idf, map_word_to_terms(word) or [word])) / statistics.compute_idf("")
