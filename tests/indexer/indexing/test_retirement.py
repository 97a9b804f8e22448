"""An update retires the ads that have left the campaigns or the feed that it covers, and no others."""

import pytest

from indexer.domain.errors import InputError, RefusedError
from tests.support.sample import get_ad_ids
from tests.support.vendor_files import write_campaign, write_feed

PRODUCTS = {1: "Wallet", 2: "Belt", 3: "Bag"}


def update_ads(plugin, *sources, **options):
    return plugin.index("ads", *sources, vectors=False, update=True, **options)


def get_active(plugin, field="id"):
    return sorted(row[field] for row in plugin.export("ads") if row.get("status") != "paused")


def get_active_headlines(plugin):
    return sorted(row["headlines"][0]["text"] for row in plugin.export("ads") if row.get("status") != "paused")


@pytest.mark.parametrize("names", [(None, None), ("X", "X"), (None, "X"), ("X", None)])
def test_an_edited_campaign_ad_replaces_its_old_version(plugin, tmp_path, names):
    update_ads(plugin, write_campaign(tmp_path / "v1.csv", {"G": "Garden hose sale"}), advertiser=names[0])
    old_ids = get_active(plugin)
    result = update_ads(
        plugin, write_campaign(tmp_path / "v2.csv", {"G": "Garden hose"}, status="Paused"), advertiser=names[1]
    )
    assert (list(result.retired_ids), get_ad_ids(plugin.match(query="garden hose"))) == (old_ids, [])
    update_ads(plugin, tmp_path / "v1.csv", advertiser=names[0])
    assert get_ad_ids(plugin.match(query="garden hose")) == old_ids


@pytest.mark.parametrize("names", [(None, None), ("X", "Y")])
def test_other_campaigns_and_advertisers_are_not_retired(plugin, tmp_path, names):
    file = tmp_path / "campaign.csv"
    update_ads(plugin, write_campaign(file, {"G": "First"}), advertiser=names[0])
    update_ads(plugin, write_campaign(file, {"G": "Other campaign"}, name="D"), advertiser=names[0])
    update_ads(plugin, write_campaign(file, {"G": "Other advertiser"}, host="y.example"), advertiser=names[1])
    update_ads(plugin, write_campaign(file, {"G": "Second"}), advertiser=names[0])
    assert get_active_headlines(plugin) == ["Other advertiser", "Other campaign", "Second"]


def test_a_file_without_the_campaigns_row_covers_only_its_ad_groups(plugin, tmp_path):
    file = tmp_path / "campaign.csv"
    update_ads(plugin, write_campaign(file, {"G": "First", "H": "Other group"}))
    update_ads(plugin, write_campaign(file, {"G": "Second"}, status=None))
    assert get_active_headlines(plugin) == ["Other group", "Second"]
    update_ads(plugin, write_campaign(file, {"G": "Second"}))
    assert get_active_headlines(plugin) == ["Second"]


def test_a_paused_campaign_with_no_ads_retires_them_unless_its_owner_is_ambiguous(plugin, tmp_path):
    file, paused = tmp_path / "campaign.csv", write_campaign(tmp_path / "paused.csv", {}, status="Paused")
    update_ads(plugin, write_campaign(file, {"G": "First"}))
    assert (len(update_ads(plugin, paused).retired_ids), get_active(plugin)) == (1, [])
    update_ads(plugin, file)
    update_ads(plugin, write_campaign(file, {"G": "Other advertiser"}, host="y.example"))
    with pytest.raises(InputError, match="each have the campaign 'c'"):
        update_ads(plugin, paused)
    assert len(get_active(plugin)) == 2


@pytest.mark.parametrize("new_name", ["feed.tsv", "feed-tuesday.tsv"])
def test_a_product_that_leaves_its_feed_is_retired_until_it_returns(plugin, tmp_path, new_name):
    update_ads(plugin, write_feed(tmp_path / "feed.tsv", "hide.example", PRODUCTS))
    update_ads(plugin, write_feed(tmp_path / "shoes.tsv", "hide.example", {7: "Boot", 8: "Sandal"}))
    update_ads(plugin, write_feed(tmp_path / "other" / "feed.tsv", "tea.example", {9: "Tea"}))
    plugin.bid("3", 0.5)
    feed = write_feed(tmp_path / new_name, "hide.example", {1: "Wallet", 2: "Belt", 4: "Hat"})
    assert [update_ads(plugin, feed).retired_ids for _ in range(2)] == [("3",), ()]
    assert get_active(plugin) == ["1", "2", "4", "7", "8", "9"]
    assert "left its campaign or feed" in next(row["why_paused"] for row in plugin.export("ads") if row["id"] == "3")
    assert update_ads(plugin, write_feed(feed, "hide.example", PRODUCTS)).retired_ids == ("4",)
    assert [(ad.id, ad.bid) for ad in plugin.match(query="bag").ads] == [("3", 0.5)]


