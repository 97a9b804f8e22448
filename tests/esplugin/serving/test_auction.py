"""Keyword, negative, cap and pricing rules, end to end on the engine."""

import pytest

from indexer.domain.errors import InputError, NotFoundError
from tests.support.sample import build_ads, get_ad_ids


def index_ads(plugin, *rows, **options):
    plugin.index("ads", rows, **{"vectors": False, "default_bid": 1} | options)


def test_most_restrictive_keyword_sets_bid_even_if_lower(plugin):
    keywords = ["[red shoes] ** 0.2", '"red shoes" ** 0.5', "shoes ** 3", "shoes red ** 4", "boots"]
    index_ads(plugin, {"id": "a", "title": "Big sale", "bid": 0.7, "keywords": keywords}, vectors=True)
    for query, keyword, bid in [
        ("Red Shoe", "[red shoes]", 0.2),
        ("cheap red shoes", '"red shoes"', 0.5),
        ("shoes in red", "shoes red", 4),
        ("boots", "boots", 0.7),
    ]:
        assert [(ad.keyword, ad.bid) for ad in plugin.match(query=query).ads] == [(keyword, bid)]
    assert plugin.match(query="big sale").reason == "no_candidates"
    assert [(ad.keyword, ad.bid) for ad in plugin.match(text="My new red shoes and boots").ads] == [(None, 0.7)]


@pytest.mark.parametrize("bid", [1e-6, 1e9])
def test_extreme_keyword_bids_retain_order_and_value(plugin, bid):
    opposite_bid = 1e9 if bid < 1 else 1e-6
    keywords = [
        f"[tent] ** {bid}",
        f'"tent" ** {opposite_bid}',
        f"tent ** {bid}",
        f'"camp tent" ** {bid}',
        f"stove ** {bid}",
    ]
    index_ads(plugin, {"id": "a", "title": "Tent", "keywords": keywords})
    for query, expected_bid in {"tent": bid, "big tent": opposite_bid, "stove": bid}.items():
        (ad,) = plugin.match(query=query, reserve=0, floor=0).ads
        assert ad.score / plugin.explain("a", query=query).relevance == pytest.approx(expected_bid, rel=1e-5)


def test_keyword_matches_plurals_but_not_other_words_with_its_stem(plugin):
    plurals = {
        "dress": "dresses",
        "lens": "lenses",
        "cookie": "cookies",
        "tomato": "tomatoes",
        "tv": "TVs",
        "watch": "watches",
    }
    derivations = {"organ": "organic", "book": "booking", "new": "news", "car": "care"}
    index_ads(
        plugin,
        *(
            {"id": word, "title": f"{word} {query}", "keywords": [f"[{word}]"]}
            for word, query in (plurals | derivations).items()
        ),
    )
    assert {word: get_ad_ids(plugin.match(query=query, floor=0)) for word, query in plurals.items()} == {
        word: [word] for word in plurals
    }
    assert not any(plugin.match(query=query, floor=0).ads for query in derivations.values())


def test_negative_matches_exact_token_at_any_position(plugin):
    index_ads(plugin, {"id": "a", "title": "Cleaning", "negatives": ["car", '"how to"', "免费"]})
    padding = " ".join(f"w{n}" for n in range(100))
    for query in ("carpet cleaning", "cars cleaning", "to how cleaning"):
        assert get_ad_ids(plugin.match(query=query, floor=0)) == ["a"]
    for query in ("CAR-cleaning", "cleaning, how to?", f"cleaning {padding} car", "cleaning免费下载"):
        assert plugin.match(query=query, floor=0).ads == []


@pytest.mark.parametrize("vectors", [True, False])
def test_negative_applies_to_page_topic(plugin, vectors):
    index_ads(plugin, {"id": "a", "title": "Savings account", "negatives": ["crypto", "free"]}, vectors=vectors)
    savings = (
        "A savings account pays interest on deposits. Compare each account by its interest rate, withdrawal penalties, "
        "monthly fees, deposit insurance, compounding, bonus periods and overdraft terms. Advice is free."
    )
    pages = [{"id": "savings", "text": savings}, {"id": "crypto", "text": "Crypto savings: a crypto account"}]
    plugin.index("pages", [*pages, {"id": "no word shared", "text": "Crypto tokens pay a yield"}], vectors=vectors)
    assert get_ad_ids(plugin.match(page="savings", floor=0)) == ["a"]
    for page in ("crypto", "no word shared"):
        assert plugin.match(page=page, floor=0).ads == []
        assert plugin.explain("a", page=page).summary == "a did not show: the page is about its negative crypto."


