"""Applies a published spelling model to ads."""

from collections.abc import Sequence

import msgspec

from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.enrichment.ad_text import get_protected_text
from indexer.models.spelling.misspellings import MisspellingIndex, proofread_texts
from indexer.models.spelling.speller import Speller
from indexer.models.spelling.tokens import tokenize_folded
from indexer.numeric.serialization import deserialize_arrays
from indexer.storage import model_store
from indexer.storage.store import Store


class SpellingEnricher:
    """Computes the ads' spelling fields with one published model."""

    def __init__(self, store: Store, model_id: str) -> None:
        buffer = model_store.load_model(store, model_id)
        self._proofreader = Speller.from_bytes(buffer, proofreading=True)
        self._index = MisspellingIndex(msgspec.json.decode(deserialize_arrays(buffer)[0]["misspellings"].data))

    def compute_fields(self, records: Sequence[Ad], documents: Sequence[Json]) -> list[Json]:
        """Return the `corrected` and `misspellings` of each ad."""
        texts = [f"{ad.title}\n{ad.body}" for ad in records]
        corrections = proofread_texts(self._proofreader, texts, [get_protected_text(ad) for ad in records])
        return [
            {"corrected": words, "misspellings": self._index.find_misspellings([*words, *tokenize_folded(text)])}
            for text, words in zip(texts, corrections, strict=True)
        ]
