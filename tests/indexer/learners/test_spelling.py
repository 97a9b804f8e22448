import json
import subprocess
import sys
import threading

import pytest

from esplugin import Plugin
from indexer.client.search import get_sources
from indexer.domain.errors import InputError, NotFoundError, RefusedError
from indexer.domain.records import Ad
from indexer.domain.template_params import TemplateParams
from indexer.enrichment.speller import PROTECTED_WORDS_FAMILY
from indexer.learners.spelling.protected_words import add_protected_words
from indexer.storage import model_store
from indexer.storage.ad_search import search_ads
from tests.support.command import build_environment, run_command
from tests.support.spelling import ADS, build_count_rows

ADS_WITH_NEGATIVES = [
    {"id": "no-canon", "title": "30d camera strap", "negatives": ["canon"]},
    {"id": "no-cannon", "title": "30d camera bag", "negatives": ["cannon"]},
    {"id": "any", "title": "30d camera battery"},
]
PRIVATE_ROWS = [{"user": user, "action": "query", "query": "ottoline brackenbury"} for user in "ab" * 5]
NO_LEXICON = {"without": ["lexicon"]}


@pytest.fixture(scope="module")
def shop(engine_url, module_prefix):
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", ADS + ADS_WITH_NEGATIVES, vectors=False)
        plugin.learn("spelling", build_count_rows(), PRIVATE_ROWS, words=["Gundum"])
        yield plugin


def search_ad_ids(plugin, params):
    [hits] = search_ads(plugin.store, "match", [TemplateParams.from_json(params | {"size": 10})])
    return {hit["_id"] for hit in hits if hit["_score"]}


def test_template_matches_despite_typo_in_query_or_ad(shop):
    assert "canon" in search_ad_ids(shop, {"query": "cannon 30d"})
    assert "seller" in search_ad_ids(shop, {"query": "canon 30d"})
    assert "seller" in search_ad_ids(shop, {"query": "canon"})
    assert "canon" not in search_ad_ids(shop, {"query": "cannon"}) | search_ad_ids(shop, {"query": "civil war cannon"})


def test_ads_get_spelling_fields_and_protected_names_are_not_corrected(shop):
    ads = {ad["id"]: ad for ad in shop.export("ads")}
    assert "cannon 30d" in ads["canon"]["misspellings"]
    assert {key: list(ad["corrected"]) for key, ad in ads.items() if "corrected" in ad} == {"seller": ["canon"]}
    assert shop.spell("gundum fighter").suggestion == "gundum fighter"


def test_match_reports_both_query_forms_and_ranks_as_for_correct_query(shop):
    misspelled, correct = (
        shop.match(query=query, ranker="bm25") for query in ("brita water filer", "brita water filter")
    )
    assert (misspelled.typed, misspelled.corrected) == ("brita water filer", "brita water filter")
    assert misspelled.ads == correct.ads != []


def test_negatives_apply_to_original_and_corrected_query(shop):
    def select_ads_with_negatives(ids):
        return set(ids) & {ad["id"] for ad in ADS_WITH_NEGATIVES}

    stored = get_sources(shop.store.engine, shop.store.get_name("queries"), ["cannon 30d"])["cannon 30d"]
    assert select_ads_with_negatives(search_ad_ids(shop, stored["match_params"] | {"floor": 0})) == {"any"}
    assert select_ads_with_negatives(ad.id for ad in shop.match(query="cannon 30d", size=10, floor=0).ads) == {"any"}
    assert select_ads_with_negatives(ad.id for ad in shop.match(query="canon 30d", size=10, floor=0).ads) == {
        "any",
        "no-cannon",
    }


def test_queries_index_has_only_frequent_queries(shop):
    queries = {query["id"]: query for query in shop.export("queries")}
    assert queries.keys() == {row["query"] for row in build_count_rows()}
    assert (queries["britny spears"]["suggestion"], queries["britny spears"]["count"]) == ("britney spears", 90)


def test_learn_from_empty_events_index_refuses_to_replace_model(shop):
    with pytest.raises(RefusedError, match="Nothing was changed"):
        shop.learn("spelling")


def test_spell_command_outputs_result_per_line_in_order(shop, tmp_path):
    (file := tmp_path / "queries.txt").write_text("Power crd\n\namd processors\n")
    results = [json.loads(line) for line in run_command(shop, "spell", "--file", file, "--json").splitlines()]
    assert [result["suggestion"] for result in results] == ["Power cord", "", "amd processors"]
    assert "QUERY or --file" in run_command(shop, "spell", status=2)


def test_spell_of_one_query_imports_neither_numba_nor_polars(shop):
    program = "import sys, esplugin; print(esplugin.Plugin().spell('video crd').suggestion, *sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program], env=build_environment(shop), text=True).split()
    assert output[:2] == ["video", "card"]
    assert not {"numba", "polars"} & set(output)


def test_new_words_of_updated_ads_are_protected(plugin, monkeypatch):
    monkeypatch.setattr("indexer.enrichment.speller.METADATA_TTL_SECONDS", 0)
    plugin.index("ads", ADS, vectors=False)
    plugin.learn("spelling", build_count_rows(), **NO_LEXICON)
    assert plugin.spell("gundamm wing").suggestion == "gundam wing"
    plugin.index("ads", [{"id": "new", "title": "Gundamm wing mirror"}], update=True)
    assert plugin.spell("gundamm wing").suggestion == "gundamm wing"


def test_missing_model_empty_log_and_unknown_part_raise_specific_errors(plugin):
    with pytest.raises(NotFoundError, match="learn spelling"):
        plugin.spell("tent")
    with pytest.raises(InputError, match="no queries in the log and no ads"):
        plugin.learn("spelling")
    with pytest.raises(InputError, match=r"without must name parts of the speller .*got 'magic'"):
        plugin.learn("spelling", build_count_rows(), without=["magic"])


def test_learn_ignores_searches_of_erased_user(plugin):
    log = [{"user": user, "query": "ottoline brackenbury"} for user in "abc"] + [{"query": "tent", "count": 3}]
    plugin.delete("user", "c")
    assert plugin.learn("spelling", log, **NO_LEXICON).searches == 5
    assert [query["id"] for query in plugin.export("queries")] == ["tent"]


def test_index_of_zero_ads_succeeds_when_model_was_learned_from_ads_only(plugin):
    plugin.index("ads", ADS, vectors=False)
    plugin.learn("spelling", **NO_LEXICON)
    assert plugin.index("ads", [], vectors=False, force=True).loaded == 0


def test_concurrent_updates_lose_no_protected_words(plugin, monkeypatch):
    plugin.learn("spelling", build_count_rows(), **NO_LEXICON)
    model_id = model_store.get_current_models(plugin.store)["spelling"]
    other_update = threading.Thread(
        target=add_protected_words, args=(plugin.store, model_id, [Ad(id="b", title="Gundamm")])
    )
    save = model_store.save_model

    def save_then_start_other_update(*arguments):
        name = save(*arguments)
        if other_update.ident is None:
            other_update.start()
            other_update.join(1)
        return name

    monkeypatch.setattr(model_store, "save_model", save_then_start_other_update)
    add_protected_words(plugin.store, model_id, [Ad(id="a", title="Britaa")])
    other_update.join()
    name = model_store.get_current_models(plugin.store)[PROTECTED_WORDS_FAMILY]
    assert sorted(json.loads(model_store.load_model(plugin.store, name)[:])) == ["britaa", "gundamm"]
