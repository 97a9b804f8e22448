"""The default ranker for typed queries, on the engine. All ads and queries are model-written."""

import random

import msgspec
import pytest

from esplugin import Plugin
from indexer.client.search import search_hits
from indexer.domain.records import Ad
from indexer.domain.template_params import TemplateParams
from indexer.encoders.static import StaticEncoder
from indexer.models.relevance.features import compute_features
from indexer.models.relevance.model import compute_relevance, load_weights, select_model
from indexer.models.relevance.plan import compile_query
from indexer.models.relevance.query import parse_query
from indexer.models.relevance.signature import analyze_ad
from indexer.models.relevance.statistics import TermStatistics
from indexer.models.relevance.thesaurus import Thesaurus
from indexer.storage.ad_search import search_ads
from tests.support.sample import SAMPLE_DIRECTORY, build_ads, get_ad_ids, get_titles

TITLES = {
    "sofa": "Three-seat linen sofa",
    "mower": "Cordless Lawn Mower",
    "dishwasher": "Slimline dishwasher",
    "tv-aster-55": 'Aster 55" TV',
    "tv-aster-43": 'Aster 43" TV',
    "tv-borel-55": "Borel 55 inch TV",
    "tablet": "Quill 10 tablet, 64 GB",
    "tablet-case": "Tablet case",
    "tablet-stylus": "Stylus for Quill 10",
    "granola-sweet": "Brown sugar granola",
    "granola-plain": "Sugar-free granola",
    "coat-men": "Men's wool coat",
    "coat-women": "Women's wool coat",
    "sprayer-1": "1 gal. garden sprayer",
    "sprayer-2": "2 gal. garden sprayer",
    "carrots": "Organic carrots",
    "headphones": "Studio headphones",
    "mat": "Cork yoga mat",
}
ADS = [
    *(Ad(id=ad_id, title=title) for ad_id, title in TITLES.items()),
    Ad(id="kettle-cheap", title="Glass kettle", price="19.00 USD"),
    Ad(id="kettle-dear", title="Glass kettle", price="89.00 USD", bid=1.2),
    Ad(id="scarf-green", title="Silk scarf", attributes={"color": ("green",), "gtin": ("05012345678900",)}),
    Ad(id="scarf-pink", title="Silk scarf", attributes={"color": ("pink",), "mpn": ("SC-77/B",)}, bid=1.2),
    Ad(id="gold", title="Gold bars", body="Certified gold bullion, delivered insured.", bid=5000),
]


@pytest.fixture(scope="module")
def shop(engine_url, module_prefix):
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", msgspec.to_builtins(ADS), default_bid=1)
        yield plugin


def search_plain(plugin, query):
    hits = search_ads(plugin.store, "match", [TemplateParams(query=query)])[0]
    return {hit["_id"]: hit["_score"] for hit in hits if hit["_score"] > 0}


def generate_fillers(count):
    return [{"id": f"filler-{index}", "title": f"Steel bracket model {index}"} for index in range(count)]


@pytest.mark.parametrize(
    ("query", "expected_first", "expected_absent"),
    [
        ("couch", "sofa", None),
        ("lawnmower", "mower", None),
        ("dish washer", "dishwasher", None),
        ("aster 55 inch tv", "tv-aster-55", None),
        ("tablet", "tablet", None),
        ("quill 10", "tablet", None),
        ("tablet case", "tablet-case", None),
        ("granola no sugar", "granola-plain", "granola-sweet"),
        ("sugar granola", "granola-sweet", "granola-plain"),
        ("ladies coat", "coat-women", "coat-men"),
        ("2 gallon sprayer", "sprayer-2", None),
        ("kettle under $30", "kettle-cheap", "kettle-dear"),
        ("green scarf", "scarf-green", None),
        ("5012345678900", "scarf-green", "scarf-pink"),
        ("sc77b", "scarf-pink", "scarf-green"),
        ("studio headph", "headphones", None),
        ("cheap headphones", "headphones", None),
        ("gold yoga mat", "mat", "gold"),
        ("I am looking for a machine that can mow my large lawn quietly", "mower", "gold"),
    ],
)
def test_query_returns_intended_ad_first(shop, query, expected_first, expected_absent):
    ad_ids = get_ad_ids(shop.match(query=query))
    assert ad_ids[:1] == [expected_first]
    assert expected_absent not in ad_ids


@pytest.mark.parametrize(
    "query",
    ["organ", "glass chandelier", "divorce lawyer", "?!", "how do I renew an expired passport while living abroad"],
)
def test_query_that_nothing_fits_returns_no_ads(shop, query):
    assert shop.match(query=query).ads == []


@pytest.mark.parametrize("has_vector", [True, False])
def test_script_scores_equal_training_features(shop, has_vector):
    encoder, rng, ad_terms = StaticEncoder(), random.Random(3), [analyze_ad(ad) for ad in ADS]
    statistics = TermStatistics.from_ads(ad_terms)
    thesaurus, ad_vectors = (
        Thesaurus(statistics, encoder),
        encoder.embed_ads(*zip(*((ad.title, ad.body) for ad in ADS), strict=True)),
    )
    words = [*" ".join(TITLES.values()).split(), "no", "for", "couch", "lawnmower", "green", "what", "dish washer"]
    texts = [" ".join(rng.choices(words, k=rng.randint(1, 8))) for _ in range(60)]
    for text in [*texts, "sc77b", "tablet", "quill 10", "granola no sugar", "coat without hood", "pink scarf"]:
        query = parse_query(text, statistics, thesaurus)
        vector = encoder.embed_texts([query.semantic_text])[0] if has_vector and query.semantic_text else None
        weights = load_weights()[select_model(query, has_vector=vector is not None)]
        expected = {
            ad.id: compute_relevance(
                compute_features(query, terms, 0 if vector is None else ad_vector @ vector), weights
            )
            for ad, terms, ad_vector in zip(ADS, ad_terms, ad_vectors, strict=True)
        }
        plan = compile_query(query, statistics, vector)
        [hits] = search_ads(
            shop.store, "match", [TemplateParams(query=text, plan=plan, floor=0, size=30, ignore_bids=True)]
        )
        assert hits or not has_vector
        actual = {hit["_id"]: hit["_score"] for hit in hits}
        tolerance = 1e-4 if vector is None else 0.1 if query.is_verbose else 0.02  # Both vectors are quantized.
        assert actual == pytest.approx({ad_id: expected[ad_id] for ad_id in actual}, rel=tolerance), text


