import random

import pytest

from indexer.domain.errors import EngineError, NotFoundError
from indexer.storage import model_cache, model_store
from indexer.storage.store import Store


def test_load_model_returns_chunked_data_or_raises_when_corrupt(engine, prefix, monkeypatch, tmp_path):
    monkeypatch.setattr(model_store, "CHUNK_BYTES", 1000)
    store, data = Store(engine, prefix, tmp_path / "first"), random.Random(0).randbytes(2500)
    model_id = model_store.save_model(store, "site", data)
    assert bytes(model_store.load_model(store, model_id)) == data
    engine.request("PUT", f"/{prefix}-models/_doc/{model_id}-1", {"model": model_id, "chunk": "AAAA"})
    assert bytes(model_store.load_model(store, model_id)) == data  # From the local copy.
    with pytest.raises(EngineError, match="damaged"):
        model_store.load_model(Store(engine, prefix, tmp_path / "second"), model_id)


def test_prune_models_retains_named_models_and_other_families(engine, prefix):
    store = Store(engine, prefix)
    old, retained, other = (
        model_store.save_model(store, *pair) for pair in [("site", b"1"), ("site", b"2"), ("other", b"3")]
    )
    model_store.prune_models(store, "site", [retained])
    assert (bytes(model_store.load_model(store, retained)), bytes(model_store.load_model(store, other))) == (b"2", b"3")
    with pytest.raises(NotFoundError):
        model_store.load_model(store, old)


def test_publish_model_retains_previous_model_and_other_families(engine, prefix):
    store = Store(engine, prefix)
    assert model_store.get_current_models(store) == {}
    other = model_store.publish_model(store, "spelling_log", b"0")
    first, second, third = (model_store.publish_model(store, "spelling", data) for data in (b"1", b"2", b"3"))
    assert model_store.get_current_models(store) == {"spelling_log": other, "spelling": third}
    assert [bytes(model_store.load_model(store, model_id)) for model_id in (other, second, third)] == [b"0", b"2", b"3"]
    with pytest.raises(NotFoundError):
        model_store.load_model(store, first)


def test_cache_files_are_private_and_bounded(monkeypatch, tmp_path):
    monkeypatch.setattr(model_cache, "MAX_FILES_PER_FAMILY", 2)
    for owner, data in [("a", b"1"), ("b", b"2"), ("c", b"3"), ("c", b"4")]:
        model_cache.ModelCache(tmp_path / "models", owner, "site").add_model(data.hex(), data)
    retained = {file.read_bytes(): file.stat().st_mode & 0o777 for file in (tmp_path / "models").iterdir()}
    assert retained == {b"2": 0o600, b"4": 0o600}


def test_load_model_succeeds_when_cache_is_not_writable(engine, prefix, tmp_path):
    (tmp_path / "file").touch()
    store = Store(engine, prefix, tmp_path / "file")
    assert model_store.load_model(store, model_store.save_model(store, "site", b"1")) == b"1"
