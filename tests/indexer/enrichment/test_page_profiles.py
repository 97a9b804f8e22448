"""End-to-end tests of the cascade, complaints and sensitive pages."""

import json
from pathlib import Path

import pytest

from esplugin.serving.options import RANKERS
from indexer.client.search import get_sources
from indexer.domain.template_params import TemplateParams
from indexer.indexing import vocabulary
from indexer.storage.ad_search import search_ads
from tests.support.sample import build_ads, get_ad_ids, read_sample_rows

CASES = Path(__file__).parents[1] / "models" / "profiles" / "cases.jsonl"
"""Model-written and model-labelled pages for the sample's ads. No model is trained on them."""

ADS = [
    {"id": "skyvane", "title": "Cheap flights to Spain", "advertiser": "Skyvane Air", "category": "flights"},
    {"id": "competitor", "title": "Airline flights with free luggage", "advertiser": "Larkjet", "category": "flights"},
    {"id": "reseller", "title": "Flights sale", "body": "Seats on Skyvane from $9", "category": "flights"},
    {"id": "chess", "title": "Wooden chess board and pieces", "category": "games"},
    {"id": "hose", "title": "Garden hose", "category": "garden"},
    {"id": "ferry", "title": "Ferry tickets for passengers", "category": "ferries"},
]
COMPLAINT = {
    "id": "complaint",
    "text": "Skyvane is the worst airline. They cancelled our flights and lost my luggage. The staff were rude.",
}
CHESS = {"id": "endings", "author": "ann", "text": "A chess ending with rook and pawn. Set up your chess board."}
HOSE = {"id": "lawn", "author": "ann", "text": "I water the garden with a hose each evening in summer, lawn first."}
FERRY = {"id": "sinking", "text": "Twelve die as ferry sinks. The bodies of drowned passengers were recovered."}


def get_stored_page(plugin, page_id):
    return get_sources(plugin.store.engine, plugin.store.get_name("pages"), [page_id])[page_id]


def match_ad_ids(plugin, page, **options):
    """Return the ids of the ads for `page`, after asserting that its stored and online profiles agree."""
    decision = plugin.match(page=page["id"], **options)
    assert decision == next(plugin.match_all(pages=[page], **options))
    return get_ad_ids(decision)


def test_match_on_labelled_cases_meets_accuracy_threshold(sample):
    cases = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    pages = [{name: case[name] for name in ("id", "title", "text")} for case in cases]
    failed = [
        case["id"]
        for case, ad_ids in zip(cases, map(get_ad_ids, sample.match_all(pages=pages)), strict=True)
        if (case["want"] and not set(ad_ids[:1]) & set(case["want"]))
        or (case["no_ads"] and ad_ids)
        or set(ad_ids) & set(case["forbid"])
    ]
    assert len(failed) <= 0.15 * len(cases), failed


@pytest.mark.parametrize("vectors", [True, False])
def test_index_pages_selects_each_cascade_stage(plugin, vectors):
    pages = {
        "intention": COMPLAINT
        | {"id": "a", "text": COMPLAINT["text"] + " I am looking for flights with another airline."},
        "neutral": CHESS,
        "interests": COMPLAINT | {"id": "b", "author": "ann", "category": "garden"},
        "category": COMPLAINT | {"id": "c", "author": "bob", "category": "flights"},
    }
    plugin.index("ads", ADS, vectors=vectors)
    plugin.index("pages", [*pages.values(), COMPLAINT], vectors=vectors)
    assert [get_stored_page(plugin, page["id"])["stage"] for page in pages.values()] == list(pages)
    assert [match_ad_ids(plugin, page) for page in [*pages.values(), COMPLAINT]] == [
        ["competitor"],
        ["chess"],
        ["chess"],
        ["competitor"],
        [],
    ]
    assert {"skyvane", "reseller"} & set(match_ad_ids(plugin, pages["interests"], topic_only=True, floor=0))
    assert not {"skyvane", "reseller"} & set(match_ad_ids(plugin, pages["intention"], floor=0))
    assert "complained_about" in plugin.explain("reseller", page="a").failed_checks


def test_interests_stage_tracks_authors_other_pages_in_any_index_order(plugin):
    complaint = COMPLAINT | {"author": "ann"}
    plugin.index("pages", [complaint], vectors=False)
    plugin.index("pages", [CHESS], vectors=False, update=True)
    plugin.index("ads", ADS, vectors=False)
    assert match_ad_ids(plugin, complaint) == ["chess"]
    plugin.index("pages", [CHESS | {"author": "bob"}, HOSE], vectors=False, update=True)
    assert match_ad_ids(plugin, complaint) == ["hose"]
    plugin.delete("page", HOSE["id"])
    assert match_ad_ids(plugin, complaint) == []


