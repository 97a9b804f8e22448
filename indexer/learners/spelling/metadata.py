"""The metadata of the published spelling model."""

from indexer.domain.types import Json
from indexer.numeric.serialization import deserialize_arrays
from indexer.storage import journal, model_store
from indexer.storage.generations import Generations
from indexer.storage.store import Store

MODEL_FAMILY = "spelling"
EVIDENCE_FAMILY = "spelling_log"
"""The model family of the log's counts. A spelling model's metadata has their id under `log`."""


def load_current_meta(store: Store) -> Json | None:
    """Return the metadata of the published spelling model, or None if there is none."""
    model_id = model_store.get_current_models(store).get(MODEL_FAMILY)
    return deserialize_arrays(model_store.load_model(store, model_id))[1] if model_id else None


def get_ads_version(store: Store) -> str:
    """Return the version of the live ads, by which a model detects that it is stale."""
    return journal.get_content_version(store, Generations(store, "ads").get_live())
