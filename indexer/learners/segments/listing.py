"""Lists the live segments, with their labels, sizes and top features."""

from collections.abc import Collection

import msgspec

from indexer.client.engine import build_path
from indexer.domain.records import get_item_label
from indexer.domain.types import Json
from indexer.enrichment.segment_fields import get_item_keys
from indexer.learners.segments.ads import iter_item_documents
from indexer.learners.segments.users import load_segmenter
from indexer.models.segments.naming import TopFeatures
from indexer.models.segments.options import MAX_SEGMENTS, MIN_USER_COUNT
from indexer.storage.generations import Generations, RecordKind
from indexer.storage.store import Store

_LABEL_TERM_COUNT, _TOP_AD_COUNT = 3, 5


class Segment(msgspec.Struct, frozen=True):
    """The description of one segment."""

    id: str
    """As in the `segments` field of users and ads, and in an ad's targeting."""
    label: str
    size: int
    """The number of users who are currently tagged with it."""
    top_queries: tuple[str, ...]
    top_words: tuple[str, ...]
    top_ads: tuple[str, ...]
    """Ids of indexed ads. If no item of the log is an indexed ad, these are the log's item names."""


def list_segments(store: Store) -> list[Segment]:
    """Return the live segments, largest first, except any that erasures have reduced below MIN_USER_COUNT users.

    Raise `NotFoundError` if no segments have been learned.
    """
    live = Generations(store, "users").require_live()
    model = load_segmenter(store, live)
    body = {"size": 0, "aggs": {"sizes": {"terms": {"field": "segments", "size": MAX_SEGMENTS}}}}
    response = store.engine.request("POST", build_path(live.name, "_search"), body)
    items = {item for features in model.top_features for item in features.items}
    ads, pages = _fetch_by_item_key(store, "ads", items), _fetch_by_item_key(store, "pages", items)
    titles = {key: document.get("title") or key for key, document in (pages | ads).items()}
    features_by_id = dict(zip(model.names.ids, model.top_features, strict=True))

    def build_segment(segment_id: str, size: int) -> Segment:
        features = features_by_id[segment_id]
        ad_ids = (
            [ads[item]["id"] for item in features.items if item in ads] if ads else map(get_item_label, features.items)
        )
        top_ads = tuple(dict.fromkeys(ad_ids))[:_TOP_AD_COUNT]
        label = _build_label(features, titles) or segment_id
        return Segment(segment_id, label, size, tuple(features.queries), tuple(features.words), top_ads)

    return [
        build_segment(bucket["key"], bucket["doc_count"])
        for bucket in response["aggregations"]["sizes"]["buckets"]
        if bucket["doc_count"] >= MIN_USER_COUNT
    ]


def _build_label(features: TopFeatures, titles: dict[str, str]) -> str:
    terms = features.words or features.queries or [titles.get(item, get_item_label(item)) for item in features.items]
    return ", ".join(terms[:_LABEL_TERM_COUNT])


def _fetch_by_item_key(store: Store, record_type: RecordKind, items: Collection[str]) -> dict[str, Json]:
    live = Generations(store, record_type).get_live()
    return {
        key: document
        for batch in (iter_item_documents(store, live, items) if live else ())
        for document in batch.values()
        for key in get_item_keys(record_type, document["id"], document.get("url"))
    }
