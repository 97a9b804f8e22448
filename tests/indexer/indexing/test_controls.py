from concurrent.futures import ThreadPoolExecutor

import pytest

from esplugin import Plugin
from indexer.domain.errors import EngineError, InputError, NotFoundError, RefusedError
from tests.support.sample import build_ads, get_ad_ids


def export_ads_by_id(plugin):
    return {row["id"]: row for row in plugin.export("ads")}


def test_pause_and_bid_apply_immediately_without_encoder(plugin, engine_url, prefix, tmp_path):
    plugin.index("ads", build_ads(a="Velvet sofa", b="Garden hose"))
    plugin.index("ads", build_ads(c="Leather sofa"), update=True)
    before = {ad.id: ad.relevance for ad in plugin.match(query="couch").ads}
    billing = Plugin(engine_url, prefix=prefix, model=tmp_path)
    for ad_id, other_id in ("ac", "ca"):
        billing.pause(ad_id)
        assert get_ad_ids(plugin.match(query="couch")) == [other_id]
        billing.bid(ad_id, 7)
        assert get_ad_ids(plugin.match(query="couch")) == [other_id]
        billing.resume(ad_id)
    assert {ad.id: ad.score / 7 for ad in plugin.match(query="couch").ads} == pytest.approx(before, rel=1e-4)


def test_ad_bid_and_keyword_bids_change_independently(plugin):
    plugin.index("ads", [{"id": "a", "title": "Tent", "keywords": ["[a.b tent] ** 2", "tent", "stove"]}], vectors=False)
    plugin.bid("a", 0.5)
    plugin.bid("a", 3, keyword="stove")
    plugin.bid("a", 4, keyword="[a.b tent]")
    assert [plugin.match(query=query).ads[0].bid for query in ("a.b tent", "tent", "stove")] == [4, 0.5, 3]
    assert export_ads_by_id(plugin)["a"]["keywords"] == ["[a.b tent] ** 4.0", "tent", "stove ** 3.0"]
    with pytest.raises(NotFoundError, match="has no keyword lamp"):
        plugin.bid("a", 1, keyword="lamp")
    with pytest.raises(NotFoundError, match="no ad with the id 'b'"):
        plugin.pause("b")
    for invalid_bid in (0, -1, float("nan"), float("inf"), "2"):
        with pytest.raises(InputError, match="bid must be a number"):
            plugin.bid("a", invalid_bid)


def test_concurrent_changes_all_take_effect(plugin):
    keywords = [f"word{number}" for number in range(6)]
    plugin.index("ads", [{"id": "a", "title": "Tent", "keywords": keywords}], vectors=False)
    with ThreadPoolExecutor(7) as executor:
        futures = [executor.submit(plugin.bid, "a", 2, keyword=keyword) for keyword in keywords]
        for future in [
            *futures,
            executor.submit(plugin.pause, "a"),
            *(executor.submit(plugin.block, name, force=True) for name in keywords),
        ]:
            future.result()
    assert export_ads_by_id(plugin)["a"]["keywords"] == [f"{keyword} ** 2.0" for keyword in keywords]
    assert (export_ads_by_id(plugin)["a"]["status"], plugin.block()) == ("paused", keywords)


def test_block_refuses_an_unknown_advertiser_and_suggests_close_names(plugin):
    with pytest.raises(NotFoundError, match="No ad has the advertiser 'Acme'"):
        plugin.block("Acme")
    plugin.index("ads", [{"id": "a", "title": "Tea", "advertiser": "Éclair Thé"}], vectors=False)
    for name in ("Eclar The", "eclair"):
        with pytest.raises(NotFoundError, match=r"Did you mean 'Éclair Thé'\?"):
            plugin.block("Éclair Thé", name)
    assert (plugin.block(), get_ad_ids(plugin.match(query="tea"))) == ([], ["a"])
    assert plugin.block("ECLAIR THE") == ["ECLAIR THE"]
    assert get_ad_ids(plugin.match(query="tea")) == []
    assert plugin.block("Acme", force=True) == plugin.block("Acme") == ["Acme", "ECLAIR THE"]


@pytest.mark.parametrize("block", ["write", "read_only"])
def test_changes_skip_a_blocked_previous_generation_and_a_rollback_applies_them(plugin, engine, block):
    previous = plugin.index("ads", build_ads(a="Old tent", b="Old tent", c="Old tent"), vectors=False).generation
    plugin.index("ads", build_ads(a="New tent", b="New tent", c="New tent"), vectors=False)
    engine.request("PUT", f"/{previous}/_settings", {f"index.blocks.{block}": True})
    try:
        plugin.pause("a")
        plugin.delete("ad", "b")
        plugin.index("ads", build_ads(d="Added tent"), update=True)
        assert sorted(get_ad_ids(plugin.match(query="tent"))) == ["c", "d"]
        with pytest.raises(RefusedError, match="no usable ads"):
            plugin.index("ads", [])
        with pytest.raises(EngineError, match="blocked"):
            plugin.rollback("ads")
        assert export_ads_by_id(plugin)["c"]["title"] == "New tent"
    finally:
        engine.request("PUT", f"/{previous}/_settings", {f"index.blocks.{block}": False})
    assert plugin.rollback("ads") == previous
    assert (sorted(get_ad_ids(plugin.match(query="tent"))), export_ads_by_id(plugin)["c"]["title"]) == (
        ["c", "d"],
        "Old tent",
    )
