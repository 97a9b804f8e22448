"""Converts the ads, pages and journal entries of format 1."""

from collections.abc import Iterator
from contextlib import closing

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from indexer.client.search import get_sources, iter_pages
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad, Keyword, Override, Page
from indexer.domain.types import Json
from indexer.domain.values import decode_html
from indexer.encoders import Encoder
from indexer.enrichment.documents import LEARNED_FIELDS, parse_record
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.page_profiles import build_analysis_fields, parse_analysis
from indexer.indexing.ads import AdCollection
from indexer.indexing.archive import AdArchive
from indexer.indexing.overrides import apply_patch, format_patch_key
from indexer.indexing.pages import PageCollection
from indexer.indexing.spool import Spool
from indexer.models.profiles.analyzer import analyze_pages, build_page_topic, encode_topic_vector
from indexer.readers import Entry, SourceLocation, build_campaign_source
from indexer.storage.generations import Generation
from indexer.storage.store import FORMAT_VERSION, Store
from indexer.text.languages import ENGLISH

_COPIED_AD_FIELDS = ("changed", *LEARNED_FIELDS)
"""What no record determines."""


def fit_ad_models(store: Store, source: Generation, embedder: Embedder | None, progress: ProgressReporter) -> Json:
    """Fit the models that a rebuild would to the ads of `source`, and return their `_meta` entries."""
    with closing(Spool(Ad)) as spool:
        for hits in iter_pages(store.engine, source.name, {}):
            for hit in hits:
                spool.add(Entry(SourceLocation(source.name, len(spool) + 1), _parse_ad(hit["_source"])))
        return AdCollection(store).fit_generation_meta(spool, embedder, progress)


def convert_ads(
    store: Store, source: Generation, target: Generation, embedder: Embedder | None, documents: list[Json]
) -> list[Json]:
    """Return the documents of `source` as `target` stores them. Pauses and bids in the journal become overrides."""
    journal = _find_journal(store)
    entries = get_sources(store.engine, journal, [document["id"] for document in documents]) if journal else {}
    ads = [_convert_ad(document, entries.get(document["id"]), source) for document in documents]
    collection = AdCollection(store)
    converted = [
        msgspec.to_builtins(ad) | vector | {name: document[name] for name in _COPIED_AD_FIELDS if name in document}
        for ad, vector, document in zip(ads, collection.embed_records(ads, embedder), documents, strict=True)
    ]
    collection.enrich_documents(ads, converted, target)
    return converted


def fit_page_models(
    store: Store, source: Generation, embedder: Embedder | None, encoder: Encoder, progress: ProgressReporter
) -> Json:
    """Fit the models that a rebuild would to the pages of `source`, and return their `_meta` entries."""
    with closing(Spool(Page)) as spool:
        for hits in iter_pages(store.engine, source.name, {}):
            for hit in hits:
                spool.add(Entry(SourceLocation(source.name, len(spool) + 1), parse_record(hit["_source"], Page)))
        return PageCollection(store, encoder).fit_generation_meta(spool, embedder, progress)


def convert_pages(embedder: Embedder | None, documents: list[Json]) -> list[Json]:
    """Return the documents with static vectors. Each retains its `reading`, which release 0.1.0 did not store."""
    converted = []
    for document in documents:
        page = parse_record(document, Page)
        analysis = parse_analysis(document) if "reading" in document else analyze_pages([page], None)[0]
        if embedder and analysis.language == ENGLISH:
            analysis = replace(analysis, vector=encode_topic_vector(build_page_topic(page, embedder.encoder.static)))
        retained = {name: value for name, value in document.items() if name not in ("vector", "text_hash")}
        converted.append(retained | build_analysis_fields(analysis))
    return converted


def archive_deleted_ads(store: Store) -> None:
    """Record the journal's deletions, so that a later load names the ads that it brings back."""
    if journal := _find_journal(store):
        store.refresh_index(journal)
        for hits in iter_pages(store.engine, journal, {"query": {"term": {"deleted": True}}}):
            AdArchive(store).add([Ad(id=hit["_id"], title="") for hit in hits], deleted=True)


def _find_journal(store: Store) -> str | None:
    return next(
        (index.name for index in store.find_indices("journal-ads") if index.meta["format"] < FORMAT_VERSION), None
    )


def _parse_ad(document: Json) -> Ad:
    ad = parse_record(document, Ad)
    return replace(ad, title=decode_html(ad.title) or ad.title, body=decode_html(ad.body))


def _convert_ad(document: Json, entry: Json | None, source: Generation) -> Ad:
    ad = _parse_ad(document)
    campaign, ad_group = ad.extra.get("campaign"), ad.extra.get("ad_group")
    if isinstance(campaign, str) and ad.family == f"{campaign} > {ad_group}":  # As only the campaign reader wrote it.
        ad = replace(ad, loaded_from=build_campaign_source(ad.advertiser, campaign))
    if entry is None and source.role == "live" and document.get("changed") and ad.status == "paused":
        entry = {"patch": {"status": "paused"}}  # A rebuild that failed emptied the journal, and left the pause.
    overrides = tuple(_build_overrides(entry or {}))
    patch = {format_patch_key(override.field, override.keyword): override.value for override in overrides}
    return apply_patch(replace(ad, overrides=overrides), patch)


def _build_overrides(entry: Json) -> Iterator[Override]:
    """Yield the overrides of a journal entry. The file's values are known only if an update wrote its `record`."""
    patch, record = entry.get("patch", {}), entry.get("record") and parse_record(entry["record"], Ad)
    if "status" in patch:
        yield Override(field="status", value=patch["status"], file_value=record.status if record else UNSET)
    if "bid" in patch:
        yield Override(field="bid", value=patch["bid"], file_value=record.bid if record else UNSET)
    file_bids = {keyword.notation: keyword.bid for keyword in map(Keyword.parse, record.keywords if record else ())}
    for keyword, bid in patch.get("keyword_bids", {}).items():
        yield Override(field="keyword_bid", keyword=keyword, value=bid, file_value=file_bids.get(keyword, UNSET))
