"""Two advertisers may use the same id, and neither replaces the other's ad."""

import itertools

import pytest

from indexer.domain.errors import InputError, NotFoundError
from tests.support.command import run_command
from tests.support.fault_injection import BeforeRequestHook, intercept_requests
from tests.support.sample import get_ad_ids, get_titles
from tests.support.vendor_files import write_feed

WALLET = {"id": "1001", "title": "Leather wallet", "advertiser": "Hide"}
TEA = {"id": "1001", "title": "Green tea", "advertiser": "Tea Co"}
SOAP = {"id": "1001", "title": "Olive soap", "advertiser": "Soap Co"}


def load_ads(plugin, *sources, **options):
    return plugin.index("ads", *sources, vectors=False, **options)


def get_ids_by_title(plugin):
    return {title: key for key, title in get_titles(plugin).items()}


@pytest.mark.parametrize("names", [("Hide", "Tea Co"), (None, None), ("Hide", None), (None, "Tea Co")])
def test_feeds_with_the_same_id_coexist(plugin, tmp_path, names):
    wallet = write_feed(tmp_path / "a" / "feed.tsv", "hide.example", {1001: "Leather wallet"})
    tea = write_feed(tmp_path / "b" / "feed.tsv", "tea.example", {1001: "Green tea"})
    load_ads(plugin, wallet, advertiser=names[0], update=True)
    result = load_ads(plugin, tea, advertiser=names[1], update=True)
    [tea_id] = result.qualified_ids
    assert (result.qualified_ids, result.retired_ids) == ({tea_id: "1001"}, ())
    write_feed(tea, "tea.example", {1001: "Black tea"})
    assert load_ads(plugin, tea, advertiser=names[1], update=True).qualified_ids == {}
    load_ads(plugin, wallet, advertiser=names[0], update=True)
    assert get_titles(plugin) == {"1001": "Leather wallet", tea_id: "Black tea"}
    assert (get_ad_ids(plugin.match(query="wallet")), get_ad_ids(plugin.match(query="tea"))) == (["1001"], [tea_id])


def test_ids_and_overrides_are_stable_in_any_order_and_subset(plugin):
    load_ads(plugin, [WALLET, TEA, SOAP])
    expected = get_ids_by_title(plugin)
    plugin.pause("1001", advertiser="TEA CO")
    inputs = [*itertools.permutations([SOAP, TEA, WALLET]), [TEA], [TEA, SOAP, WALLET]]
    for number, rows in enumerate(inputs):
        load_ads(plugin, rows, update=number % 3 == 1)
        assert get_ids_by_title(plugin).items() <= expected.items()
        assert [row["title"] for row in plugin.export("ads") if row.get("status") == "paused"] == ["Green tea"]
    exported = list(plugin.export("ads"))
    load_ads(plugin, exported[::-1])
    assert (list(plugin.export("ads")), get_ids_by_title(plugin)) == (exported, expected)


def test_a_repeated_id_of_one_advertiser_is_rejected(plugin):
    for rows in ([WALLET, TEA, TEA | {"advertiser": "TEA CO"}], [WALLET, TEA, WALLET]):
        with pytest.raises(InputError, match="row 3: the id '1001' is already used at row"):
            load_ads(plugin, rows)


def test_a_qualified_id_fits_the_limit_and_can_be_updated_directly(plugin):
    long_id = "é" * 256
    [tea_id] = load_ads(plugin, [WALLET | {"id": long_id}, TEA | {"id": long_id}]).qualified_ids
    load_ads(plugin, [TEA | {"id": tea_id, "title": "Black tea"}], update=True)
    assert get_titles(plugin) == {long_id: "Leather wallet", tea_id: "Black tea"}
    load_ads(plugin, [TEA | {"id": long_id}], update=True)
    assert get_titles(plugin) == {long_id: "Leather wallet", tea_id: "Green tea"}


def test_a_feed_is_the_same_with_and_without_its_advertiser(plugin, tmp_path):
    feed = write_feed(tmp_path / "feed.tsv", "hide.example", {1: "Wallet"})
    load_ads(plugin, [{"id": "1", "title": "Old wallet", "url": "https://www.hide.example/1"}])
    plugin.pause("1")
    for advertiser, expected in ((None, "hide.example"), ("Hide", "Hide"), (None, "Hide")):
        load_ads(plugin, feed, advertiser=advertiser, update=True)
        assert [(row["id"], row["advertiser"], row["status"]) for row in plugin.export("ads")] == [
            ("1", expected, "paused")
        ]
    load_ads(plugin, write_feed(feed, "hide.example", {1: "Wallet", 2: "Belt"}), update=True)
    assert [row["advertiser"] for row in plugin.export("ads")] == ["Hide", "Hide"]


def test_a_row_with_no_advertiser_replaces_an_ad_only_with_evidence(plugin):
    load_ads(plugin, [WALLET])
    with pytest.raises(InputError, match="row 1: the id '1001' belongs to the advertiser 'Hide'"):
        load_ads(plugin, [{"id": "1001", "title": "Green tea"}], update=True)
    load_ads(plugin, [{"id": "1001", "title": "Leather wallet", "bid": 3}], update=True)
    assert [(row["advertiser"], row["bid"]) for row in plugin.export("ads")] == [("Hide", 3)]


def test_pause_names_the_other_ads_with_the_same_file_id(plugin):
    [tea_id] = load_ads(plugin, [WALLET, TEA]).qualified_ids
    output = run_command(plugin, "pause", "1001")
    assert f"That is the ad of Hide.\nThe ad 1001 of Tea Co is unchanged: its id here is {tea_id}." in output
    with pytest.raises(NotFoundError, match="'Soap Co' has no ad with the id '1001'"):
        plugin.pause("1001", advertiser="Soap Co")


@pytest.mark.parametrize("moment", [r"PUT /.*-ads-\d", "-pages/_count", "{live}-write/_bulk"])
def test_concurrent_updates_do_not_replace_across_advertisers(plugin, moment):
    live = load_ads(plugin, [{"id": "other", "title": "Tent"}]).generation
    meddler = BeforeRequestHook(moment.format(live=live), lambda: load_ads(plugin, [TEA], update=True))
    result = load_ads(intercept_requests(plugin, meddler), [WALLET], update=True)
    expected = get_ids_by_title(plugin)
    assert (meddler.has_run, expected.keys()) == (True, {"Tent", "Leather wallet", "Green tea"})
    assert expected["Leather wallet"] == next(iter(result.qualified_ids), "1001")
    load_ads(plugin, [TEA, WALLET], update=True)
    assert get_ids_by_title(plugin) == expected


@pytest.mark.parametrize("moment", [r"PUT /.*-ads-\d", "-write/_bulk", "POST /_aliases"])
def test_an_update_during_a_rebuild_does_not_replace_another_advertisers_new_ad(plugin, moment):
    load_ads(plugin, [{"id": "other", "title": "Tent"}])
    load_ads(
        intercept_requests(plugin, BeforeRequestHook(moment, lambda: load_ads(plugin, [TEA], update=True))), [WALLET]
    )
    expected = get_ids_by_title(plugin)
    assert (expected.keys(), expected["Green tea"]) == ({"Leather wallet", "Green tea"}, "1001")
    load_ads(plugin, [WALLET, TEA])
    assert get_ids_by_title(plugin) == expected
