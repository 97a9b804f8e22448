"""Converts pages to documents, and keeps their profiles consistent with the live ads."""

from collections.abc import Mapping, Sequence
from itertools import batched

import msgspec

from indexer.client.search import get_sources, search_hits
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Page
from indexer.domain.types import Json
from indexer.domain.urls import canonicalize_url
from indexer.encoders import Encoder
from indexer.enrichment.authors import AUTHOR_DEPENDENT_PAGES_QUERY
from indexer.enrichment.documents import parse_record
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.page_profiles import PageProfiler, build_analysis_fields, build_profile_fields, parse_analysis
from indexer.indexing.spool import Spool
from indexer.models.profiles.analysis import get_page_text
from indexer.models.profiles.analyzer import analyze_pages
from indexer.models.profiles.site_statistics import VECTOR_SAMPLE_SIZE, WORD_SAMPLE_SIZE
from indexer.models.profiles.topic import fit_site_statistics
from indexer.storage import journal, model_store
from indexer.storage.generations import Generation, Generations, RecordKind
from indexer.storage.rewrite import rewrite_documents
from indexer.storage.store import Store

REPROFILED_PAGES_PER_AD = 100
"""When an ad's text is added or removed between rebuilds, this many of its nearest pages are reprofiled."""
_BATCH_SIZE = 100
_MAX_TERMS_PER_QUERY = 10_000


class PageCollection:
    """The `RecordCollection` of pages."""

    kind: RecordKind = "pages"
    record_type = Page

    def __init__(self, store: Store, encoder: Encoder) -> None:
        self.generations = Generations(store, "pages")
        self._store = store
        self._profiler = PageProfiler(store, encoder)

    def embed_records(self, records: Sequence[Page], embedder: Embedder | None) -> list[Json]:
        """Return each page's analysis fields, which include its vector if there is an `embedder`."""
        if embedder:
            return embedder.analyze_pages(records)
        return [build_analysis_fields(analysis) for analysis in analyze_pages(records, None)]

    def fit_generation_meta(self, spool: Spool[Page], embedder: Embedder | None, progress: ProgressReporter) -> Json:
        """Fit and save the site's statistics. Return their model id as `site`, and the pages' digest as `texts`."""
        progress("Learning the site", None)
        word_sample = map(get_page_text, spool.sample_records(WORD_SAMPLE_SIZE))
        vector_sample = [*map(get_page_text, spool.sample_records(VECTOR_SAMPLE_SIZE))]
        site = fit_site_statistics(word_sample, vector_sample, embedder.encoder.static if embedder else None)
        return {
            "site": model_store.save_model(self._store, "site", site.to_bytes()),
            "texts": spool.compute_digest(lambda page: msgspec.json.encode(msgspec.structs.replace(page, extra={}))),
        }

    def enrich_documents(self, records: Sequence[Page], documents: Sequence[Json], generation: Generation) -> None:
        """Add each page's profile for the live ads, their version as `inventory`, and its `canonical_url`."""
        ads = Generations(self._store, "ads").get_live()
        ads_version = journal.get_content_version(self._store, ads)
        analyses = [parse_analysis(document) for document in documents]
        outcomes = self._profiler.run_cascades(records, analyses, generation, ads)
        for page, analysis, outcome, document in zip(records, analyses, outcomes, documents, strict=True):
            document |= build_profile_fields(page, analysis, outcome, document) | {"inventory": ads_version}
            if page.url:
                document["canonical_url"] = canonicalize_url(page.url)

    def get_changed_texts(self, changes: Mapping[str, Page | None]) -> list[str]:
        """Return no texts, since changing a page changes no ad."""
        return []

    def get_affected_authors(self, changes: Mapping[str, Page | None]) -> set[str]:
        """Return the authors who gain or lose a page by `changes`. Call this before they are applied."""
        live = get_sources(self._store.engine, self.generations.alias, list(changes))
        authors = [*(page.get("author") for page in live.values()), *(page.author for page in changes.values() if page)]
        return {author for author in authors if author}

    def reprofile_by_authors(self, authors: set[str], progress: ProgressReporter) -> None:
        """Reprofile the live pages whose profiles depend on the interests of `authors`."""
        self._reprofile_by_terms("author", authors, AUTHOR_DEPENDENT_PAGES_QUERY, progress)

    def reprofile_stale(self, progress: ProgressReporter) -> None:
        """Reprofile the live pages that were profiled for another version of the ads, or that depend on other pages."""
        ads_version = journal.get_content_version(self._store, Generations(self._store, "ads").get_live())
        stale_query = {"bool": {"must_not": [{"term": {"inventory": ads_version}}]}}
        self._reprofile_by_query({"bool": {"should": [stale_query, AUTHOR_DEPENDENT_PAGES_QUERY]}}, progress)

    def reprofile_near_ads(self, ad_texts: Sequence[str], progress: ProgressReporter) -> None:
        """Reprofile the `REPROFILED_PAGES_PER_AD` live pages that best match each of `ad_texts`."""
        if len(ad_texts) * REPROFILED_PAGES_PER_AD >= self._store.count_documents(self.generations.alias):
            self._reprofile_by_query({"match_all": {}}, progress)
            return
        page_ids: set[str] = set()
        for text in ad_texts:
            body = {"query": {"match": {"terms.stems": text}}, "size": REPROFILED_PAGES_PER_AD, "_source": False}
            page_ids |= {hit["_id"] for hit in search_hits(self._store.engine, self.generations.alias, body)}
        self._reprofile_by_terms("id", page_ids, {"match_all": {}}, progress)

    def _reprofile_by_terms(self, field: str, values: set[str], query: Json, progress: ProgressReporter) -> None:
        for batch in batched(sorted(values), _MAX_TERMS_PER_QUERY):
            self._reprofile_by_query({"bool": {"filter": [query, {"terms": {field: batch}}]}}, progress)

    def _reprofile_by_query(self, query: Json, progress: ProgressReporter) -> None:
        live = self.generations.get_live()
        if live is None or not (page_count := self._store.count_documents(live.name, query)):
            return
        on_progress = progress("Profiling pages", page_count)

        def add_profiles(documents: list[Json]) -> None:
            self.enrich_documents([parse_record(document, Page) for document in documents], documents, live)
            on_progress(len(documents))

        with self.generations.suppress_errors_if_deleted(live):
            rewrite_documents(self._store, live, query, add_profiles, _BATCH_SIZE)
