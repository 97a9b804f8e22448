"""The engine's keyword, negative and eligibility decisions equal the reference's, on seeded ads and requests."""

import random
import re
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone

import pytest

from esplugin import Plugin
from esplugin.serving.auction import Candidate
from esplugin.serving.explanation import CHECK_MESSAGES
from esplugin.serving.options import RANKERS, MatchOptions
from indexer.domain.template_params import TemplateParams
from indexer.enrichment.query_planner import QueryPlanner
from indexer.storage import definitions
from indexer.storage.ad_search import search_ads
from indexer.storage.generations import Generations
from tests.support import reference_rules

WORDS = "red Red shoe shoes box boxes battery batteries car cars carpet free café CAFE for the men's c c++ 42".split()  # noqa: SIM905
ADVERTISERS = ["Acme", "ACME", "Bólt", "bolt", "Cog", "Dash", "Echo"]
VALUES = {"size": ["41", "42", "XL"], "city": ["Montréal", "montreal", "Paris", 'a"b=c']}
ALWAYS_BLOCKED = ["dash"]


def generate_phrase(rng, max_word_count):
    return rng.choice([" ", " ", " ", ", ", "-", "  "]).join(rng.choices(WORDS, k=rng.randint(1, max_word_count)))


def generate_keyword(rng):
    return rng.choice(["[{}]", '"{}"', "{}"]).format(" ".join(generate_phrase(rng, 3).split()))


def generate_attributes(rng):
    return {name: rng.sample(values, rng.randint(1, 2)) for name, values in VALUES.items() if rng.random() < 0.6}


def generate_timestamp(rng):
    """Return a time 3 hours before or after now, in a time zone whose offset may exceed that."""
    zone = timezone(timedelta(hours=rng.choice([-11, 0, 13])))
    return (datetime.now(UTC) + timedelta(hours=rng.choice([-3, 3]))).astimezone(zone).isoformat()


def generate_ad(rng, index):
    keywords = dict.fromkeys(generate_keyword(rng) for _ in range(rng.randint(1, 6)))
    optional = {
        "keywords": (0.6, [keyword + rng.choice(["", f" ** {rng.randint(2, 300) / 100}"]) for keyword in keywords]),
        "negatives": (0.4, [generate_keyword(rng) for _ in range(rng.randint(1, 3))]),
        "status": (0.05, "paused"),
        "in_stock": (0.05, False),
        rng.choice(["start", "end"]): (0.3, generate_timestamp(rng)),
        "advertiser": (0.8, rng.choice(ADVERTISERS)),
        "family": (0.4, rng.choice("ffg")),
        "attributes": (0.8, generate_attributes(rng)),
        "targeting": (0.2, generate_attributes(rng)),
        "excluded": (0.1, generate_attributes(rng)),
    }
    ad = {"id": f"a{index}", "title": generate_phrase(rng, 4), "body": " ".join(WORDS), "bid": rng.randint(2, 30) / 10}
    return ad | {name: value for name, (probability, value) in optional.items() if rng.random() < probability}


def generate_options(rng):
    return {
        "filters": generate_attributes(rng) if rng.random() < 0.3 else {},
        "context": generate_attributes(rng),
        "blocked": rng.sample(ADVERTISERS, rng.choice([0, 0, 1])),
    }


def generate_query(rng):
    """Return a query with a word that is not a stop word, so that every ad is a candidate."""
    while not set(reference_rules.tokenize_words(query := generate_phrase(rng, 4))) - reference_rules.STOP_WORDS:
        pass
    return query


def get_expected_failures(ad, options, **request):
    return reference_rules.get_failed_checks(
        ad, **request, **options | {"blocked": options["blocked"] + ALWAYS_BLOCKED}
    )


RNG = random.Random(3)
ADS = [generate_ad(RNG, index) for index in range(90)]


@pytest.fixture(scope="module")
def indexed_plugin(engine_url, module_prefix):
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", ADS, vectors=False)
        plugin.block(*ALWAYS_BLOCKED)
        yield plugin


def search_template(indexed_plugin, request, options, ranker="hybrid", **extra_params):
    match_options = MatchOptions(ranker=ranker, floor=0, **options)
    params = TemplateParams.from_json(request | match_options.to_params().to_json() | {"size": 100} | extra_params)
    return search_ads(indexed_plugin.store, match_options.template_name, [params])[0]


