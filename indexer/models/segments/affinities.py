"""Each segment's click lift for an ad: a prior from the ad's text, updated by the ad's own clicks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from indexer.models.segments.features import ITEM_PREFIX, WORD_PREFIX, FloatArray
from indexer.models.segments.responses import Responses
from indexer.numeric.vectors import Vector
from indexer.text.tokenization import extract_content_words

PRIOR_CLICKS = 3.0
"""The weight of the prior, in expected clicks of one segment."""
_WORD_SHRINKAGE = 1.0
"""Shrinks the prior toward no lift unless the weights of the ad's words, in log2 lift, sum to well over this."""
_RIDGE_PENALTY = 0.5
_HALF_WEIGHT_CLICKS = 10
"""In the regression, an example with this many clicks has half the maximum weight."""


@dataclass(frozen=True)
class Item:
    """An ad or a page."""

    keys: Sequence[str]
    """The names by which a log may refer to it."""
    text: str
    vector: Vector | None


@dataclass(frozen=True)
class AffinityModel:
    """Predicts each segment's lift for any ad."""

    item_responses: Responses
    words: Sequence[str]
    word_log_lifts: FloatArray
    """Words by segments, in log2."""
    vector_coefficients: FloatArray
    """Dimensions by segments. It has no rows if no clicked item had a vector."""

    @classmethod
    def fit(cls, responses: Responses, examples: Sequence[Item]) -> Self:
        """Fit to `responses`. `examples` are the ads and pages that the log's users clicked."""
        key_rows = {key: row for row, key in enumerate(responses.keys)}
        example_keys = _build_indicator_matrix(
            [[ITEM_PREFIX + key for key in item.keys] for item in examples], key_rows
        )
        observed, expected = example_keys @ responses.observed, example_keys @ responses.expected

        query_words = [key.removeprefix(WORD_PREFIX) for key in responses.keys if key.startswith(WORD_PREFIX)]
        example_words = [_extract_words(item) for item in examples]
        frequencies = Counter(word for item_words in example_words for word in item_words)
        # A word that occurs in only one example doesn't generalize to other items.
        words = sorted({*query_words, *(word for word in frequencies if frequencies[word] > 1)})
        word_rows = {word: row for row, word in enumerate(words)}
        word_keys = _build_indicator_matrix([[WORD_PREFIX + word] for word in words], key_rows)
        word_keys += _build_indicator_matrix(example_words, word_rows).T @ example_keys
        word_log_lifts = _estimate_log_lifts(word_keys @ responses.observed, word_keys @ responses.expected)

        rows = [row for key, row in key_rows.items() if key.startswith(ITEM_PREFIX)]
        items = Responses([responses.keys[row] for row in rows], responses.observed[rows], responses.expected[rows])
        return cls(items, words, word_log_lifts, _fit_vector_regression(examples, observed, expected))

    def predict_log_lifts(self, ads: Sequence[Item]) -> FloatArray:
        """Return the base-2 logarithm of each lift, as ads by segments."""
        ad_words = _build_indicator_matrix([_extract_words(ad) for ad in ads], self._word_rows) * self._word_weights
        prior = ad_words @ self.word_log_lifts / (ad_words.sum(axis=1)[:, None] + _WORD_SHRINKAGE)
        for row, ad in enumerate(ads):
            if ad.vector is not None and len(ad.vector) == len(self.vector_coefficients):
                prior[row] = (prior[row] + ad.vector @ self.vector_coefficients) / 2
        ad_keys = _build_indicator_matrix([[ITEM_PREFIX + key for key in ad.keys] for ad in ads], self._item_rows)
        return _estimate_log_lifts(
            ad_keys @ self.item_responses.observed, ad_keys @ self.item_responses.expected, prior
        )

    def to_arrays(self) -> tuple[dict[str, FloatArray], Any]:
        """Return the arrays by their stored keys, and JSON-serializable metadata."""
        arrays = {
            "observed": self.item_responses.observed,
            "expected": self.item_responses.expected,
            "by_word": self.word_log_lifts,
            "by_vector": self.vector_coefficients,
        }
        return arrays, [self.item_responses.keys, self.words]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, FloatArray], meta: Any) -> Self:
        """Invert `to_arrays`."""
        item_keys, words = meta
        item_responses = Responses(item_keys, arrays["observed"], arrays["expected"])
        return cls(item_responses, words, arrays["by_word"], arrays["by_vector"])

    @cached_property
    def _word_rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _item_rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.item_responses.keys)}

    @cached_property
    def _word_weights(self) -> FloatArray:
        """Each word's highest log lift, so that a word that all segments use equally has weight 0."""
        weights: FloatArray = self.word_log_lifts.max(axis=1).clip(0)
        return weights


def _estimate_log_lifts(observed: FloatArray, expected: FloatArray, log_prior: FloatArray | float = 0) -> FloatArray:
    log_lifts: FloatArray = np.log2((observed + PRIOR_CLICKS * 2**log_prior) / (expected + PRIOR_CLICKS))
    return log_lifts


def _fit_vector_regression(examples: Sequence[Item], observed: FloatArray, expected: FloatArray) -> FloatArray:
    """Return the coefficients of a weighted ridge regression from an item's vector to its log lifts."""
    vectors_by_row = {row: item.vector for row, item in enumerate(examples) if item.vector is not None}
    if not vectors_by_row:
        return np.zeros((0, observed.shape[1]), np.float32)
    rows, vectors = [*vectors_by_row], np.array([*vectors_by_row.values()])
    clicks = observed[rows].sum(axis=1)
    weighted = vectors.T * (clicks / (clicks + _HALF_WEIGHT_CLICKS))
    gram_matrix = weighted @ vectors + _RIDGE_PENALTY * np.eye(vectors.shape[1])
    return np.linalg.solve(gram_matrix, weighted @ _estimate_log_lifts(observed, expected)[rows]).astype(np.float32)


def _extract_words(item: Item) -> set[str]:
    return set(extract_content_words(item.text))


def _build_indicator_matrix(key_groups: Sequence[Sequence[str] | set[str]], columns: Mapping[str, int]) -> csr_array:
    """Return a row for each of `key_groups`, with a 1 for each of its keys that is in `columns`."""
    rows = [sorted({columns[key] for key in keys if key in columns}) for keys in key_groups]
    indices = np.array([column for row in rows for column in row], np.int64)
    offsets = np.cumsum([0, *map(len, rows)])
    return csr_array((np.ones(len(indices), np.float32), indices, offsets), shape=(len(rows), len(columns)))
