"""A vector for each word of the ads' titles, by which a page retrieves ads that share no word with it.

A word's vector is the mean of the centred vectors of the ads whose titles contain it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from indexer.encoders.static import normalize_rows
from indexer.models.profiles.term_weights import select_top_terms
from indexer.numeric.blas import limit_blas_threads
from indexer.numeric.serialization import Buffer, deserialize_arrays, serialize_arrays
from indexer.numeric.vectors import Vector, quantize_vector
from indexer.text.tokenization import extract_content_words

AD_SAMPLE_SIZE = 20_000
_MAX_WORD_COUNT = 12_000
"""Together with `AD_SAMPLE_SIZE`, bounds time and memory on a large inventory."""
_RELATED_WORD_COUNT = 16
_NORM_PRIOR = 1.5
"""Added to the norm of a word's summed vectors, which favours a word of many similar ads over a word of one."""


@dataclass(frozen=True)
class AdVocabulary:
    """The most frequent title words of a sample of ads."""

    words: list[str]
    vectors: NDArray[np.float32]
    """Integers, whose products are exact, so that a page has the same related words on any machine."""

    @classmethod
    def fit(cls, titles: Sequence[str], ad_vectors: NDArray[np.float32]) -> Self:
        """Build the vocabulary of the ads with `titles`. `ad_vectors` has one row per title."""
        rows_by_word: dict[str, list[int]] = defaultdict(list)
        for row, title in enumerate(titles):
            for word in set(extract_content_words(title)):
                rows_by_word[word].append(row)
        words = sorted(rows_by_word, key=lambda word: (-len(rows_by_word[word]), word))[:_MAX_WORD_COUNT]
        centroid = ad_vectors.mean(axis=0)
        centred = normalize_rows(ad_vectors - centroid)
        sums = np.array([centred[rows_by_word[word]].sum(axis=0) for word in words]).reshape(-1, len(centroid))
        vectors = quantize_vector(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + _NORM_PRIOR))
        return cls(words, vectors.astype(np.float32))

    @classmethod
    def from_bytes(cls, data: Buffer) -> Self:
        """Parse the result of `to_bytes`."""
        arrays, words = deserialize_arrays(data)
        return cls(words, arrays["vectors"].astype(np.float32))

    def to_bytes(self) -> bytes:
        """Serialize the vocabulary."""
        return serialize_arrays({"vectors": self.vectors.astype(np.int8)}, self.words)

    def find_related_terms(self, vector: Vector) -> dict[str, float]:
        """Return the words nearest to `vector`, with weights of unit length."""
        if not self.words:
            return {}
        with limit_blas_threads():
            products = self.vectors @ quantize_vector(vector).astype(np.float32)
        threshold = max(1.0, np.sort(products)[-_RELATED_WORD_COUNT:][0])
        weights = {self.words[row]: float(products[row]) for row in np.flatnonzero(products >= threshold)}
        return select_top_terms(weights, _RELATED_WORD_COUNT)
