"""An update never replaces or outbids a real bid with the default of 1."""

import json

import pytest

from indexer.domain.errors import InputError
from indexer.domain.limits import MIN_BID

TENT, STOVE = {"id": "tent", "title": "Tent"}, {"id": "stove", "title": "Stove"}


def load_ads(plugin, *rows, **options):
    return plugin.index("ads", rows, vectors=False, **options)


def get_bids(plugin):
    return {row["id"]: row["bid"] for row in plugin.export("ads")}


@pytest.mark.parametrize("other_rows", [[], [STOVE | {"bid": 0.2}]], ids=["no bids", "some bids"])
def test_updated_ad_without_bid_retains_stored_bid_and_override(plugin, other_rows):
    load_ads(plugin, TENT | {"bid": 0.05}, STOVE | {"bid": 0.2})
    load_ads(plugin, TENT | {"title": "Dome tent"}, *other_rows, update=True)
    [ad] = plugin.match(query="dome tent").ads
    assert (ad.title, ad.bid) == ("Dome tent", 0.05)

    plugin.bid("tent", 0.03)
    assert load_ads(plugin, TENT, *other_rows, update=True).expired_override_ids == ()
    assert get_bids(plugin) == {"tent": 0.03, "stove": 0.2}
    plugin.reset("tent")
    assert get_bids(plugin) == {"tent": 0.05, "stove": 0.2}


def test_new_ad_without_bid_is_rejected_if_live_ads_have_bids(plugin, tmp_path):
    load_ads(plugin, TENT | {"bid": 0.05})
    file = tmp_path / "ads.csv"
    file.write_text("id,title,status\ntent,Dome tent,active\nstove,Stove,active\nlamp,Lamp,paused\n")
    with pytest.raises(InputError, match=r"ads.csv, line 3: bid is missing.*the live ad 'tent'.*--default-bid"):
        plugin.index("ads", file, update=True, vectors=False)
    assert [(row["title"], row["bid"]) for row in plugin.export("ads")] == [("Tent", 0.05)]

    result = plugin.index("ads", file, update=True, vectors=False, skip_bad=True, rejects=tmp_path)
    assert (result.loaded, result.rejected, get_bids(plugin)) == (2, 1, {"tent": 0.05, "lamp": MIN_BID})
    assert any("minimum bid" in note for note in result.notes)
    assert json.loads((tmp_path / result.rejects_file).read_text())["row"]["bid"] is None

    load_ads(plugin, STOVE, update=True, default_bid=0.1)
    assert get_bids(plugin) == {"tent": 0.05, "stove": 0.1, "lamp": MIN_BID}


def test_ad_without_bid_inherits_none_from_another_advertiser_or_a_deleted_ad(plugin):
    load_ads(plugin, TENT | {"bid": 5, "advertiser": "Acme"}, STOVE | {"bid": 5})
    plugin.delete("ad", "stove")
    for row in (TENT | {"advertiser": "Beta"}, STOVE):
        with pytest.raises(InputError, match="--default-bid"):
            load_ads(plugin, row | {"bid": None}, update=True)
    assert get_bids(plugin) == {"tent": 5}
    load_ads(plugin, STOVE, update=True)
    assert get_bids(plugin) == {"tent": 5, "stove": 1}


def test_inventory_without_bids_accepts_new_ads_unless_the_update_has_bids(plugin):
    load_ads(plugin, TENT)
    with pytest.raises(InputError, match=r"row 2: bid is missing.*\(row 1\)"):
        load_ads(plugin, TENT | {"bid": 0.05}, STOVE, update=True)
    load_ads(plugin, TENT, STOVE, update=True)
    assert get_bids(plugin) == {"tent": 1, "stove": 1}


def test_overrides_reject_new_ad_without_bid_only_if_no_ad_has_the_default(plugin):
    load_ads(plugin, TENT, STOVE)
    plugin.bid("tent", 0.05)
    load_ads(plugin, {"id": "lamp", "title": "Lamp"}, update=True)
    assert get_bids(plugin) == {"tent": 0.05, "stove": 1, "lamp": 1}
    plugin.bid("stove", 0.05)
    plugin.bid("lamp", 0.05)
    with pytest.raises(InputError, match="--default-bid"):
        load_ads(plugin, {"id": "mug", "title": "Mug"}, update=True)