def test_explained_contributions_sum_to_relevance(shop):
    explanation = shop.explain("tv-borel-55", query="aster 55 inch tv")
    logit = sum(score.contribution for score in explanation.features.values())
    assert compute_relevance([logit, 1], [1, load_weights()["phrase"].intercept]) == pytest.approx(
        explanation.relevance, rel=1e-3
    )
    assert explanation.features["missing_terms"].contribution < 0


def test_sentence_that_names_a_problem_finds_its_remedy(sample):
    assert get_ad_ids(sample.match(query="my dog pulls on walks"))[0] == "no-pull-dog-harness"


def test_bid_changes_do_not_change_relevance(plugin):
    plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl")
    ad_id, queries = "solar-pond-pump", ["pond pump", "what can I buy to keep the water in my garden pond moving"]

    def get_relevance():
        plain = search_ads(plugin.store, "match", [TemplateParams(query=queries[0], only=ad_id, ignore_bids=True)])
        return [plain[0][0]["_score"], *(plugin.explain(ad_id, query=query).relevance for query in queries)]

    expected, rng = get_relevance(), random.Random(1)
    for _ in range(15):
        plugin.bid(ad_id, round(rng.uniform(0.1, 9), 2))
    assert get_relevance() == expected


def test_winning_bid_of_explanation_wins(plugin):
    rng = random.Random(2)
    titles = [f"{rng.choice(['Red', 'Light', 'Trail'])} running shoes {'pro ' * rng.randrange(3)}" for _ in range(20)]
    plugin.index(
        "ads", [{"id": str(n), "title": title, "bid": round(rng.uniform(0.2, 2), 2)} for n, title in enumerate(titles)]
    )
    losers = [str(n) for n in range(20) if str(n) not in get_ad_ids(plugin.match(query="red running shoes"))][:5]
    for ad_id in losers:
        plugin.bid(ad_id, plugin.explain(ad_id, query="red running shoes").winning_bid)
        assert ad_id in get_ad_ids(plugin.match(query="red running shoes"))


@pytest.mark.parametrize(
    ("other_fields", "winner_fields"),
    [
        ({"bid": 10.0}, {"bid": 10.01}),
        (
            {"keywords": ["[garden hose] ** 0.1", "[sprinkler] ** 9"]},
            {"keywords": ["[garden hose] ** 0.2", "[sprinkler] ** 0.01"]},
        ),
    ],
)
def test_highest_bid_wins_among_more_equal_ads_than_window(plugin, other_fields, winner_fields):
    ads = [{"id": f"{n:03}", "title": "Garden hose", "bid": 1, "advertiser": str(n)} | other_fields for n in range(450)]
    ads[-1] |= winner_fields
    plugin.index("ads", ads)
    assert get_ad_ids(plugin.match(query="garden hose"))[0] == "449"
    if "bid" in winner_fields:
        assert next(iter(search_plain(plugin, "garden hose"))) == "449"


def test_results_do_not_depend_on_file_order(plugin):
    rng = random.Random(4)
    ads = [
        {
            "id": str(n),
            "title": f"{rng.choice(['Oak', 'Pine'])} {rng.choice(['table', 'chair'])}",
            "bid": rng.choice([1, 2]),
        }
        for n in range(900)
    ]
    decisions = []
    for _ in range(2):
        rng.shuffle(ads)
        plugin.index("ads", ads)
        decisions.append([plugin.match(query=query).ads for query in ("table", "oak chair", "pine")])
    assert decisions[0] == decisions[1]


def test_synonym_and_compound_are_found_in_large_inventory_and_after_update(plugin):
    plugin.index("ads", [*generate_fillers(1_100), *build_ads(mower="Lawn Mower")])
    assert get_ad_ids(plugin.match(query="lawnmower")) == ["mower"]
    plugin.index("ads", build_ads(sofa="Linen sofa"), update=True)
    assert get_ad_ids(plugin.match(query="couch")) == ["sofa"]


def test_frequent_query_params_rank_as_plugin_match(plugin, engine):
    plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl")
    plugin.learn("spelling", SAMPLE_DIRECTORY / "events.tsv")
    stored = search_hits(engine, plugin.store.get_name("queries"), {"size": 15})
    assert len(stored) == 15
    for row in (hit["_source"] for hit in stored):
        [hits] = search_ads(plugin.store, "match", [TemplateParams.from_json(row["match_params"])])
        expected = [ad.score for ad in plugin.match(query=row["query"], size=1).ads]
        assert [hit["_score"] for hit in hits[:1] if hit["_score"]] == expected


def test_html_in_any_ad_is_decoded(plugin):
    plugin.index(
        "ads", [{"id": "a", "title": "<b>Caf&eacute;</b> table &amp; chairs", "body": "<strong>Teak</strong>"}]
    )
    assert get_titles(plugin) == {"a": "Café table & chairs"}
    assert plugin.match(query="strong").ads == []
    plugin.index("ads", build_ads(a="Cable <USB>"))
    assert get_titles(plugin) == {"a": "Cable <USB>"}