def test_query_eligibility_and_bids_equal_reference(indexed_plugin):
    rng, failure_counts = random.Random(1), Counter()
    for _ in range(150):
        request, options, ranker = {"query": generate_query(rng)}, generate_options(rng), rng.choice(RANKERS)
        request |= {"typed": generate_query(rng)} if rng.random() < 0.3 else {}
        failed = {ad["id"]: get_expected_failures(ad, options, **request) for ad in ADS}
        failure_counts.update(name for names in failed.values() for name in names)
        expected = {ad["id"]: reference_rules.get_effective_bid(ad, **request)[0] for ad in ADS if not failed[ad["id"]]}
        hits = search_template(indexed_plugin, request, options, ranker)
        assert {hit["_id"]: Candidate.from_hit(hit).bid for hit in hits} == expected, (request, options)
        relevance = {
            hit["_id"]: hit["_score"]
            for hit in search_template(indexed_plugin, request, options, ranker, ignore_bids=True)
        }
        assert {hit["_id"]: hit["_score"] / relevance[hit["_id"]] for hit in hits} == pytest.approx(expected, rel=1e-5)
    assert set(failure_counts) == set(CHECK_MESSAGES) - {
        "sensitive_page",
        "complained_about",
        "negative_on_page",
        "no_bid_phrase",
        "query_too_long",
    }


def test_page_eligibility_equals_reference(indexed_plugin):
    rng = random.Random(2)
    for _ in range(60):
        about, options = generate_phrase(rng, 8), generate_options(rng)
        about = re.sub(r"\bc\b(?!\+)|c\+\+|42", "red", about)  # test_rules.py covers numbers and letters.
        request = {"terms": [{"term": "red", "weight": 1}], "about": about}
        expected = {ad["id"]: ad["bid"] for ad in ADS if not get_expected_failures(ad, options, about=about)}
        hits = search_template(indexed_plugin, request, options, rng.choice(RANKERS))
        assert {hit["_id"]: Candidate.from_hit(hit).bid for hit in hits} == expected, (about, options)


def test_auction_winners_and_prices_equal_exhaustive_reference(indexed_plugin):
    """A winner's price is the bid at which it would drop behind an ad of another advertiser."""
    rng, planner = random.Random(4), QueryPlanner(indexed_plugin.store, indexed_plugin.encoder)
    ads = Generations(indexed_plugin.store, "ads").get_live()
    get_owner = {
        ad["id"]: reference_rules.normalize_text(ad.get("advertiser") or ad.get("family") or ad["id"]) for ad in ADS
    }.get
    for _ in range(80):
        query, options = generate_query(rng), generate_options(rng) | {"reserve": rng.choice([0.01, 0.8])}
        size, cap = rng.choice([1, 3, 8]), rng.choice([1, 2, 5])
        request = planner.build_params([query], ads)[0].to_json()
        scores = {hit["_id"]: hit["_score"] for hit in search_template(indexed_plugin, request, options)}
        winners = indexed_plugin.match(query=query, floor=0, size=size, per_advertiser=cap, **options).ads
        assert [ad.id for ad in winners] == reference_rules.select_winners(ADS, scores, size, cap)
        for position, ad in enumerate(winners):
            higher_ids = {other.id for other in winners[:position]}
            remaining_scores = {
                key: score for key, score in scores.items() if key in higher_ids or get_owner(key) != get_owner(ad.id)
            }
            runner_up = reference_rules.select_winners(ADS, remaining_scores, position + 1, cap)[position:]
            price = max(options["reserve"], scores[runner_up[0]] / ad.relevance if runner_up else 0)
            assert ad.second_price == pytest.approx(price, rel=1e-4)
            assert options["reserve"] <= ad.second_price <= ad.bid


def test_explanation_agrees_with_match_and_reference(indexed_plugin):
    rng, outcomes = random.Random(5), Counter()
    for _ in range(120):
        query, options, ad = generate_query(rng), generate_options(rng), rng.choice(ADS)
        match_options = {"size": rng.choice([2, 8]), "floor": rng.choice([0, 0, None]), "ranker": rng.choice(RANKERS)}
        match_options |= {"reserve": rng.choice([None, None, 1]), "window": rng.choice([None, None, 10])}
        winners = {winner.id: winner for winner in indexed_plugin.match(query=query, **match_options, **options).ads}
        if winners and rng.random() < 0.2:
            ad = next(candidate for candidate in ADS if candidate["id"] in winners)
        elif rng.random() < 0.7:
            ad = rng.choice(
                [candidate for candidate in ADS if not get_expected_failures(candidate, options, query=query)] or [ad]
            )
        explanation = indexed_plugin.explain(ad["id"], query=query, **match_options, **options)
        outcomes[explanation.outcome] += 1
        assert explanation.failed_checks == get_expected_failures(ad, options, query=query)
        assert (explanation.outcome == "shown") == (ad["id"] in winners)
        if served := winners.get(ad["id"]):
            assert (explanation.place, explanation.score, explanation.keyword) == (
                list(winners).index(served.id) + 1,
                served.score,
                served.keyword,
            )
            assert (explanation.relevance, explanation.second_price) == pytest.approx(
                (served.relevance, served.second_price), rel=1e-4
            )
    assert set(outcomes) >= {"shown", "ineligible", "below_reserve", "outside_window", "family", "outranked"}


def test_check_messages_follow_template_order():
    check_names = re.findall(
        r"named\.mustache (\w+)", (definitions.MAPPINGS_DIRECTORY / "templates/checks/all.mustache").read_text()
    )
    assert check_names == list(CHECK_MESSAGES)
