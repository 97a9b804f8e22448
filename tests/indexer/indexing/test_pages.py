"""A page's stored profile stays consistent with the ads."""

import pytest

from indexer.client.search import search_hits
from indexer.indexing import changes, pages
from tests.support.sample import SAMPLE_DIRECTORY, build_ads, get_ad_ids, read_sample_rows

CHESS = {"id": "chess", "title": "Chess endings", "text": "A chess ending with rook and pawn. Set up your chess board."}


def get_stored_values(plugin, field="match_params"):
    body = {"size": 100, "seq_no_primary_term": True}
    hits = search_hits(plugin.store.engine, plugin.store.get_name("pages"), body)
    return {hit["_id"]: hit.get(field, hit["_source"].get(field)) for hit in hits}


def test_profiles_are_independent_of_step_and_row_order(plugin, sample):
    plugin.index("pages", read_sample_rows("pages")[::-1])
    plugin.index("ads", read_sample_rows("ads")[:5])
    plugin.index("ads", read_sample_rows("ads")[::-1])
    assert get_stored_values(plugin) == get_stored_values(sample)
    plugin.index("ads", read_sample_rows("ads")[:5], force=True)
    assert get_stored_values(plugin) != get_stored_values(sample)
    plugin.rollback("ads")
    assert get_stored_values(plugin) == get_stored_values(sample)


def test_bid_changes_rewrite_no_page(plugin):
    plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl", vectors=False)
    plugin.index("pages", SAMPLE_DIRECTORY / "pages.jsonl", vectors=False)
    before = get_stored_values(plugin, "_seq_no")
    plugin.index("ads", [read_sample_rows("ads")[0] | {"bid": 3}], vectors=False, update=True)
    plugin.index("ads", [ad | {"bid": 2} for ad in read_sample_rows("ads")], vectors=False)
    assert get_stored_values(plugin, "_seq_no") == before


@pytest.mark.parametrize("pages_per_ad", [3, 100], ids=["large site", "small site"])
def test_added_ad_is_matched_to_relevant_pages(plugin, monkeypatch, pages_per_ad):
    for module in (pages, changes):
        monkeypatch.setattr(module, "REPROFILED_PAGES_PER_AD", pages_per_ad)
    plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl")
    plugin.index("pages", [*read_sample_rows("pages")[:10], CHESS])
    assert not plugin.match(page="chess").ads
    plugin.index("ads", build_ads(board="Wooden chess board and pieces"), update=True, default_bid=1)
    assert get_ad_ids(plugin.match(page="chess")) == ["board"]
    assert plugin.match(page="chess") == next(plugin.match_all(pages=[CHESS]))
    plugin.delete("ad", "board")
    assert not plugin.match(page="chess").ads


def test_added_page_is_matchable_immediately_and_survives_rollback(plugin):
    plugin.index("ads", build_ads(board="Wooden chess board and pieces", hose="Garden hose"))
    for count in (3, 4, 5):
        plugin.index("pages", read_sample_rows("pages")[:count])
    plugin.index("pages", [CHESS], update=True)
    for _ in range(2):
        assert get_ad_ids(plugin.match(page="chess")) == ["board"]
        assert plugin.match(page="chess") == next(plugin.match_all(pages=[CHESS]))
        plugin.rollback("pages")


@pytest.mark.parametrize("with_vectors", ["ads", "pages"])
def test_match_is_lexical_when_only_ads_or_pages_have_vectors(plugin, with_vectors):
    plugin.index("ads", build_ads(board="Wooden chess board", hose="Garden hose"), vectors=with_vectors == "ads")
    plugin.index("pages", [CHESS, {"id": "empty"}], vectors=with_vectors == "pages")
    assert get_ad_ids(plugin.match(page="chess")) == ["board"]
    assert plugin.match(page="chess") == next(plugin.match_all(pages=[CHESS]))
    assert plugin.match(page="empty").reason == "no_candidates"
