"""Runs the first pass of a page's profile: the searches of `mappings/templates/neighbours.mustache`."""

import binascii
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, islice

from indexer.domain.template_params import TemplateParams, WeightedTerm
from indexer.domain.types import Json
from indexer.models.profiles.cascade import CascadeResult, CascadeSteps
from indexer.models.profiles.neighbours import Neighbour
from indexer.models.profiles.term_weights import apply_idf, compute_word_idf, sum_term_weights
from indexer.models.profiles.topic import Topic
from indexer.models.profiles.vocabulary import AdVocabulary
from indexer.models.relevance.statistics import TermStatistics
from indexer.numeric.concurrency import map_concurrently
from indexer.storage.ad_search import search_ads
from indexer.storage.store import Store

NEIGHBOUR_COUNT = 150
_MAX_OWN_TERMS, _MAX_TITLE_TERMS = 16, 64
_RELATED_WORD_WEIGHT = 0.7
_MIN_DISTINCT_FRACTION = 0.5
"""If duplicates leave fewer distinct texts in a full result, the search is repeated without those texts."""
_MAX_SEARCHES_PER_TOPIC = 4
_BATCH_SIZE = 10


@dataclass(frozen=True)
class NeighbourSearcher:
    """Finds the neighbours of topics among the live ads, whatever their bids and eligibility."""

    store: Store
    statistics: TermStatistics
    vocabulary: AdVocabulary | None
    has_ads: bool

    def run_cascades(self, cascades: Sequence[CascadeSteps]) -> list[CascadeResult]:
        """Return the result of each of `cascades`. One batch is ranked while the engine searches for another."""
        map_batches = map_concurrently if len(cascades) > _BATCH_SIZE else map
        return [
            result for results in map_batches(self._run_batch, batched(cascades, _BATCH_SIZE)) for result in results
        ]

    def _run_batch(self, cascades: Sequence[CascadeSteps]) -> list[CascadeResult]:
        """Advance all `cascades` one step at a time, so that their searches share requests."""
        results: dict[int, CascadeResult] = {}
        pending = {index: next(cascade) for index, cascade in enumerate(cascades)}
        while pending:
            responses = self._find_neighbours([*pending.values()]) if self.has_ads else [None] * len(pending)
            for index, neighbours in zip([*pending], responses, strict=True):
                try:
                    pending[index] = cascades[index].send(neighbours)
                except StopIteration as stop:
                    results[index] = stop.value
                    del pending[index]
        return [results[index] for index in range(len(cascades))]

    def _find_neighbours(self, topics: Sequence[Topic]) -> list[list[Neighbour]]:
        neighbours: list[list[Neighbour]] = [[] for _ in topics]
        pending = dict(enumerate(map(self._build_params, topics)))
        for _ in range(_MAX_SEARCHES_PER_TOPIC):
            responses = search_ads(self.store, "neighbours", [*pending.values()])
            for index, hits in zip([*pending], responses, strict=True):
                neighbours[index] += map(_parse_neighbour, hits)
                keys = {ad.key for ad in neighbours[index]}
                if len(hits) == NEIGHBOUR_COUNT and len(keys) < _MIN_DISTINCT_FRACTION * NEIGHBOUR_COUNT:
                    pending[index] |= TemplateParams(excluded_keys=sorted(keys))
                else:
                    del pending[index]
            if not pending:
                break
        return neighbours

    def _build_params(self, topic: Topic) -> TemplateParams:
        weights = dict(islice(topic.terms.items(), _MAX_OWN_TERMS))
        if self.vocabulary and topic.vector is not None:
            related = self.vocabulary.find_related_terms(topic.vector)
            weights = sum_term_weights((1, weights), (_RELATED_WORD_WEIGHT, related))
        text_weights = {word: weight * compute_word_idf(word, self.statistics) for word, weight in weights.items()}
        return TemplateParams(
            size=NEIGHBOUR_COUNT,
            terms=_round_weights(text_weights),
            title_terms=_round_weights(apply_idf(weights, self.statistics))[:_MAX_TITLE_TERMS],
            any_ad=topic.vector is not None and not self.vocabulary,
        )


def _round_weights(weights: Mapping[str, float]) -> list[WeightedTerm]:
    return [WeightedTerm(term, round(weight, 3)) for term, weight in weights.items()]


def _parse_neighbour(hit: Json) -> Neighbour:
    fields = hit["fields"]
    advertiser, _, title = _decode_binary(fields["heading"][0]).decode().partition("\n")
    vector = _decode_binary(fields["vector"][0]) if "vector" in fields else b""
    return Neighbour(hit["sort"][1], title, advertiser, _decode_binary(fields["signature"][0]), vector)


def _decode_binary(encoded: str) -> bytes:
    return binascii.a2b_base64(encoded + "==")  # Some engine versions omit the padding of a doc value.
