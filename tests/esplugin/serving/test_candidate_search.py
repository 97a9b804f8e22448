"""The auction against a reference that sees every ad, first on a simulated window and then on the engine."""

import random

import pytest

from esplugin.serving.auction import build_matched_ad
from esplugin.serving.candidate_search import CandidateSearch
from esplugin.serving.options import MatchOptions
from indexer.domain.template_params import SkipParams, TemplateParams

RESERVE = 0.01


def run_reference_auction(ads, size, per_advertiser):
    """Return the id and price of each winner. An ad has an `id`, a `bid`, a `relevance` and perhaps groups."""

    def get_score(ad):
        return ad["relevance"] * ad["bid"]

    def get_family(ad):
        return (ad.get("advertiser"), ad["family"]) if "family" in ad else ad["id"]

    def get_owner(ad):
        return ad.get("advertiser") or get_family(ad)

    winners, results = [], []
    while len(winners) < size:
        allowed = [
            ad
            for ad in ads
            if ad["bid"] >= RESERVE
            and get_family(ad) not in map(get_family, winners)
            and sum(get_owner(other) == get_owner(ad) for other in winners) < per_advertiser
        ]
        if not allowed:
            break
        winner = min(allowed, key=lambda ad: (-get_score(ad), ad["id"]))
        competing_score = max((get_score(ad) for ad in allowed if get_owner(ad) != get_owner(winner)), default=0)
        winners.append(winner)
        results.append((winner["id"], pytest.approx(max(RESERVE, competing_score / winner["relevance"]), rel=1e-4)))
    return results


def run_simulated_auction(ads, **options):
    """Return the winners with their prices, and the number of searches. `ads` are in first-pass order."""
    options = MatchOptions(**options)
    search, search_count = CandidateSearch(TemplateParams(query="hose"), options), 0
    while not search.is_complete:
        skip = search.params.skip or SkipParams([], [])
        window = [
            ad
            for ad in ads
            if ad.get("advertiser") not in skip.advertisers
            and f"{ad.get('advertiser', '')}/{ad.get('family')}" not in skip.families
        ][: options.window]
        hits = [
            {"_id": ad["id"], "_score": ad["relevance"] * ad["bid"] * (ad["bid"] >= RESERVE), "_source": ad}
            for ad in window
        ]
        search.add_hits(sorted(hits, key=lambda hit: -hit["_score"])[: search.params.size])
        search_count += 1
    winners = [build_matched_ad(award, RESERVE) for award in search.awards]
    return [(ad.id, ad.second_price) for ad in winners], search_count


def generate_ads(rng, count, advertiser_count, family_count):
    ads = []
    for number in rng.sample(range(count), count):
        ad = {"id": f"{number:03}", "title": "Hose", "bid": rng.choice([0.001, 0.5, 1, rng.uniform(0.1, 5)])}
        ad["relevance"] = rng.choice([0.5, 1, rng.uniform(0.3, 1)])
        if rng.random() < 0.9:
            ad["advertiser"] = f"a{int(advertiser_count * rng.random() ** 3)}"
        if rng.random() < 0.5:
            ad["family"] = f"f{rng.randrange(family_count)}"
        ads.append(ad)
    return ads


def test_auction_equals_reference_when_window_holds_every_ad():
    rng = random.Random(0)
    for _ in range(400):
        ads = generate_ads(rng, rng.randrange(40), rng.randint(1, 12), rng.randint(1, 5))
        size, per_advertiser = rng.randint(1, 12), rng.randint(1, 3)
        actual, _ = run_simulated_auction(ads, size=size, per_advertiser=per_advertiser, window=40)
        assert actual == run_reference_auction(ads, size, per_advertiser)


def test_smaller_size_returns_prefix_of_larger_when_window_overflows():
    rng = random.Random(1)
    for _ in range(200):
        ads = generate_ads(rng, rng.randrange(150), rng.randint(1, 30), rng.randint(1, 5))
        options = {"per_advertiser": rng.randint(1, 3), "window": rng.choice([10, 12, 30, 60])}
        largest, _ = run_simulated_auction(ads, size=10, **options)
        for size in (1, 2, 3, 5, 7):
            assert run_simulated_auction(ads, size=size, **options)[0] == largest[:size]


