"""Fits and publishes the affinity model, which predicts each segment's response to an ad."""

from collections.abc import Collection, Iterator
from itertools import islice

import msgspec

from indexer.client.search import get_sources, iter_pages
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad, Page, get_item_key
from indexer.domain.types import Json
from indexer.enrichment.segment_fields import build_item, get_item_keys
from indexer.models.segments.affinities import AffinityModel, Item
from indexer.models.segments.features import ITEM_PREFIX
from indexer.models.segments.model import Segmenter
from indexer.models.segments.responses import Responses
from indexer.numeric.serialization import deserialize_arrays, serialize_arrays
from indexer.storage import journal, model_store
from indexer.storage.generations import Generation, Generations
from indexer.storage.lease import Lease
from indexer.storage.store import Store

MODEL_FAMILY = "segments"
_MAX_EXAMPLES = 20_000
"""For each of ads and pages. It is ample for a regression on a few hundred dimensions."""
_BATCH_SIZE = 1_000


def refit_affinities(store: Store, lease: Lease, progress: ProgressReporter) -> None:
    """Fit and publish an affinity model for the live users, ads and pages, unless the current one is up to date."""
    if (users := Generations(store, "users").get_live()) is None:
        return
    sources = [live for live in (Generations(store, "ads").get_live(), Generations(store, "pages").get_live()) if live]
    inputs = [
        users.meta["model"],
        users.meta["responses"],
        *(journal.get_content_version(store, live) for live in sources),
    ]
    model_id = model_store.get_current_models(store).get(MODEL_FAMILY)
    if model_id and deserialize_arrays(model_store.load_model(store, model_id))[1]["inputs"] == inputs:
        return
    progress("Learning what each segment clicks", None)
    segmenter = Segmenter.from_bytes(model_store.load_model(store, users.meta["model"]))
    responses = Responses.from_bytes(model_store.load_model(store, users.meta["responses"]))
    clicked = {key.removeprefix(ITEM_PREFIX) for key in responses.keys if key.startswith(ITEM_PREFIX)}
    examples = [
        item for source in sources for item in _load_examples(store, source, clicked, sources[0].meta["encoder"])
    ]
    arrays, affinity_meta = AffinityModel.fit(responses, examples).to_arrays()
    lease.renew()
    meta = {"inputs": inputs, "names": segmenter.names, "affinities": affinity_meta}
    model_store.publish_model(store, MODEL_FAMILY, serialize_arrays(arrays, meta))


def iter_item_documents(store: Store, generation: Generation, items: Collection[str]) -> Iterator[dict[str, Json]]:
    """Yield, in batches keyed by id, the documents of `generation` that a log's `items` refer to by id or URL."""
    record_type = generation.meta["kind"]
    if any("://" in item for item in items):
        batches = iter_pages(store.engine, generation.name, {"_source": ["id", "url"]}, _BATCH_SIZE)
        items = [
            document["id"]
            for document in (hit["_source"] for hits in batches for hit in hits)
            if any(key in items for key in get_item_keys(record_type, document["id"], document.get("url")))
        ]
    ids = sorted({get_item_key(record_type, item) for item in items})
    for start in range(0, len(ids), _BATCH_SIZE):
        yield get_sources(store.engine, generation.name, ids[start : start + _BATCH_SIZE])


def _load_examples(
    store: Store, generation: Generation, clicked_items: Collection[str], encoder_name: str | None
) -> list[Item]:
    """Return the clicked records of `generation`, with their vectors only if those come from `encoder_name`."""
    record_class: type[Ad | Page] = Ad if generation.meta["kind"] == "ads" else Page
    has_same_encoder = generation.meta["encoder"] == encoder_name
    batches = iter_item_documents(store, generation, clicked_items)
    return [
        build_item(msgspec.convert(document, record_class), document.get("vector") if has_same_encoder else None)
        for document in islice((document for batch in batches for document in batch.values()), _MAX_EXAMPLES)
    ]
