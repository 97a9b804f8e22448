"""Term statistics of an inventory. Unlike Lucene's, they do not count deleted copies, so a bid change alters none."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Buffer, Iterable
from functools import cached_property
from typing import Any, Self

import msgspec

from indexer.models.relevance import lexicon
from indexer.models.relevance.signature import IS_HEAD, AdTerms

_PRIOR_AD_COUNT, _PRIOR_FREQUENCY = 100, 0.01
"""Document frequencies are smoothed, so that the terms of a small inventory have nearly equal weights."""
_MAX_TERM_COUNT = 200_000
_TABLE_NAMES = ("document_frequencies", "title_frequencies", "head_frequencies", "words", "brand_terms")


class TermStatistics(msgspec.Struct, frozen=True, dict=True):
    """Counts over the ads, or over a sample of them. The default is the statistics of no ads."""

    ad_count: int = 0
    mean_length: float = 30.0
    document_frequencies: dict[str, int] = {}
    """The number of ads that have each term."""
    title_frequencies: dict[str, int] = {}
    """The number of titles that have each term."""
    head_frequencies: dict[str, int] = {}
    """The number of titles whose head noun is each term."""
    words: dict[str, str] = {}
    """A word for each title term that is not that word itself."""
    brand_terms: dict[str, int] = {}
    """The number of ads that have each term as their `brand`, for the terms that mostly occur so."""
    mean_vector: list[float] = []
    """The mean of the ads' vectors. It is empty if they have none."""

    @classmethod
    def from_bytes(cls, buffer: Buffer) -> Self:
        """Decode the result of `to_bytes`."""
        return msgspec.msgpack.decode(buffer, type=cls)

    def to_bytes(self) -> bytes:
        """Serialize the statistics. Equal statistics give equal bytes."""
        return msgspec.msgpack.encode(self)

    @classmethod
    def from_ads(cls, ads: Iterable[AdTerms]) -> Self:
        """Count the terms of `ads`. The result does not depend on their order."""
        frequencies: Counter[str] = Counter()
        title_frequencies: Counter[str] = Counter()
        head_frequencies: Counter[str] = Counter()
        brand_frequencies: Counter[str] = Counter()
        words: dict[str, str] = {}
        ad_count = total_length = 0
        for ad in ads:
            ad_count, total_length = ad_count + 1, total_length + ad.length
            frequencies.update(ad.frequencies.keys())
            title_frequencies.update({token.term for token in ad.title})
            head_frequencies.update({token.term for token in ad.title if ad.flags[token.term] & IS_HEAD})
            brand_frequencies.update(set(ad.brand_terms))
            for token in ad.title:
                words[token.term] = min(words.get(token.term, token.word), token.word, key=lambda w: (len(w), w))
        return cls(
            ad_count,
            max(1.0, total_length / max(ad_count, 1)),
            _select_most_frequent(frequencies),
            _select_most_frequent(title_frequencies),
            _select_most_frequent(head_frequencies),
            {term: word for term, word in sorted(words.items()) if term != word and term.isalpha()},
            {term: count for term, count in sorted(brand_frequencies.items()) if 2 * count > frequencies[term]},
        )

    def add_terms(self, other: TermStatistics) -> Self:
        """Return these statistics with the terms of `other` that they lack. No other term's idf changes."""
        merged = {name: getattr(self, name) | getattr(other, name) | getattr(self, name) for name in _TABLE_NAMES}
        return msgspec.structs.replace(self, **merged)

    def exclude_terms(self, other: TermStatistics) -> TermStatistics:
        """Return the counts of the terms that these titles have and those of `other` lack."""
        terms = sorted(self.title_frequencies.keys() - other.title_frequencies.keys())
        tables = ((name, getattr(self, name)) for name in _TABLE_NAMES)
        selected: dict[str, Any] = {name: {t: table[t] for t in terms if t in table} for name, table in tables}
        return TermStatistics(**selected)

    def compute_idf(self, term: str) -> float:
        """Return the smoothed inverse document frequency of `term`, which is positive."""
        count = self.document_frequencies.get(term, 0) + _PRIOR_AD_COUNT * _PRIOR_FREQUENCY
        return math.log((self.ad_count + _PRIOR_AD_COUNT) / count)

    def compute_head_probability(self, term: str) -> float:
        """Return the smoothed fraction of the titles with `term` in which it names the product. 1 if there is none."""
        return (self.head_frequencies.get(term, 0) + 1) / (self.title_frequencies.get(term, 0) + 1)

    def find_completions(self, prefix: str, limit: int) -> list[str]:
        """Return up to `limit` title terms that start with `prefix`, the most frequent first."""
        terms = self._sorted_title_terms
        matches = terms[bisect_left(terms, prefix) : bisect_left(terms, prefix + "\U0010ffff")]
        return sorted(matches, key=self.title_frequencies.__getitem__, reverse=True)[:limit]

    @cached_property
    def names(self) -> frozenset[str]:
        """The function words that titles use as acronyms, such as `IT`."""
        return frozenset(
            word
            for word in lexicon.FUNCTION_WORDS
            if len(word) > 1 and 2 * self.title_frequencies.get(word, 0) > self.document_frequencies.get(word, 0)
        )

    @cached_property
    def _sorted_title_terms(self) -> list[str]:
        return sorted(self.title_frequencies)


def _select_most_frequent(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_MAX_TERM_COUNT])
