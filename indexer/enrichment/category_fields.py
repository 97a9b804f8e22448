"""Applies a published category model to pages and ads."""

from collections.abc import Sequence

from indexer.domain.records import Ad, Page
from indexer.domain.types import Json
from indexer.enrichment.ad_text import get_ad_text
from indexer.models.categories.model import CategoryModel
from indexer.numeric.serialization import deserialize_arrays
from indexer.storage import model_store
from indexer.storage.store import Store


class CategoryEnricher:
    """Computes the category fields with one published model. A model that was learned before any page predicts none."""

    def __init__(self, store: Store, model_id: str) -> None:
        buffer = model_store.load_model(store, model_id)
        self._model = CategoryModel.from_bytes(buffer) if deserialize_arrays(buffer)[0] else None

    def compute_fields(self, records: Sequence[Ad | Page], documents: Sequence[Json]) -> list[Json]:
        """Return the predicted fields of `records`, which must all have the same type.

        They are empty for a record that already has a category, and for an ad with no usable feature.
        """
        fields: list[Json] = [{} for _ in records]
        if self._model and (unlabelled := [i for i, record in enumerate(records) if not record.category]):
            predict = self._model.predict_ads if isinstance(records[0], Ad) else self._model.predict_pages
            stored_vectors = [documents[i].get("vector") for i in unlabelled]
            predictions = predict([_convert_to_page(records[i]) for i in unlabelled], stored_vectors)
            for i, prediction in zip(unlabelled, predictions, strict=True):
                if prediction:
                    fields[i] = {
                        "category": prediction.category,
                        "category_confidence": prediction.confidence,
                        "category_source": prediction.source,
                    }
        return fields


def _convert_to_page(record: Ad | Page) -> Page:
    if isinstance(record, Page):
        return record
    return Page(id=record.id, url=record.url, title=record.title, text=get_ad_text(record))
