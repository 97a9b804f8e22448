import msgspec
import pytest

from esplugin import Plugin
from indexer.domain.errors import InputError, RefusedError
from indexer.storage import model_store
from tests.support.engines import temporary_prefix
from tests.support.synthetic_site import CATEGORIES, generate_site, get_true_category

ADS = [{"id": "a", "title": "Bicycle helmet and saddle"}, {"id": "b", "title": "Oven", "category": "Mine"}]


def generate_json_site(*signals, **options):
    pages, events = generate_site(*signals, **({"size": 36, "labelled": 15} | options))
    return msgspec.json.decode(msgspec.json.encode(pages)), events


def export_categories(plugin, record_type):
    return {row["id"]: (row.get("category"), row.get("category_source", "given")) for row in plugin.export(record_type)}


def test_learn_labels_pages_and_ads_and_preserves_provided_labels(plugin):
    pages, events = generate_json_site("text", "queries")
    pages[0]["category"] = "Finance"
    plugin.index("pages", pages, vectors=False)
    plugin.index("ads", ADS, vectors=False)
    report = plugin.learn("categories", events)
    assert (report.pages, report.given, report.page_clicks) == (36, 15, 108)
    categories = export_categories(plugin, "pages")
    assert categories["p000"] == ("Finance", "given")
    assert (
        sum(categories[page["id"]] == (get_true_category(page["id"]), "learned") for page in pages[15:]) >= 19
    )  # Of 21.
    assert export_categories(plugin, "ads") == {"a": ("Cycling", "content"), "b": ("Mine", "given")}

    assert plugin.learn("categories", events[::-1]) == report
    plugin.index("pages", [{"id": "new", "text": "a pension and savings"}], update=True, vectors=False)
    assert export_categories(plugin, "pages") == categories | {"new": ("Finance", "content")}

    previous_models = model_store.get_current_models(plugin.store)
    with pytest.raises(RefusedError, match="from 108 clicks"):
        plugin.learn("categories")
    assert model_store.get_current_models(plugin.store) == previous_models


def test_index_and_learn_in_any_order_produce_same_pages(plugin, engine, engine_url):
    pages, events = generate_json_site("users", "links")
    plugin.index("pages", pages, vectors=False)
    plugin.learn("categories", events)
    with temporary_prefix(engine) as prefix, Plugin(engine_url, prefix=prefix) as other_plugin:
        assert other_plugin.learn("categories", events).pages == 0
        other_plugin.index("pages", generate_json_site("text")[0], vectors=False)
        other_plugin.index("pages", pages[::-1], vectors=False)
        assert list(other_plugin.export("pages")) == list(plugin.export("pages"))


def test_learn_with_only_taxonomy_labels_pages_semantically(plugin):
    plugin.index("pages", generate_json_site("text", size=12, labelled=0)[0])
    with pytest.raises(InputError, match="--taxonomy"):
        plugin.learn("categories")
    plugin.learn("categories", taxonomy=[*CATEGORIES, "Astronomy"])
    assert all(
        actual == (get_true_category(record_id), "learned")
        for record_id, actual in export_categories(plugin, "pages").items()
    )
    plugin.index("ads", [{"id": "a", "title": "Telescopes for watching planets and galaxies"}])
    assert export_categories(plugin, "ads") == {"a": ("Astronomy", "content")}


def test_ad_with_same_id_as_page_does_not_inherit_its_label(plugin):
    pages = [
        {"id": "1", "text": "oven bake bread", "category": "Food"},
        {"id": "2", "text": "bicycle helmet saddle", "category": "Cycling"},
    ]
    plugin.index("pages", pages, vectors=False)
    plugin.index(
        "ads", [{"id": record_id, "title": "Bicycle helmet"} for record_id in ("1", "2", "other")], vectors=False
    )
    plugin.learn("categories")
    categories = export_categories(plugin, "ads")
    assert categories["1"] == categories["2"] == categories["other"]
