import pytest

from esplugin import EngineError, InputError, Plugin, RefusedError
from esplugin.serving.params import ParamsBuilder
from tests.support.sample import build_ads, get_titles


def test_file_operations_need_no_cluster(tmp_path):
    with Plugin(prefix="shop") as plugin:
        assert plugin.survey("ads", build_ads(a="Tent")).records == 1
        plugin.kibana(file=tmp_path / "shop.ndjson")
        assert '"shop-ads"' in (tmp_path / "shop.ndjson").read_text()
        with pytest.raises(EngineError, match="No engine is running"):
            plugin.status()


def test_constructor_rejects_invalid_settings():
    for settings in ({"prefix": "*"}, {"url": "ftp://host"}):
        with pytest.raises(InputError):
            Plugin(**settings)


def test_index_succeeds_when_subsequent_warm_up_fails(plugin, monkeypatch):
    def raise_refused(self):
        raise RefusedError("A model of a newer format.")

    plugin.warm()
    monkeypatch.setattr(ParamsBuilder, "warm", raise_refused)
    assert plugin.index("ads", build_ads(a="Tent"), vectors=False).loaded == 1
    assert get_titles(plugin) == {"a": "Tent"}
