"""The weighted terms and the vector of a text, before any search."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from indexer.encoders.static import StaticEncoder
from indexer.models.profiles.site_statistics import MAX_SAMPLED_CHARACTERS, SiteStatistics
from indexer.models.profiles.term_weights import map_word_to_terms, select_top_terms, sum_term_weights
from indexer.models.relevance.statistics import TermStatistics
from indexer.numeric.vectors import Vector, normalize_vector
from indexer.text.languages import ENGLISH
from indexer.text.tokenization import extract_content_words

MAX_TOPIC_TERMS = 100
_REPETITION_EXPONENT = 0.25
"""A page repeats its subject, so term frequency counts for more than its logarithm."""
_TITLE_WORD_BOOST = 2.0
"""The extra weight of a word that ads use only in titles. `kettle` names a product, and `quality` does not."""
_MIN_UBIQUITOUS_COUNT = 20
"""A word of more ads than this, and of most of the inventory, distinguishes none of them and has no boost."""


@dataclass(frozen=True)
class Topic:
    """The subject of a page, or of some of its clauses."""

    terms: Mapping[str, float]
    """Surface words by descending weight. The weights have unit length."""
    vector: Vector | None = None
    word_vectors: NDArray[np.float32] | None = None
    """One row per term: its part of the vector, before the site's centroid is subtracted."""


@dataclass(frozen=True)
class TopicBuilder:
    """Builds topics for one site and one inventory. The defaults depend on neither."""

    encoder: StaticEncoder | None
    site: SiteStatistics = field(default_factory=SiteStatistics)
    ad_statistics: TermStatistics = field(default_factory=TermStatistics)

    def build_topic(self, text: str, language: str = ENGLISH) -> Topic:
        """Return the topic of `text`. It has a vector only if there is an encoder and `language` is English."""
        weights = {
            word: (1 + math.log(count)) * count**_REPETITION_EXPONENT * self.site.compute_specificity(word, language)
            for word, count in Counter(extract_content_words(text)).items()
        }
        if self.ad_statistics.ad_count:
            weights = {word: weight * self._compute_title_boost(word) for word, weight in weights.items()}
        return self._embed_words(weights, has_vector=language == ENGLISH)

    def blend_topics(self, *components: tuple[float, Topic]) -> Topic:
        """Return the weighted sum of `(weight, topic)` pairs."""
        weights = sum_term_weights(*((weight, topic.terms) for weight, topic in components))
        return self._embed_words(weights, has_vector=any(topic.vector is not None for _, topic in components))

    def _embed_words(self, weights: Mapping[str, float], *, has_vector: bool) -> Topic:
        terms = select_top_terms(weights, MAX_TOPIC_TERMS)
        if self.encoder is None or not has_vector or not terms:
            return Topic(terms)
        word_vectors = np.array([_embed_word(self.encoder, word) for word in terms])
        word_vectors *= np.fromiter(terms.values(), np.float32)[:, None]
        vector = word_vectors.sum(axis=0)
        if not (norm := np.linalg.norm(vector)):
            return Topic(terms)
        return Topic(terms, self.site.subtract_centroid(normalize_vector(vector)), word_vectors / norm)

    def _compute_title_boost(self, word: str) -> float:
        title_counts, ad_counts = self.ad_statistics.title_frequencies, self.ad_statistics.document_frequencies
        boost = 0.0
        for term in map_word_to_terms(word):
            ad_count = ad_counts.get(term, 0)
            is_ubiquitous = ad_count > max(_MIN_UBIQUITOUS_COUNT, self.ad_statistics.ad_count / 2)
            boost = max(boost, 0 if is_ubiquitous else _TITLE_WORD_BOOST * title_counts.get(term, 0) / (ad_count + 1))
        return 1 + boost


def fit_site_statistics(
    word_sample: Iterable[str], vector_sample: Iterable[str], encoder: StaticEncoder | None
) -> SiteStatistics:
    """Return the word counts of the texts in `word_sample`, with the centroid of those in `vector_sample`."""
    builder = TopicBuilder(encoder, SiteStatistics.from_texts(word_sample))
    topics = [builder.build_topic(text[:MAX_SAMPLED_CHARACTERS]) for text in vector_sample] if encoder else []
    return builder.site.fit_centroid([topic.vector for topic in topics if topic.vector is not None])


@lru_cache(maxsize=1 << 13)
def _embed_word(encoder: StaticEncoder, word: str) -> Vector:
    vector: Vector = encoder.sum_token_vectors([word])[0]
    return vector
