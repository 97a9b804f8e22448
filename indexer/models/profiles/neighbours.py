"""The ads that the first pass returns for a topic, as arrays.

`mappings/scripts/page.painless` computes the same cosine and overlap for an ad that is not among them.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from indexer.models.relevance.signature import IN_ATTRIBUTES, IN_PRODUCT_PHRASE, IS_HEAD, hash_term
from indexer.numeric.vectors import STORED_VECTOR_SCALE, Vector
from indexer.text.tokenization import extract_content_words

_HEADER_BYTES = 3
_ENTRY = np.dtype([("hash", ">u4"), ("flags", "u1"), ("frequency", "u1")])
_FILTER_SIZE = 1 << 14
"""Of a one-hash Bloom filter, which rejects most of the ads' terms faster than a binary search."""
_HEAD_BONUS, _PRODUCT_PHRASE_BONUS = 6, 1
"""Added to the frequency of the title's head noun, and of the other terms of its first noun phrase."""
_LENGTH_NORMALIZATION = 0.75
"""BM25's b. Its k1 is 1."""


class Neighbour(msgspec.Struct, frozen=True, order=True, gc=False):
    """One ad text. Ads with the same text have the same `key`."""

    key: str
    title: str
    advertiser: str
    signature: bytes
    vector: bytes
    """One signed byte per dimension. Empty if the ad has no vector."""

    @property
    def title_words(self) -> frozenset[str]:
        """The content words of `title`."""
        return _extract_title_words(self.title)


class NeighbourMatrix:
    """The vectors and the BM25 term saturations of a non-empty list of ads."""

    def __init__(self, neighbours: Sequence[Neighbour], mean_length: float) -> None:
        dimension_count = max(len(ad.vector) for ad in neighbours)
        vector_bytes = b"".join(ad.vector or bytes(dimension_count) for ad in neighbours)
        quantized = np.frombuffer(vector_bytes, np.int8).reshape(len(neighbours), dimension_count)
        self.vectors: NDArray[np.float32] = quantized.astype(np.float32) / np.float32(STORED_VECTOR_SCALE)

        entries = np.frombuffer(b"".join(ad.signature[_HEADER_BYTES:] for ad in neighbours), _ENTRY)
        entry_counts = [(len(ad.signature) - _HEADER_BYTES) // _ENTRY.itemsize for ad in neighbours]
        self._rows = np.repeat(np.arange(len(neighbours)), entry_counts)
        self._hashes, self._flags = entries["hash"].astype(np.uint32), entries["flags"].copy()
        self._filter_indices = (self._hashes & np.uint32(_FILTER_SIZE - 1)).astype(np.intp)
        # Occurrences in the advertiser and the attributes are not counted, since `key` does not cover them.
        self._frequencies = (entries["frequency"].astype(np.int8) - (self._flags & IN_ATTRIBUTES > 0)).clip(0)
        lengths = np.bincount(self._rows, self._frequencies, len(neighbours))
        self._length_norms = 1 - _LENGTH_NORMALIZATION + _LENGTH_NORMALIZATION * lengths / mean_length

    def compute_cosines(self, vector: Vector | None) -> NDArray[np.float64]:
        """Return each ad's dot product with `vector`, or zeros if either has no vector."""
        if vector is None or len(vector) != self.vectors.shape[1]:
            return np.zeros(len(self.vectors))
        return np.asarray(self.vectors @ vector, np.float64)

    def compute_overlaps(self, term_weights: Mapping[str, float]) -> NDArray[np.float64]:
        """Return each ad's sum of `term_weights` times the terms' saturated frequencies."""
        by_hash = dict(sorted((hash_term(term), weight) for term, weight in term_weights.items())) or {0: 0.0}
        hashes, weights = np.fromiter(by_hash, np.uint32), np.fromiter(by_hash.values(), np.float64)
        is_possible = np.zeros(_FILTER_SIZE, bool)
        is_possible[hashes % _FILTER_SIZE] = True
        possible = np.flatnonzero(is_possible.take(self._filter_indices))
        columns = hashes.searchsorted(self._hashes[possible]).clip(max=len(hashes) - 1)
        is_match = hashes[columns] == self._hashes[possible]
        matches, columns = possible[is_match], columns[is_match]
        rows, flags = self._rows[matches], self._flags[matches]
        bonuses = _HEAD_BONUS * (flags & IS_HEAD > 0) + _PRODUCT_PHRASE_BONUS * (flags & IN_PRODUCT_PHRASE > 0)
        frequencies = (self._frequencies[matches] + bonuses) * (self._frequencies[matches] > 0)
        saturations = frequencies / (frequencies + self._length_norms[rows])
        return np.bincount(rows, weights[columns] * saturations, len(self.vectors)).astype(np.float64)


@lru_cache(maxsize=1 << 12)
def _extract_title_words(title: str) -> frozenset[str]:
    return frozenset(extract_content_words(title))
