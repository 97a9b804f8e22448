"""Applies a published affinity model to compute each ad's `affinities` and `segments` fields."""

import base64
import math
from collections.abc import Sequence

import msgspec
import numpy as np

from indexer.domain.records import Ad, Page, build_item_name
from indexer.domain.types import Json
from indexer.domain.urls import canonicalize_url
from indexer.enrichment.ad_text import get_ad_text
from indexer.models.segments.affinities import AffinityModel, Item
from indexer.models.segments.naming import SegmentNames
from indexer.numeric.serialization import deserialize_arrays
from indexer.numeric.vectors import decode_stored_vector
from indexer.storage import model_store
from indexer.storage.generations import RecordKind
from indexer.storage.store import Store
from mappings import CONSTANTS

MIN_TAG_LIFT = 1.25
"""An ad is tagged with a segment only if its lift is at least this."""
_MAX_TAGS_PER_AD = 5
_AFFINITY_SCALE: int = CONSTANTS["affinity_scale"]
"""The stored byte is the log2 lift times this. `mappings/scripts/score.painless` decodes it."""
_MAX_TEXT_LENGTH = 2_000


class SegmentEnricher:
    """Computes the ads' segment fields with one published affinity model."""

    def __init__(self, store: Store, model_id: str) -> None:
        arrays, meta = deserialize_arrays(model_store.load_model(store, model_id))
        self._model = AffinityModel.from_arrays(arrays, meta["affinities"])
        self._names = msgspec.convert(meta["names"], SegmentNames)

    def compute_fields(self, records: Sequence[Ad], documents: Sequence[Json]) -> list[Json]:
        """Return the `segments` and `affinities` of each ad. Their vectors are read from `documents`."""
        items = [build_item(ad, document.get("vector")) for ad, document in zip(records, documents, strict=True)]
        log_lifts = self._model.predict_log_lifts(items)
        ids, slots = self._names.ids, self._names.slots
        quantized = np.zeros((len(records), max(slots) + 1), np.int8)
        quantized[:, slots] = np.rint(log_lifts * _AFFINITY_SCALE).clip(-127, 127)
        top_segments = np.argsort(-log_lifts, axis=1, kind="stable")[:, :_MAX_TAGS_PER_AD]
        return [
            {
                "segments": [ids[segment] for segment in segments if ad_log_lifts[segment] >= math.log2(MIN_TAG_LIFT)],
                "affinities": base64.b64encode(ad_bytes.tobytes()).decode() if ad_bytes.any() else None,
            }
            for ad_log_lifts, segments, ad_bytes in zip(log_lifts, top_segments, quantized, strict=True)
        ]


def get_item_keys(record_type: RecordKind, record_id: str, url: str | None) -> list[str]:
    """Return the values of a log's `item` column that refer to this record."""
    return [build_item_name(record_type, record_id), *(canonicalize_url(name) for name in (record_id, url) if name)]


def build_item(record: Ad | Page, stored_vector: str | None) -> Item:
    """Return the affinity model's input for `record`."""
    text = get_ad_text(record) if isinstance(record, Ad) else f"{record.title}\n{record.text}"
    keys = get_item_keys("ads" if isinstance(record, Ad) else "pages", record.id, record.url)
    return Item(keys, text[:_MAX_TEXT_LENGTH], decode_stored_vector(stored_vector) if stored_vector else None)