@pytest.mark.parametrize("field", ["advertiser", "family"])
def test_auction_equals_reference_when_groups_fill_window(field):
    rng = random.Random(2)
    for _ in range(150):
        dominant_ads = []
        for group in range(rng.randint(1, 3)):
            shared = {"title": "Hose", field: f"group{group}", "relevance": 1, "bid": rng.choice([0.001, 0.2, 1, 9])}
            dominant_ads += [{"id": f"group{group}-{number:02}"} | shared for number in range(50)]
        others = generate_ads(rng, rng.randrange(9), 100, 100)
        leading_count = rng.randrange(4)
        ads = [*others[:leading_count], *dominant_ads, *others[leading_count:]]
        for size in (1, 3, 10):
            assert run_simulated_auction(ads, size=size, window=40)[0] == run_reference_auction(ads, size, 2)


@pytest.mark.parametrize(
    ("advertiser_count", "size", "expected_count"), [(500, 1, 1), (500, 3, 1), (500, 50, 1), (1, 3, 2)]
)
def test_search_count_is_minimal_for_distinct_scores(advertiser_count, size, expected_count):
    ads = [
        {"id": str(number), "title": "Hose", "advertiser": f"a{number % advertiser_count}", "relevance": 1}
        | {"bid": 1000 - number}
        for number in range(500)
    ]
    assert run_simulated_auction(ads, size=size, window=200)[1] == expected_count


def test_price_does_not_depend_on_size_when_one_advertiser_fills_window(plugin):
    dominant_ads = [
        {"id": f"a{number:03}", "title": "Garden hose", "advertiser": "A", "bid": 1} for number in range(200)
    ]
    low = {"id": "c", "title": "Garden hose", "advertiser": "C", "bid": 0.1}
    outside_window = {"id": "b", "title": "Garden hose kit", "advertiser": "B", "bid": 0.9}
    plugin.index("ads", [low, *dominant_ads, outside_window])
    relevance = {ad_id: plugin.explain(ad_id, query="garden hose").relevance for ad_id in ("a000", "b")}
    expected_price = pytest.approx(0.9 * relevance["b"] / relevance["a000"], rel=1e-4)
    for size in (1, 2, 3, 10):
        winner = plugin.match(query="garden hose", size=size).ads[0]
        assert (winner.id, winner.second_price) == ("a000", expected_price)
        assert plugin.explain("a000", query="garden hose", size=size).second_price == winner.second_price


@pytest.mark.parametrize("seed", range(3))
def test_engine_auction_equals_reference_when_one_advertiser_fills_window(plugin, seed):
    rng = random.Random(seed)
    advertisers = rng.choices(["Ørsted", "ORSTED", "ørsted"], k=40)
    dominant_ads = [
        {"id": f"x{n:02}", "title": "Hose", "advertiser": name, "bid": 1} for n, name in enumerate(advertisers)
    ]
    titles = ["Hose reel", "Hose with a reel and a gun", "Long green hose"]
    others = [ad | {"title": rng.choice(titles)} for ad in generate_ads(rng, 10, 6, 2)]
    plugin.index("ads", [*dominant_ads, *others], vectors=False)

    relevance = {ad["id"]: plugin.explain(ad["id"], query="hose").relevance for ad in [dominant_ads[0], *others]}
    ads = [*(ad | {"advertiser": "orsted"} for ad in dominant_ads), *others]
    ads = [ad | {"relevance": relevance.get(ad["id"], relevance["x00"])} for ad in ads]
    for size in (1, 2, 3, 8):
        actual = plugin.match(query="hose", size=size, window=20, floor=0).ads
        expected = run_reference_auction(ads, size, 2)
        # The dominant ads are identical, and the first pass picks among them by a hash of the id.
        assert [("x" if ad.id.startswith("x") else ad.id, ad.second_price) for ad in actual] == [
            ("x" if ad_id.startswith("x") else ad_id, price) for ad_id, price in expected
        ]
