"""Profiles queries and unindexed pages at request time. A page gets the same values that indexing would store."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from typing import get_args

from cachetools import TTLCache, cached

from indexer.domain.records import Page
from indexer.domain.template_params import TemplateParams
from indexer.domain.types import Json
from indexer.encoders import Encoder, require_matching_encoder
from indexer.enrichment.page_profiles import PageProfiler, build_analysis_fields, build_page_params
from indexer.enrichment.query_planner import QueryPlanner
from indexer.enrichment.record_enricher import RecordEnricher
from indexer.models.profiles.analysis import PageAnalysis
from indexer.models.profiles.analyzer import analyze_pages
from indexer.models.profiles.cascade import CascadeResult
from indexer.models.profiles.profile import Profile
from indexer.numeric.concurrency import map_concurrently
from indexer.storage.generations import Generation, Generations, RecordKind
from indexer.storage.store import METADATA_TTL_SECONDS, Store

_BATCH_SIZE = 10
_WARM_UP_PAGES = (
    Page(id="", text="Ein Text, der nicht auf Englisch ist."),
    Page(id="", text="I might need a tent, but it is not good."),
)


class OnlineProfiler:
    """Applies the live generations' models, and writes nothing. Thread-safe."""

    def __init__(self, store: Store, encoder: Encoder) -> None:
        self._store, self._encoder = store, encoder
        self._page_profiler, self._query_planner = PageProfiler(store, encoder), QueryPlanner(store, encoder)
        self._enricher = RecordEnricher(store, "pages", METADATA_TTL_SECONDS)
        cache_by_kind = cached(TTLCache(len(get_args(RecordKind)), METADATA_TTL_SECONDS), lock=threading.Lock())
        self._get_live_generation = cache_by_kind(partial(_fetch_live_generation, store))
        self._warmed_encoders: set[Encoder | None] = set()

    def build_page_params(self, pages: Sequence[Page], *, topic_only: bool = False) -> list[TemplateParams]:
        """Return the `match_params` of each of `pages`."""
        return [
            TemplateParams.from_json(build_page_params(page, analysis, result, document))
            for page, analysis, result, document in self._profile_pages(pages, topic_only)
        ]

    def iter_profiles(self, pages: Iterable[Page]) -> Iterator[Profile]:
        """Yield the profile of each of `pages`, in order. It needs neither indexed ads nor indexed pages."""
        for batch in map_concurrently(partial(self._profile_pages, topic_only=False), batched(pages, _BATCH_SIZE)):
            for page, analysis, result, document in batch:
                yield Profile.from_analysis(page, analysis, result, document.get("category"))

    def build_query_params(self, queries: Sequence[str]) -> list[TemplateParams]:
        """Return the `query` and `plan` of each of `queries`."""
        return self._query_planner.build_params(queries, self._get_live_generation("ads"))

    def warm(self) -> None:
        """Load every model that a request would otherwise load."""
        self._enricher.warm()
        pages, ads = self._get_live_generation("pages"), self._get_live_generation("ads")
        self._page_profiler.load_models(pages, ads)
        if ads:
            self._query_planner.load_models(ads)
        encoders = {self._get_encoder(generation) for generation in (pages, ads) if generation}
        for encoder in encoders - self._warmed_encoders:
            analyze_pages(_WARM_UP_PAGES, encoder)
            self._warmed_encoders.add(encoder)

    def _profile_pages(
        self, records: Sequence[Page], topic_only: bool
    ) -> Iterator[tuple[Page, PageAnalysis, CascadeResult, Json]]:
        pages, ads = self._get_live_generation("pages"), self._get_live_generation("ads")
        generation = pages or ads
        analyses = analyze_pages(records, self._get_encoder(generation) if generation else self._encoder)
        documents = [
            {"id": page.id} | build_analysis_fields(analysis) for page, analysis in zip(records, analyses, strict=True)
        ]
        self._enricher.add_learned_fields(records, documents)
        results = self._page_profiler.run_cascades(records, analyses, pages, ads, topic_only=topic_only)
        return zip(records, analyses, results, documents, strict=True)

    def _get_encoder(self, generation: Generation) -> Encoder | None:
        """Return None if `generation` has no vectors. Raise `RefusedError` if another model computed them."""
        if not generation.meta["encoder"]:
            return None
        require_matching_encoder(self._encoder, generation.meta["encoder"])
        return self._encoder


def _fetch_live_generation(store: Store, kind: RecordKind) -> Generation | None:
    return Generations(store, kind).get_live()