def test_require_phrase_excludes_ad_whose_keywords_are_absent_from_page(plugin):
    keywords = {"there": ["[camping tent]", "zebra"], "apart": ["tent camping"], "none": []}
    index_ads(
        plugin,
        *({"id": key, "title": "Camping tent", "keywords": ad_keywords} for key, ad_keywords in keywords.items()),
    )
    text = "We bought a Camping Tent."
    plugin.index("pages", [{"id": "p", "text": text}], vectors=False)
    for request in ({"page": "p"}, {"text": text}):
        assert set(get_ad_ids(plugin.match(**request, floor=0))) == set(keywords)
        assert set(get_ad_ids(plugin.match(**request, floor=0, require_phrase=True))) == {"there", "none"}
        assert plugin.explain("apart", **request, require_phrase=True).failed_checks == ["no_bid_phrase"]


def test_filter_excludes_highest_bidder_and_applies_before_window(plugin):
    wrong_size_ads = [{"id": f"w{n}", "title": "Shoe", "bid": 9, "attributes": {"size": 38}} for n in range(250)]
    index_ads(
        plugin, *wrong_size_ads, {"id": "fits", "title": "Shoe of brown leather", "attributes": {"Size": [41, 42]}}
    )
    assert get_ad_ids(plugin.match(query="shoe", filters={"size": 42})) == ["fits"]
    assert plugin.match(query="shoe", filters={"colour": "red"}).reason == "no_candidates"


def test_family_is_represented_by_highest_score_not_highest_relevance(plugin):
    family_fields = {"advertiser": "Acme", "family": "f"}
    index_ads(
        plugin,
        {"id": "a", "title": "Red shoes", "bid": 0.1} | family_fields,
        {"id": "b", "title": "Red suede shoes", "bid": 5} | family_fields,
    )
    assert [(ad.id, ad.second_price) for ad in plugin.match(query="red shoes").ads] == [("b", 0.01)]


@pytest.mark.parametrize("group_field", ["family", "advertiser"])
def test_capped_variants_do_not_displace_other_ads_from_window(plugin, group_field):
    variants = [
        {"id": f"{group}{n:03}", "title": "Red shoes", group_field: group} for group in "uv" for n in range(250)
    ]
    index_ads(plugin, *variants, *build_ads(x="Red shoes with laces", y="Red shoes with long laces"))
    ads = plugin.match(query="red shoes", per_advertiser=1).ads
    assert [ad.id[0] for ad in ads] == ["u", "v", "x"]
    assert ads[-1].second_price > 0.5


def test_ties_go_to_lower_id_regardless_of_input_order(plugin):
    index_ads(plugin, *({"id": f"{n:02}", "title": "Red shoes"} for n in reversed(range(40))))
    assert [(ad.id, ad.second_price) for ad in plugin.match(query="shoes").ads] == [("00", 1), ("01", 1), ("02", 1)]


def test_blocklist_survives_rebuild(plugin):
    inventory = [{"id": name, "title": "Tent", "advertiser": name} for name in ("Acme", "Bolt")]
    assert plugin.block("ACME", "Cog", force=True) == ["ACME", "Cog"]
    for _ in range(2):
        index_ads(plugin, *inventory)
        assert get_ad_ids(plugin.match(query="tent")) == ["Bolt"]
    assert plugin.unblock("acme") == ["Cog"]
    assert get_ad_ids(plugin.match(query="tent")) == ["Acme", "Bolt"]
    with pytest.raises(NotFoundError, match="'bolt' isn't blocked"):
        plugin.unblock("Bolt")


