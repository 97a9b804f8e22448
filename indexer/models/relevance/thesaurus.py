"""Finds the inventory's terms that are nearest in meaning to a query's word."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from indexer.models.relevance import lexicon
from indexer.models.relevance.statistics import TermStatistics

MIN_SIMILARITY = 0.45
MAX_NEIGHBOR_COUNT = 6
_MAX_TERM_COUNT = 8_192
_PREFIX_DIMENSION_COUNT, _SHORTLIST_SIZE = 64, 64
"""The encoder's dimensions are principal components, so the first few select a shortlist in a quarter of the time."""
_CACHE_SIZE = 1 << 15


class WordEncoder(Protocol):
    """The operations of a static encoder that the thesaurus uses."""

    def embed_texts(self, texts: Sequence[str]) -> NDArray[np.float32]: ...

    def has_word(self, word: str) -> bool: ...


class Thesaurus:
    """Nearest neighbours among the most frequent terms of the titles, and then of the bodies. Thread-safe."""

    def __init__(self, statistics: TermStatistics, encoder: WordEncoder) -> None:
        terms = statistics.title_frequencies | statistics.document_frequencies
        self._terms = [*islice(filter(is_expandable, terms), _MAX_TERM_COUNT)]
        self.encoder = encoder
        self._vectors = encoder.embed_texts([statistics.words.get(term, term) for term in self._terms])
        prefixes = self._vectors[:, :_PREFIX_DIMENSION_COUNT]
        self._prefixes = prefixes / np.maximum(np.linalg.norm(prefixes, axis=1, keepdims=True), np.float32(1e-9))
        self.find_neighbors = lru_cache(_CACHE_SIZE)(self._find_neighbors)

    def _find_neighbors(self, word: str, term: str) -> tuple[tuple[str, float], ...]:
        """Return the terms other than `term` that are nearest to `word`, with their cosines, the nearest first."""
        vector = self.encoder.embed_texts([word])[0]
        estimates = np.einsum("ij,j->i", self._prefixes, vector[:_PREFIX_DIMENSION_COUNT])  # BLAS would start threads.
        shortlist = np.argpartition(-estimates, min(_SHORTLIST_SIZE, max(0, len(estimates) - 1)))[:_SHORTLIST_SIZE]
        cosines = zip(shortlist.tolist(), (self._vectors[shortlist] @ vector).tolist(), strict=True)
        neighbors = [(self._terms[index], round(cosine, 3)) for index, cosine in cosines if cosine >= MIN_SIMILARITY]
        ranked = sorted((each for each in neighbors if each[0] != term), key=lambda each: (-each[1], each[0]))
        return tuple(ranked[:MAX_NEIGHBOR_COUNT])


def is_expandable(term: str) -> bool:
    """Return whether a near word can stand for `term`. The nearest words to a colour or a gender contradict it."""
    is_word = len(term) > 1 and term.isascii() and term.isalpha()
    return is_word and term not in lexicon.COLORS and term not in lexicon.OPPOSITE_GENDERS
