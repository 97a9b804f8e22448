"""The words and the vector component that a publisher's pages share, which do not distinguish any one of them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import msgspec
import numpy as np

from indexer.numeric.serialization import Buffer
from indexer.numeric.vectors import Vector, normalize_vector
from indexer.text.languages import ENGLISH, get_word_frequencies
from indexer.text.tokenization import extract_content_words

WORD_SAMPLE_SIZE = 20_000
VECTOR_SAMPLE_SIZE = 500
"""The numbers of pages from which the word counts and the centroid are estimated."""
MAX_SAMPLED_CHARACTERS = 20_000
_MAX_WORD_COUNT = 200_000

_PRIOR_PAGE_COUNT, _PRIOR_PAGE_LENGTH = 20, 300
"""The language's word frequencies count as this many pages of this many words, so the first page has valid weights."""
_MIN_WORD_FREQUENCY = 1e-5
"""A rarer word is as likely to be a typo as a subject."""
_CENTROID_FRACTION = 0.8
"""The fraction of the mean vector that is subtracted. The rest retains the subject of a site that has only one."""


class SiteStatistics(msgspec.Struct, frozen=True):
    """Statistics of a sample of pages. The default is the statistics of no pages."""

    page_count: int = msgspec.field(default=0, name="pages")
    page_frequencies: dict[str, int] = msgspec.field(default_factory=dict, name="pages_with")
    """The number of pages that contain each word, if it exceeds 1."""
    centroid: list[float] = msgspec.field(default_factory=list, name="centre")

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> Self:
        """Count the words of `texts`. The result has no centroid."""
        counts: Counter[str] = Counter()
        page_count = 0
        for text in texts:
            counts.update(set(extract_content_words(text[:MAX_SAMPLED_CHARACTERS])))
            page_count += 1
        most_frequent = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_MAX_WORD_COUNT]
        return cls(page_count, {word: count for word, count in most_frequent if count > 1})

    @classmethod
    def from_bytes(cls, data: Buffer) -> Self:
        """Parse the result of `to_bytes`."""
        return msgspec.msgpack.decode(data, type=cls)

    def to_bytes(self) -> bytes:
        """Serialize the statistics."""
        return msgspec.msgpack.encode(self)

    def fit_centroid(self, vectors: Sequence[Vector]) -> Self:
        """Return these statistics with the centroid of the pages' `vectors`."""
        factor = _CENTROID_FRACTION / (len(vectors) + _PRIOR_PAGE_COUNT)
        return msgspec.structs.replace(self, centroid=(factor * np.sum(vectors, axis=0)).tolist() if vectors else [])

    def compute_specificity(self, word: str, language: str = ENGLISH) -> float:
        """Return the inverse frequency of `word` among the site's pages, times that in `language`."""
        frequency = get_word_frequencies(language).get(word, 0.0)
        prior_count = _PRIOR_PAGE_COUNT * -math.expm1(-_PRIOR_PAGE_LENGTH * frequency)
        page_frequency = self.page_frequencies.get(word, 0) + prior_count + 1
        site_idf = math.log((self.page_count + _PRIOR_PAGE_COUNT + 2) / page_frequency)
        return site_idf * -math.log(max(frequency, _MIN_WORD_FREQUENCY))

    def subtract_centroid(self, vector: Vector) -> Vector:
        """Return the unit direction in which `vector` differs from the site's pages."""
        return normalize_vector(vector - np.array(self.centroid, np.float32)) if self.centroid else vector
