"""Long phrases, long queries, negatives on pages, languages, and ads with very many rules."""

import random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from esplugin import Plugin
from indexer.domain.errors import EngineError, InputError
from indexer.domain.template_params import TemplateParams
from indexer.enrichment.rules import DEFAULT_NESTED_LIMIT, ensure_nested_limit
from indexer.storage.ad_search import search_ads
from indexer.text.tokenization import tokenize_rule
from tests.support import reference_rules

PAGES = {
    "iphone12": ("iPhone 12 case review", "The iPhone 12 case I bought for my iPhone 12 fits the iPhone 12 well."),
    "iphone15": (
        "12 iPhone 15 tips",
        "The iPhone 15 has a 12 MP camera. I kept my iPhone 15 for 12 months. The iPhone 15 replaced my iPhone 12.",
    ),
    "vitamin_d": ("Vitamin D explained", "Vitamin D gummies give you vitamin D in winter."),
    "vitamin_c": ("Vitamin C explained", "Vitamin C is a vitamin in oranges. Take vitamin C daily, says Dr D. Smith."),
    "vitamin_a": ("Vitamin A explained", "Carrots are rich in vitamin A. Vitamin A helps eyesight."),
    "loreal": ("L’Oréal shampoo", "L’Oréal makes shampoo. The L’Oréal range is wide."),
    "mcdonalds": ("McDonalds menu", "McDonalds sells burgers. McDonalds opens early."),
    "levis": ("Levi's 501 jeans", "Levi's 501 jeans are cut straight. Levi's are denim."),
    "cpp": ("Learning C++", "C++ templates are compiled. Modern C++ has lambdas."),
    "tesla": ("Tesla models compared", "Tesla models differ in range. Both Tesla models charge quickly."),
    "model_s": ("Tesla Model S", "The Tesla Model S is a saloon. The Model S charges quickly."),
    "nike": ("Nike Air Max 90", "The Nike Air Max 90 is a trainer. Air Max 90 soles are thick."),
    "boeing": ("Inside the 737", "The 737 is a narrow airliner. Pilots fly the 737 daily."),
    "ps5": ("PS5 review", "The PS5 is a console. PS5 games load quickly."),
    "chinese": ("苹果12评测", "苹果12的屏幕。苹果12的电池。"),
}
BLOCKED_PAGES = {
    "iphone 12": {"iphone12"},
    '"iPhone 12 case"': {"iphone12"},
    "[iphone 15]": {"iphone15"},
    "iphone": {"iphone12", "iphone15"},
    "vitamin d": {"vitamin_d"},
    "vitamin a": {"vitamin_a"},
    "l'oreal": {"loreal"},
    "LORÉAL": {"loreal"},
    "mcdonald's": {"mcdonalds"},
    "levis 501": {"levis"},
    "levi's 501": {"levis"},
    "levi's 511": set(),
    "c++": {"cpp"},
    "c#": set(),
    "model s": {"model_s"},
    "nike 90": {"nike"},
    "air max 95": set(),
    "737": {"boeing"},
    "ps 5": {"ps5"},
    "苹果12": {"chinese"},
    "苹果15": set(),
}
VOCABULARY = [f"{first}{second}k" for first in "bdfgpmrvzt" for second in ("a", "o", "u", "i", "al", "ol", "ul", "il")]
PHRASES = [f'"{" ".join(VOCABULARY[:length])}"' for length in range(1, 17)]
LANGUAGE_ADS = {
    "french": {"targeting": {"language": ["fr"]}},
    "english": {"targeting": {"language": ["en"]}},
    "french_keyword": {"targeting": {"language": ["fr"]}, "keywords": ["espresso"]},
    "english_keyword": {"targeting": {"language": ["en", "de"]}, "keywords": ["espresso"]},
    "not_french": {"excluded": {"language": ["fr"]}},
}
LANGUAGE_PAGES = {
    "en": "This is the espresso that you make with a grinder and fresh beans.",
    "fr": "Je prépare un espresso dans la cuisine avec une mouture très fine et je le bois sur la terrasse.",
}


@pytest.fixture(scope="module")
def indexed_plugin(engine_url, module_prefix):
    ads = [{"id": negative, "title": "offer", "negatives": [negative]} for negative in BLOCKED_PAGES]
    ads += [{"id": f"keyword {phrase}", "title": "widget", "keywords": [phrase]} for phrase in PHRASES]
    ads += [{"id": f"negative {phrase}", "title": "widget", "negatives": [phrase]} for phrase in PHRASES]
    ads += [{"id": key, "title": "espresso"} | fields for key, fields in LANGUAGE_ADS.items()]
    ads += [
        {"id": "unrestricted", "title": "gadget"},
        {"id": "broad", "title": "gadget", "negatives": ["free"]},
        {"id": "exact", "title": "gadget", "negatives": ["[free gadget]"]},
    ]
    pages = [{"id": key, "title": title, "text": text} for key, (title, text) in PAGES.items()]
    pages += [{"id": key, "text": text} for key, text in LANGUAGE_PAGES.items()]
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", ads, vectors=False)
        plugin.index("pages", pages, vectors=False)
        yield plugin


def search_ids(indexed_plugin, params):
    return {
        hit["_id"]
        for hit in search_ads(indexed_plugin.store, "match-bm25", [TemplateParams.from_json(params | {"size": 100})])[0]
    }


def match_ids(indexed_plugin, **options):
    return {ad.id for ad in indexed_plugin.match(size=20, floor=0, **options).ads}