@pytest.mark.parametrize(
    ("old_name", "new_name", "expected_ids"),
    [
        ("feed_2027-01-07.tsv", "feed_2027-01-08.tsv", ("2", "3")),
        ("feed.tsv", "feed (1).tsv", ("2", "3")),
        ("feed-v1.tsv", "feed-v2.tsv", ("2", "3")),
        ("feed-1.tsv", "feed-2.tsv", ()),
    ],
)
def test_versioned_feed_name_retires_despite_high_turnover(plugin, tmp_path, old_name, new_name, expected_ids):
    update_ads(plugin, write_feed(tmp_path / old_name, "hide.example", {1: "Wallet", 2: "Belt", 3: "Bag"}))
    feed = write_feed(tmp_path / new_name, "hide.example", {1: "Wallet", 4: "Hat", 5: "Scarf"})
    assert update_ads(plugin, feed).retired_ids == expected_ids


def test_a_product_that_moves_between_feeds_retires_nothing_else(plugin, tmp_path):
    update_ads(plugin, write_feed(tmp_path / "feed.tsv", "hide.example", PRODUCTS))
    sale = write_feed(tmp_path / "sale.tsv", "hide.example", {3: "Bag", 4: "Hat", 5: "Scarf"})
    assert update_ads(plugin, sale).retired_ids == ()
    assert (
        update_ads(plugin, write_feed(tmp_path / "feed.tsv", "hide.example", {1: "Wallet", 2: "Belt"})).retired_ids
        == ()
    )


def test_retirement_and_status_overrides_combine_without_spending(plugin, tmp_path):
    products = PRODUCTS | {4: "Hat"}
    feed = write_feed(tmp_path / "feed.tsv", "hide.example", products)
    update_ads(plugin, feed)
    plugin.pause("2")
    plugin.pause("4")
    update_ads(plugin, write_feed(feed, "hide.example", {1: "Wallet"}))
    plugin.pause("3")
    plugin.reset("4")
    assert get_active(plugin) == ["1"]
    plugin.resume("4")
    update_ads(plugin, feed)
    assert get_active(plugin) == ["1", "4"]
    update_ads(plugin, write_feed(feed, "hide.example", products))
    assert get_active(plugin) == ["1", "4"]


def test_partial_and_own_format_updates_retire_nothing(plugin, tmp_path):
    feed = write_feed(tmp_path / "feed.tsv", "hide.example", PRODUCTS)
    update_ads(plugin, feed)
    update_ads(plugin, write_feed(tmp_path / "changes.tsv", "hide.example", {2: "Wide belt"}), partial=True)
    update_ads(plugin, list(plugin.export("ads"))[:1])
    update_ads(plugin, [{"id": "3", "title": "Big bag", "advertiser": "hide.example"}])
    assert get_active(plugin, "title") == ["Big bag", "Wallet", "Wide belt"]
    assert update_ads(plugin, write_feed(feed, "hide.example", {1: "Wallet"})).retired_ids == ("2", "3")
    with pytest.raises(InputError, match="--partial requires --update"):
        plugin.index("ads", feed, partial=True)


@pytest.mark.parametrize("bad_row", ["2\t\thttps://hide.example/2\tx.jpg\tin stock", "2\tBelt\ta\tb\tc\td\te\tf"])
def test_an_ad_whose_row_was_skipped_is_not_retired(plugin, tmp_path, bad_row):
    feed = write_feed(tmp_path / "feed.tsv", "hide.example", PRODUCTS)
    update_ads(plugin, feed)
    feed.write_text(write_feed(feed, "hide.example", {1: "Wallet"}).read_text() + bad_row + "\n")
    result = update_ads(plugin, feed, skip_bad=True, rejects=tmp_path)
    assert (result.rejected, result.retired_ids, get_active(plugin)) == (1, ("3",), ["1", "2"])


def test_a_truncated_feed_is_refused_without_force(plugin, tmp_path):
    feed = write_feed(tmp_path / "feed.tsv", "hide.example", dict.fromkeys(range(100), "Wallet"))
    update_ads(plugin, feed, advertiser="Hide")
    for count in (0, 49):
        write_feed(feed, "hide.example", dict.fromkeys(range(count), "Belt"))
        with pytest.raises(RefusedError, match=rf"the feed 'feed.tsv' from 100 ads to {count},"):
            update_ads(plugin, feed, advertiser="Hide")
    assert (get_active(plugin, "title"), len(plugin.store.find_indices("ads"))) == (["Wallet"] * 100, 1)
    assert len(update_ads(plugin, feed, advertiser="Hide", force=True).retired_ids) == 51
    assert plugin.index("ads", feed, vectors=False).loaded == 49  # Retired ads don't count in a rebuild's guard.


@pytest.mark.parametrize("update", [False, True], ids=["rebuild", "update"])
def test_an_edited_campaign_ad_inherits_its_old_versions_overrides(plugin, tmp_path, update):
    def load_campaign(headlines, host="x.example"):
        file = write_campaign(tmp_path / "campaign.csv", headlines, host=host)
        return plugin.index("ads", file, vectors=False, update=update)

    load_campaign({"G": "Garden hose sale"})
    plugin.pause(*get_active(plugin))
    assert load_campaign({"G": "Garden hose", "H": "Garden hose"}).overridden_count == 1
    assert get_active(plugin, "family") == ["C > H"]
    assert load_campaign({"G": "Other advertiser"}, host="y.example").overridden_count == 0
