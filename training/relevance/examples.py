"""Computes the features of the candidates that the first pass would return for each judged query."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from indexer.domain.records import Ad
from indexer.encoders.static import StaticEncoder
from indexer.models.relevance.analysis import analyze_text
from indexer.models.relevance.features import compute_features
from indexer.models.relevance.first_pass import BID_WEIGHT, build_first_pass_query, compute_term_features
from indexer.models.relevance.query import ParsedQuery, parse_query
from indexer.models.relevance.signature import analyze_ad
from indexer.models.relevance.statistics import TermStatistics
from indexer.models.relevance.thesaurus import Thesaurus
from training.relevance.judgments import JudgedQuery

Mode = Literal["vector", "no_vector", "plain"]
"""`plain` approximates the template's own analysis: equal weights, and no alternatives."""


@dataclass(frozen=True)
class Example:
    """One query's candidates."""

    key: str
    ad_indices: list[int]
    features: NDArray[np.float64]
    labels: NDArray[np.float64]


class SimulatedIndex:
    """An inventory in memory, searched as the template searches the engine."""

    def __init__(self, ads: list[Ad], encoder: StaticEncoder) -> None:
        self.ads, self._encoder = ads, encoder
        self._ad_terms = [analyze_ad(ad) for ad in ads]
        self._statistics = TermStatistics.from_ads(self._ad_terms)
        self._thesaurus = Thesaurus(self._statistics, encoder)
        self.vectors = encoder.embed_ads([ad.title for ad in ads], [ad.body for ad in ads])
        self._term_postings: defaultdict[str, dict[int, float]] = defaultdict(dict)
        self._word_postings: defaultdict[str, list[int]] = defaultdict(list)
        for index, (ad, ad_terms) in enumerate(zip(ads, self._ad_terms, strict=True)):
            for term, weight in compute_term_features(ad, ad_terms).items():
                self._term_postings[term][index] = weight
            for term in ad_terms.frequencies:
                self._word_postings[term].append(index)
        self._priors = BID_WEIGHT * np.log([ad.bid for ad in ads]) + 1e-5 * np.random.default_rng(0).random(len(ads))

    def parse_query(self, text: str, mode: Mode) -> ParsedQuery:
        """Return the interpretation of `text` in `mode`."""
        if mode != "plain":
            return parse_query(text, self._statistics, self._thesaurus if mode == "vector" else None)
        query = parse_query(text, TermStatistics(), None)
        terms = [msgspec.structs.replace(term, weight=1 / len(query.terms), alternatives=()) for term in query.terms]
        return msgspec.structs.replace(query, terms=terms)

    def build_example(self, judged: JudgedQuery, query: ParsedQuery, window: int) -> Example:
        """Return the best `window` candidates for `query`, with the labels of `judged`."""
        indices = [*self._iter_candidates(query, window)]
        cosines = self.vectors[indices] @ self._encoder.embed_texts([query.semantic_text])[0]
        features = [
            compute_features(query, self._ad_terms[n], cosine, has_keyword_match=bool(self.ads[n].keywords))
            for n, cosine in zip(indices, cosines.tolist(), strict=True)
        ]
        labels = [judged.labels.get(self.ads[index].id, 0.0) for index in indices]
        return Example(judged.key, indices, np.array(features, np.float64), np.array(labels))

    def _iter_candidates(self, query: ParsedQuery, window: int) -> Iterator[int]:
        scores, clauses = self._priors.copy(), build_first_pass_query(query, self._statistics)
        for term, weight in clauses.terms.items():
            postings = self._term_postings[term]
            scores[[*postings]] += weight * np.array([*postings.values()])
        for word, weight in clauses.words.items():
            scores[self._word_postings[analyze_text(word)[0].term]] += weight
        query_terms = {term.term for term in query.terms}
        for index in np.argsort(-scores)[:window].tolist():
            if all(query_terms >= {token.term for token in analyze_text(text)} for text in self.ads[index].keywords):
                yield index
