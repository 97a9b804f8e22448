import shutil

import pytest
from huggingface_hub import hf_hub_download

from esplugin import Plugin
from indexer.domain.errors import InputError, RefusedError
from indexer.encoders import static
from indexer.encoders.minilm import MODEL_REPOSITORY, MODEL_REVISION
from indexer.enrichment import embedder
from tests.support.sample import build_ads, get_ad_ids


@pytest.fixture
def model_directory(tmp_path):
    (tmp_path / "onnx").mkdir()
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download(MODEL_REPOSITORY, name, revision=MODEL_REVISION), tmp_path / name)
    (tmp_path / static.MODEL_SUBDIRECTORY).mkdir()
    for name in ("tokenizer.json", "model.safetensors"):
        path = hf_hub_download(static.REPOSITORY, name, revision=static.REVISION)
        shutil.copy(path, tmp_path / static.MODEL_SUBDIRECTORY / name)
    return tmp_path


def test_index_analyzes_only_new_page_text(plugin, monkeypatch):
    plugin.index("pages", [{"id": "a", "text": "A tent."}, {"id": "b", "text": "A stove."}])
    analyzed, analyze = [], embedder.analyze_pages
    monkeypatch.setattr(
        embedder, "analyze_pages", lambda pages, encoder: analyzed.extend(pages) or analyze(pages, encoder)
    )
    texts = {"a": "A tent.", "renamed": "A stove.", "c": "A lamp.", "d": "A lamp."}
    plugin.index("pages", [{"id": page_id, "text": text} for page_id, text in texts.items()])
    assert [page.text for page in analyzed] == ["A lamp."]


def test_update_without_vectors_is_refused_if_index_has_vectors(plugin):
    plugin.index("ads", build_ads(a="Tent"))
    with pytest.raises(RefusedError, match="Drop --no-vectors"):
        plugin.index("ads", build_ads(a="Stove"), update=True, vectors=False)


def test_model_directory_is_accepted_only_with_matching_fingerprint(plugin, engine_url, prefix, model_directory):
    plugin.index("ads", build_ads(sofa="Velvet sofa"))
    assert get_ad_ids(Plugin(engine_url, prefix=prefix, model=model_directory).match(text="A velvet couch")) == ["sofa"]
    assert get_ad_ids(Plugin(engine_url, prefix=prefix, model=model_directory).match(query="couch")) == ["sofa"]
    with (model_directory / static.MODEL_SUBDIRECTORY / "model.safetensors").open("ab") as weights:
        weights.write(b"other")
    with pytest.raises(RefusedError, match="another model"):
        Plugin(engine_url, prefix=prefix, model=model_directory).match(query="couch")


def test_index_without_vectors_loads_no_model(engine_url, prefix, tmp_path):
    plugin = Plugin(engine_url, prefix=prefix, model=tmp_path)
    with pytest.raises(InputError, match=r"model\.safetensors does not exist"):
        plugin.index("ads", build_ads(a="Tent"))
    plugin.index("ads", build_ads(a="Tent"), vectors=False)
    plugin.index("ads", build_ads(b="Stove"), update=True)
    assert get_ad_ids(plugin.match(query="stove")) == get_ad_ids(plugin.match(text="A new stove")) == ["b"]