def get_match_params(indexed_plugin, page_id):
    return indexed_plugin.store.engine.request("GET", f"/{indexed_plugin.store.get_name('pages')}/_doc/{page_id}")[
        "_source"
    ]["match_params"]


@pytest.mark.parametrize("page_id", PAGES)
def test_negative_blocks_only_the_pages_about_it(indexed_plugin, page_id):
    params = {"about": get_match_params(indexed_plugin, page_id)["about"], "terms": [{"term": "offer", "weight": 1}]}
    expected = {negative for negative, page_ids in BLOCKED_PAGES.items() if page_id in page_ids}
    assert BLOCKED_PAGES.keys() - search_ids(indexed_plugin, params) == expected, params["about"]


def test_phrases_of_any_length_match_as_in_the_reference(indexed_plugin):
    rng = random.Random(1)
    for _ in range(40):
        tokens = VOCABULARY[: rng.randint(1, 20)]
        tokens.insert(rng.randint(0, len(tokens)), rng.choice(VOCABULARY))
        query = " ".join([*rng.sample(VOCABULARY[20:], rng.randint(0, 42)), *tokens])
        matching = {phrase for phrase in PHRASES if reference_rules.matches_keyword(query, phrase, positive=False)}
        expected = {f"keyword {phrase}" if phrase in matching else f"negative {phrase}" for phrase in PHRASES}
        assert search_ids(indexed_plugin, {"query": f"widget {query}"}) == expected, query


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (VOCABULARY[17:], {"unrestricted", "exact", "broad"}),
        ([*VOCABULARY[18:], "free"], {"unrestricted", "exact"}),
        ([*VOCABULARY[17:], "free"], {"unrestricted", "exact"}),
        (["靴" * 1_900, "free"], {"unrestricted", "exact"}),
        (["." * 2_000, "free"], {"unrestricted", "exact"}),
    ],
    ids=["64 words", "64th word", "65th word", "ideographs", "truncated"],
)
def test_negative_is_not_missed_at_the_end_of_a_long_query(indexed_plugin, words, expected):
    query = " ".join(["gadget", *words])
    assert match_ids(indexed_plugin, query=query, ranker="bm25") == expected


def test_explanation_reports_a_query_that_is_too_long(indexed_plugin):
    assert indexed_plugin.explain("broad", query="gadget " + "x " * 64).failed_checks == ["query_too_long"]


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"aж7靴あ+#'’-_|& \u0301\u0e31\u00a0", "bc"])).map("".join))
@example(text="a+\u0e31")
def test_tokenize_rule_splits_as_the_analyzer_does(indexed_plugin, text):
    body = {"analyzer": "negative_exact", "text": f"x {text}"}
    (token,) = indexed_plugin.store.engine.request("POST", f"/{indexed_plugin.store.get_name('ads')}/_analyze", body)[
        "tokens"
    ]
    assert tokenize_rule(f"x {text}") == token["token"].split()


@pytest.mark.parametrize(
    ("page_id", "context", "expected"),
    [
        ("en", {}, {"english", "english_keyword", "not_french"}),
        ("fr", {}, {"french", "french_keyword"}),
        ("fr", {"city": "Paris", "language": []}, {"french", "french_keyword"}),
        ("en", {"language": "FR-ca"}, {"french", "french_keyword"}),
        ("fr", {"language": "de"}, {"english_keyword", "not_french"}),
    ],
)
def test_page_language_applies_unless_the_context_has_one(indexed_plugin, page_id, context, expected):
    assert match_ids(indexed_plugin, page=page_id, context=context) == expected
    assert match_ids(indexed_plugin, text=LANGUAGE_PAGES[page_id], context=context) == expected


def test_context_language_overrides_the_page_in_the_plain_template(indexed_plugin):
    context = [{"name": "language", "values": ["fr"]}]
    assert search_ids(indexed_plugin, get_match_params(indexed_plugin, "en") | {"context": context}) == {
        "french",
        "french_keyword",
    }


def test_query_without_a_language_passes_only_english_ads_with_keywords(indexed_plugin):
    assert match_ids(indexed_plugin, query="espresso") == {"english_keyword", "not_french"}
    assert match_ids(indexed_plugin, query="espresso", context={"language": "fr"}) == {"french", "french_keyword"}


def test_ad_with_more_rules_than_the_default_nested_limit_keeps_them_all(plugin):
    negatives = [f"cheap n{number}" for number in range(DEFAULT_NESTED_LIMIT + 1)]
    plugin.index("ads", [{"id": "small", "title": "tent"}], vectors=False)
    plugin.index("ads", [{"id": "large", "title": "tent", "negatives": negatives}], vectors=False, update=True)
    assert match_ids(plugin, query="cheap tent") == {"small", "large"}
    assert match_ids(plugin, query=f"tent {negatives[-1]}") == {"small"}


def test_ad_is_named_when_the_cluster_refuses_the_nested_limit(plugin, monkeypatch):
    def refuse_setting(*_arguments):
        error = EngineError("Settings are not available when running in serverless mode")
        error.status = 400
        raise error

    store, document = plugin.store, {"id": "large", "negative_rules": [{}] * (DEFAULT_NESTED_LIMIT + 1)}
    with monkeypatch.context() as patch:
        patch.setattr(store.engine, "request", refuse_setting)
        with pytest.raises(InputError, match="'large' has 10,001"):
            ensure_nested_limit(store, "ads", [document])
