"""Learned models, stored in the engine as chunks and a checksummed manifest that is written last."""

import base64
import hashlib
import mmap
from collections.abc import Collection

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.engine import build_path
from indexer.domain.errors import EngineError, NotFoundError
from indexer.domain.types import Json
from indexer.storage.model_cache import ModelCache
from indexer.storage.store import FORMAT_VERSION, Store, require_supported_format

CHUNK_BYTES = 2_000_000
_POINTER_ID = "current"
"""The id of the document that lists the published models."""


def save_model(store: Store, family: str, data: bytes) -> str:
    """Store `data` in chunks, and return its content-addressed model id."""
    index = store.ensure_index("models", "models").name
    checksum = hashlib.sha256(data).hexdigest()
    model_id = f"{family}-{checksum[:16]}"
    offsets = range(0, len(data), CHUNK_BYTES)
    for number, offset in enumerate(offsets):
        chunk = {"model": model_id, "chunk": data[offset : offset + CHUNK_BYTES]}
        write_bulk_or_raise(store.engine, index, [BulkOperation(f"{model_id}-{number}", chunk)])
    manifest = {"model": model_id, "chunks": len(offsets), "sha256": checksum}
    write_bulk_or_raise(store.engine, index, [BulkOperation(model_id, manifest)])
    return model_id


def publish_model(store: Store, family: str, data: bytes) -> str:
    """Save `data` as the current model of `family`, and return its id. The previous model stays, for its readers."""
    model_id, pointer = save_model(store, family, data), _get_document(store, _POINTER_ID)
    previous_id = _parse_pointer(pointer).get(family, model_id)
    while (current_ids := _parse_pointer(pointer)).get(family) != model_id:
        document = {"model": [*(current_ids | {family: model_id}).values()]}
        store.put_if_unchanged(_build_document_path(store, _POINTER_ID), document, pointer)
        pointer = _get_document(store, _POINTER_ID)
    prune_models(store, family, [model_id, previous_id])
    return model_id


def get_current_models(store: Store) -> dict[str, str]:
    """Return the id of each family's published model."""
    return _parse_pointer(_get_document(store, _POINTER_ID))


def load_model(store: Store, model_id: str, *, skip_cache: bool = False) -> bytes | mmap.mmap:
    """Return the model's data. With `skip_cache`, no copy is written to this machine.

    Raises:
        NotFoundError: The model, or one of its chunks, is missing.
        EngineError: Its checksum doesn't match.
    """

    def get_source(document_id: str) -> Json:
        if not (document := _get_document(store, document_id)):
            raise NotFoundError(f"{store.get_name('models')} lacks the model {model_id}. Learn or index again.")
        source: Json = document["_source"]
        return source

    store.check_formats("models")
    manifest = get_source(model_id)
    require_supported_format(f"The model {model_id}", manifest.get("format", FORMAT_VERSION))
    checksum, cache = manifest["sha256"], _get_cache(store, _parse_family(model_id))
    if cache and (cached := cache.map_model(checksum)):
        return cached
    chunks = (get_source(f"{model_id}-{number}")["chunk"] for number in range(manifest["chunks"]))
    data = b"".join(map(base64.b64decode, chunks))
    if hashlib.sha256(data).hexdigest() != checksum:
        raise EngineError(f"The model {model_id} in {store.get_name('models')} is damaged. Learn or index again.")
    if cache is None or skip_cache:
        return data
    cache.add_model(checksum, data)
    return cache.map_model(checksum) or data


def prune_models(store: Store, family: str, retained_ids: Collection[str]) -> None:
    """Delete the other models of `family`, complete or not. No process may be saving one concurrently."""
    retained = [{"terms": {"model": list(retained_ids)}}, {"ids": {"values": [_POINTER_ID]}}]
    query = {"bool": {"filter": [{"prefix": {"model": f"{family}-"}}], "must_not": retained}}
    store.delete_by_query(store.get_name("models"), query)
    if cache := _get_cache(store, family):
        cache.evict_models(retained_ids)


def prune_all_but_current(store: Store, family: str) -> None:
    """Delete every model of `family` except the published one."""
    current_id = get_current_models(store).get(family)
    prune_models(store, family, [current_id] if current_id else [])


def _get_cache(store: Store, family: str) -> ModelCache | None:
    return ModelCache(store.cache_directory / "models", store.prefix, family) if store.cache_directory else None


def _build_document_path(store: Store, document_id: str) -> str:
    return build_path(store.get_name("models"), "_doc", document_id)


def _get_document(store: Store, document_id: str) -> Json | None:
    target = _build_document_path(store, document_id)
    document: Json | None = store.engine.request("GET", target, ignore_statuses=(404,))
    return document


def _parse_pointer(pointer: Json | None) -> dict[str, str]:
    return {_parse_family(model_id): model_id for model_id in pointer["_source"]["model"]} if pointer else {}


def _parse_family(model_id: str) -> str:
    return model_id.rpartition("-")[0]