def test_match_on_sensitive_page_returns_no_ads_unless_publisher_overrides(plugin):
    allowed, flagged = FERRY | {"id": "allowed", "sensitive": False}, CHESS | {"sensitive": True}
    plugin.index("ads", ADS)
    plugin.index("pages", [FERRY, allowed, flagged])
    for ranker in RANKERS:
        for request in ({"page": FERRY["id"]}, {"text": FERRY["text"]}, {"page": flagged["id"]}):
            decision = plugin.match(**request, ranker=ranker, floor=0)
            assert (get_ad_ids(decision), decision.reason) == ([], "sensitive_page")
    params = TemplateParams.from_json(get_stored_page(plugin, FERRY["id"])["match_params"])
    assert search_ads(plugin.store, "match", [params]) == [[]]
    assert match_ad_ids(plugin, allowed) == match_ad_ids(plugin, FERRY, topic_only=True) == ["ferry"]


def test_reindex_with_unchanged_text_does_not_encode(plugin, monkeypatch):
    plugin.index("pages", [COMPLAINT, CHESS])
    before = get_stored_page(plugin, COMPLAINT["id"])["reading"]
    monkeypatch.setattr(plugin.encoder, "encode", None)
    plugin.index("ads", ADS)
    plugin.index("pages", [COMPLAINT | {"category": "garden"}, CHESS])
    assert get_stored_page(plugin, COMPLAINT["id"])["reading"] == before
    assert get_ad_ids(plugin.match(page=COMPLAINT["id"])) == ["hose"]


def test_related_terms_retrieve_ad_without_shared_words(plugin, monkeypatch):
    distractors = build_ads(
        **{
            f"n{index}": f"Comfortable socks, style {index}"
            for index in range(vocabulary.MAX_ADS_WITHOUT_VOCABULARY + 20)
        }
    )
    inventory = [*distractors, *build_ads(sofa="Velvet sofa")]
    page = {"id": "p", "text": "A comfortable couch or settee, upholstered, for the lounge."}
    plugin.index("ads", inventory)
    plugin.index("pages", [page])
    assert match_ad_ids(plugin, page, floor=0)[0] == "sofa"
    with monkeypatch.context() as patch:  # New bids alone need no new vocabulary.
        patch.setattr(vocabulary.AdVocabulary, "fit", None)
        plugin.index("ads", [ad | {"bid": 2} for ad in inventory])
        assert match_ad_ids(plugin, page, floor=0)[0] == "sofa"
    monkeypatch.setattr(vocabulary, "MAX_ADS_WITHOUT_VOCABULARY", len(inventory))
    plugin.index("ads", [*inventory[1:], *build_ads(other="Comfortable socks")])
    assert "sofa" not in get_ad_ids(plugin.match(page="p", floor=0))


def test_match_on_german_page_uses_specific_words(plugin):
    german = build_ads(
        zelt="Das Zelt für die ganze Familie", kaffee="Der Kaffee, der nicht bitter ist", rad="Ein Rad für die Stadt"
    )
    page = {"id": "p", "text": "Wir haben das Zelt am See aufgebaut. Die Nacht war kalt, und das Zelt ist nicht groß."}
    plugin.index("ads", german)
    plugin.index("pages", [page])
    assert match_ad_ids(plugin, page) == ["zelt"]
    assert get_stored_page(plugin, "p")["language"] == "de"


def test_profile_without_indices_returns_profiles(plugin):
    complaint, ferry, intention = plugin.profile([COMPLAINT, FERRY, {"id": "w", "text": "I want to buy a canoe."}])
    assert (complaint.avoid, complaint.tone, ferry.sensitive) == (["skyvane"], "negative", True)
    assert (intention.stage, next(iter(intention.terms))) == ("intention", "canoe")
    assert not plugin.store.find_indices("")


def test_cascade_on_ordinary_pages_fills_same_pages_as_baseline(sample):
    ordinary = read_sample_rows("pages")[:30]
    decisions, baseline_decisions = (
        list(sample.match_all(pages=ordinary, topic_only=topic_only)) for topic_only in (False, True)
    )
    assert [bool(decision.ads) for decision in decisions] == [bool(decision.ads) for decision in baseline_decisions]