@pytest.mark.parametrize(
    ("key", "options", "outcome", "outranked_by"),
    [
        ("low", {"size": 2}, "outranked", ["top", "second"]),
        ("variant", {}, "family", ["top"]),
        ("third", {}, "cap", ["top", "second"]),
        ("low", {"size": 5, "reserve": 0.5}, "below_reserve", []),
    ],
)
def test_explained_winning_bid_wins_and_slightly_lower_bid_loses(plugin, key, options, outcome, outranked_by):
    index_ads(
        plugin,
        {"id": "top", "title": "Tent", "bid": 3, "advertiser": "Acme", "family": "f"},
        {"id": "second", "title": "Big tent", "bid": 2, "advertiser": "Acme"},
        {"id": "third", "title": "Small tent", "bid": 1, "advertiser": "Acme"},
        {"id": "variant", "title": "Red tent", "bid": 1, "advertiser": "Acme", "family": "f"},
        {"id": "low", "title": "Old canvas tent", "bid": 0.2},
    )
    explanation = plugin.explain(key, query="tent", **options)
    assert (explanation.outcome, explanation.outranked_by) == (outcome, outranked_by)
    for factor, is_served in ((1, True), (0.97, False)):
        plugin.bid(key, explanation.winning_bid * factor)
        assert (key in get_ad_ids(plugin.match(query="tent", **options))) == is_served


def test_explanation_names_outcome_when_no_bid_would_win(sample):
    explanation = sample.explain("bicycle-d-lock", text="Espresso machine", ranker="bm25")
    assert (explanation.outcome, explanation.winning_bid) == ("no_overlap", None)
    explanation = sample.explain("bike-floor-pump", query="garden pump", floor=0.9)
    assert 0 < explanation.relevance < 0.9
    assert (explanation.outcome, explanation.floor, explanation.winning_bid) == ("below_floor", 0.9, None)
    with pytest.raises(NotFoundError, match="no ad with the id"):
        sample.explain("nobody", query="pump")


@pytest.mark.parametrize(
    "options", [{"window": 2}, {"reserve": -1}, {"per_advertiser": 0}, {"blocked": "Acme"}, {"filters": {"a": [[1]]}}]
)
def test_match_rejects_invalid_options(sample, options):
    with pytest.raises(InputError):
        sample.match(query="tent", **options)


def test_ad_with_matching_keyword_enters_full_window(plugin):
    competitors = [{"id": str(n), "title": "Trail shoes"} for n in range(210)]
    keyword_ad = {
        "id": "k",
        "title": "Spring offers",
        "body": "On all our stock",
        "keywords": ["[trail shoes] ** 20", "bus"],
    }
    index_ads(plugin, *competitors, keyword_ad)
    assert get_ad_ids(plugin.match(query="trail shoes"))[0] == "k"
    assert get_ad_ids(plugin.match(query="buses")) == ["k"]


def test_broad_keyword_requires_its_stop_words(plugin):
    index_ads(plugin, {"id": "a", "title": "Vitamins", "keywords": ["vitamin a"]})
    assert (get_ad_ids(plugin.match(query="a vitamin")), get_ad_ids(plugin.match(query="vitamin c"))) == (["a"], [])


@pytest.mark.parametrize("size", [1, 2, 3])
def test_advertiser_that_fills_window_pays_runner_up_price(plugin, size):
    competitors = [{"id": f"a{n}", "title": "Red shoes", "advertiser": "Acme", "bid": 2} for n in range(205)]
    index_ads(plugin, *competitors, {"id": "runner-up", "title": "Red shoes with long laces"})
    assert 0.5 < plugin.match(query="red shoes", size=size).ads[0].second_price < 1.1


def test_families_are_scoped_by_advertiser_and_variants_set_no_price(plugin):
    index_ads(plugin, *({"id": name, "title": "Hose", "advertiser": name, "family": "1"} for name in "ab"))
    assert get_ad_ids(plugin.match(query="hose")) == ["a", "b"]
    index_ads(plugin, *({"id": name, "title": "Hose", "family": "1"} for name in "ab"))
    assert [(ad.id, ad.second_price) for ad in plugin.match(query="hose").ads] == [("a", 0.01)]


@pytest.mark.parametrize("negative", ["children's", '"kayaks for children"'])
def test_negative_blocks_page_regardless_of_stop_words_and_possessives(plugin, negative):
    index_ads(plugin, {"id": "a", "title": "Kayak paddle", "negatives": [negative]})
    assert get_ad_ids(plugin.match(text="Kayaks and paddles")) == ["a"]
    assert plugin.match(text="Children's kayaks and paddles").ads == []


def test_raised_bid_wins_among_more_equal_ads_than_window(plugin):
    index_ads(plugin, *({"id": f"{n:03}", "title": "Trail shoes"} for n in range(210)))
    plugin.bid("050", 2)
    assert (
        get_ad_ids(plugin.match(query="trail shoes"))[0]
        == get_ad_ids(plugin.match(text="Trail shoes", floor=0))[0]
        == "050"
    )
