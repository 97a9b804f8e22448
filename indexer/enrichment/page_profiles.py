"""Computes the profiles of analyzed pages against the live ads. Indexed and unindexed pages share this code."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from indexer.domain.records import Page
from indexer.domain.types import Json
from indexer.encoders import Encoder, require_matching_encoder
from indexer.enrichment.authors import AuthorLookup
from indexer.enrichment.documents import merge_category_params
from indexer.enrichment.neighbour_search import NeighbourSearcher
from indexer.enrichment.page_params import build_match_params, build_topic_overrides
from indexer.models.profiles.analysis import PageAnalysis, classify_tone, is_sensitive
from indexer.models.profiles.cascade import Cascade, CascadeResult
from indexer.models.profiles.feedback import NeighbourRanker
from indexer.models.profiles.site_statistics import SiteStatistics
from indexer.models.profiles.topic import TopicBuilder
from indexer.models.profiles.vocabulary import AdVocabulary
from indexer.models.relevance.statistics import TermStatistics
from indexer.numeric.serialization import Buffer
from indexer.storage import model_store
from indexer.storage.generations import Generation
from indexer.storage.store import Store

_MAX_CACHED_MODELS = 7
"""The site statistics of three generations of pages, and the two models of each of two generations of ads."""


class ProfileModels(NamedTuple):
    """The models that were fitted with a generation of pages and a generation of ads."""

    site: SiteStatistics
    ad_statistics: TermStatistics
    vocabulary: AdVocabulary | None


class PageProfiler:
    """Runs the cascade of pages, and caches the models that it needs."""

    def __init__(self, store: Store, encoder: Encoder) -> None:
        self._store, self._encoder = store, encoder
        self._models: dict[str, Any] = {}

    def load_models(self, pages: Generation | None, ads: Generation | None) -> ProfileModels:
        """Return the models of these generations, or defaults for one that is None."""
        vocabulary_id = ads.meta.get("vocabulary") if ads else None
        return ProfileModels(
            self._load_model(pages.meta["site"], SiteStatistics.from_bytes) if pages else SiteStatistics(),
            self._load_model(ads.meta["statistics"], TermStatistics.from_bytes) if ads else TermStatistics(),
            self._load_model(vocabulary_id, AdVocabulary.from_bytes) if vocabulary_id else None,
        )

    def run_cascades(
        self,
        records: Sequence[Page],
        analyses: Sequence[PageAnalysis],
        pages: Generation | None,
        ads: Generation | None,
        *,
        topic_only: bool = False,
    ) -> list[CascadeResult]:
        """Return the result for each of `records`. Vectors are used if both generations have the same model's."""
        site, statistics, vocabulary = self.load_models(pages, ads)
        encoder = None
        if ads and (fingerprint := ads.meta["encoder"]) and (pages is None or pages.meta["encoder"] == fingerprint):
            require_matching_encoder(self._encoder, fingerprint)
            encoder = self._encoder.static
        builder = TopicBuilder(encoder, site, statistics)
        ranker = NeighbourRanker(statistics)
        authors = AuthorLookup(self._store, pages.name if pages else None, builder)
        cascades = [Cascade(page, analysis, builder, ranker) for page, analysis in zip(records, analyses, strict=True)]
        steps = [
            cascade.run_topic_only() if topic_only else cascade.run(partial(authors.get_interests, cascade.page))
            for cascade in cascades
        ]
        return NeighbourSearcher(self._store, statistics, vocabulary, ads is not None).run_cascades(steps)

    def _load_model[T](self, model_id: str, parse: Callable[[Buffer], T]) -> T:
        model: T | None = self._models.get(model_id)
        if model is None:
            model = parse(model_store.load_model(self._store, model_id))
            self._models = dict([*self._models.items(), (model_id, model)][-_MAX_CACHED_MODELS:])
        return model


def build_analysis_fields(analysis: PageAnalysis) -> Json:
    """Return the document fields that store `analysis`. The vector has its own field, which the learners read."""
    fields = {"reading": msgspec.to_builtins(msgspec.structs.replace(analysis, vector=""))}
    return fields | ({"vector": analysis.vector} if analysis.vector else {})


def parse_analysis(document: Json) -> PageAnalysis:
    """Return the analysis that `document` stores, without its vector."""
    return msgspec.convert(document["reading"], PageAnalysis)


def build_page_params(page: Page, analysis: PageAnalysis, result: CascadeResult, document: Json) -> Json:
    """Return the `match_params` of `page`. `document` has its category."""
    params = build_match_params(page, result, is_sensitive(page, analysis), analysis.language)
    return merge_category_params(params, document)


def build_profile_fields(page: Page, analysis: PageAnalysis, result: CascadeResult, document: Json) -> Json:
    """Return the document fields that store the profile of `page`. `document` has its category."""
    params = build_page_params(page, analysis, result, document)
    return {
        "terms": list(result.baseline_terms),
        "stage": result.stage,
        "tone": classify_tone(analysis),
        "language": analysis.language,
        "withheld": is_sensitive(page, analysis),
        "match_params": params,
        "topic_params": build_topic_overrides(page, result, params),
    }
