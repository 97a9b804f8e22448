import json

import pytest

from indexer.domain.errors import EngineError, RefusedError
from indexer.domain.template_params import TemplateParams
from indexer.storage import definitions, scripts
from indexer.storage.ad_search import search_ads
from indexer.storage.store import Store
from tests.support.sample import build_ads, get_ad_ids

pytestmark = pytest.mark.uninstalled


def source(engine, name):
    return engine.request("GET", f"/_scripts/{name}")["script"]["source"]


def store_template(engine, name, text):
    engine.request("PUT", f"/_scripts/{name}", {"script": {"lang": "mustache", "source": text}})


def test_a_script_that_is_someone_elses_is_left_alone(plugin, engine, prefix):
    store_template(engine, f"{prefix}-match", '{"size": 1}')
    with pytest.raises(RefusedError, match="wasn't made by esplugin"):
        plugin.install()
    assert source(engine, f"{prefix}-match") == '{"size": 1}'


def test_another_releases_template_is_replaced(engine, prefix):
    store_template(engine, f"{prefix}-match", '{{! esplugin 0123 }}{"size": 1}')
    scripts.install_if_allowed(Store(engine, prefix))
    assert "rescore" in source(engine, f"{prefix}-match")


def test_only_install_needs_the_privilege_to_manage_scripts(plugin, monkeypatch, engine):
    request = plugin.store.engine.request

    def send_unprivileged(method, path, *args, **options):
        if path.startswith(("/_scripts", "/_cluster", "/_cat", "/_nodes")) or path == "/":
            raise EngineError("unauthorized", 403, "security_exception")
        return request(method, path, *args, **options)

    monkeypatch.setattr(plugin.store.engine, "request", send_unprivileged)
    plugin.index("ads", build_ads(a="Tent"), vectors=False)
    with pytest.raises(EngineError, match="Run `esplugin install`"):
        plugin.match(query="tent")
    scripts.install_scripts(Store(engine, plugin.store.prefix))
    assert get_ad_ids(plugin.match(query="tent")) == ["a"]
    assert all(check.passed for check in plugin.doctor())


def test_installing_gives_an_index_the_fields_that_it_lacks(plugin, engine, monkeypatch):
    load = definitions.load_definition

    def without_new_fields(name, argument=None):
        if name != "indices/ads.json":
            return load(name, argument)
        body = json.loads(load(name))
        for field in ("affinities", "category_path", "misspellings"):
            del body["mappings"]["properties"][field]
        return json.dumps(body)

    with monkeypatch.context() as patch:
        patch.setattr(definitions, "load_definition", without_new_fields)
        plugin.index("ads", build_ads(a="Tent"), vectors=False)
    plugin.install()
    params = TemplateParams(query="tent", interests="x", category_path=["camp"])
    assert [hit["_id"] for hit in search_ads(plugin.store, "match", [params])[0]] == ["a"]
    assert plugin.status()[0].role == "live"
