"""A pause, a resume or a bid stands until the file's own value changes or the user resets it."""

import json
import random

import pytest
from msgspec.structs import replace

from indexer.domain.errors import EngineError, InputError, RefusedError
from indexer.domain.records import Ad, Override
from indexer.indexing.overrides import apply_patch, inherit_overrides, remove_overrides
from tests.support.command import run_command
from tests.support.fault_injection import BeforeRequestHook, intercept_requests
from tests.support.sample import get_ad_ids

HOSE = {"id": "1", "title": "Garden hose", "bid": 2, "advertiser": "A", "keywords": ["[hose] ** 3", "reel"]}
GUN = {"id": "2", "title": "Garden hose gun", "bid": 1, "advertiser": "B"}
FILE_VALUES = ("active", 2, ["[hose] ** 3.0", "reel"])
OVERRIDDEN_VALUES = ("paused", 0.5, ["[hose] ** 0.25", "reel ** 0.75"])

both_modes = pytest.mark.parametrize("update", [False, True], ids=["rebuild", "update"])


def load_ads(plugin, *rows, **options):
    return plugin.index("ads", rows, vectors=False, **options)


def get_values(plugin, ad_id="1"):
    [row] = [row for row in plugin.export("ads") if row["id"] == ad_id]
    return row.get("status", "active"), row.get("bid", 1), row.get("keywords")


def get_override_count(plugin):
    return next(generation.overrides for generation in plugin.status() if generation.role == "live")


@pytest.fixture
def overridden(plugin):
    load_ads(plugin, HOSE, GUN)
    plugin.pause("1")
    plugin.bid("1", 0.5)
    plugin.bid("1", 0.25, keyword="[hose]")
    plugin.bid("1", 0.75, keyword="reel")
    return plugin


@both_modes
def test_overrides_survive_loads_until_reset(overridden, update):
    for title in ("Garden hose", "Long garden hose", "Garden hose"):
        result = load_ads(overridden, HOSE | {"title": title}, GUN, update=update)
        assert (get_values(overridden), result.overridden_count) == (OVERRIDDEN_VALUES, 1)
    assert (get_ad_ids(overridden.match(query="hose")), get_override_count(overridden)) == (["2"], 1)
    overridden.reset("1")
    assert (get_values(overridden), get_override_count(overridden)) == (FILE_VALUES, 0)
    load_ads(overridden, HOSE, GUN, update=update)
    assert get_values(overridden) == FILE_VALUES


@both_modes
def test_a_changed_file_value_ends_only_its_own_override_and_permanently(overridden, update):
    result = load_ads(overridden, HOSE | {"bid": 4, "keywords": ["[hose] ** 3"]}, GUN, update=update)
    assert (get_values(overridden), result.expired_override_ids) == (("paused", 4, ["[hose] ** 0.25"]), ("1",))
    load_ads(overridden, HOSE | {"status": "paused"}, GUN, update=update)
    load_ads(overridden, HOSE, GUN, update=update)
    assert get_values(overridden) == ("active", 2, ["[hose] ** 0.25", "reel"])


def test_a_failed_or_rolled_back_rebuild_ends_no_override(overridden):
    with pytest.raises(InputError):
        load_ads(overridden, HOSE | {"bid": 9}, GUN | {"bid": "abc"})
    with pytest.raises(RefusedError):
        load_ads(overridden)
    load_ads(overridden, HOSE | {"bid": 200}, GUN)
    overridden.rollback("ads")
    load_ads(overridden, HOSE, GUN)
    assert get_values(overridden) == OVERRIDDEN_VALUES


@pytest.mark.parametrize("rebuild_count", [1, 3])
def test_overrides_survive_rebuilds_that_omit_the_ad(overridden, rebuild_count):
    for _ in range(rebuild_count):
        load_ads(overridden, GUN)
    assert load_ads(overridden, HOSE, GUN).restored_ids == ()
    assert get_values(overridden) == OVERRIDDEN_VALUES
    overridden.reset("1")
    for _ in range(rebuild_count):
        load_ads(overridden, GUN)
    load_ads(overridden, HOSE, GUN)
    assert get_values(overridden) == FILE_VALUES


def test_reset_all_includes_ads_that_are_not_live(overridden):
    overridden.pause("2")
    overridden.delete("ad", "1")
    assert overridden.reset_all() == 1
    load_ads(overridden, HOSE, GUN)
    assert (get_values(overridden), get_values(overridden, "2")[0]) == (FILE_VALUES, "active")


@both_modes
def test_a_load_names_a_deleted_ad_once_and_retains_its_overrides(overridden, update):
    overridden.delete("ad", "1")
    for _ in range(2):
        assert load_ads(overridden, GUN).restored_ids == ()
    assert load_ads(overridden, HOSE, GUN, update=update).restored_ids == ("1",)
    assert get_values(overridden) == OVERRIDDEN_VALUES
    assert load_ads(overridden, HOSE, GUN, update=update).restored_ids == ()


def test_overrides_follow_a_renamed_advertiser_but_not_a_reused_id(overridden):
    load_ads(overridden, HOSE | {"advertiser": "A Ltd"})
    assert get_values(overridden) == OVERRIDDEN_VALUES
    load_ads(overridden, HOSE | {"advertiser": "Z", "title": "Green tea"})
    assert get_values(overridden) == FILE_VALUES
    overridden.bid("1", 50)
    overridden.rollback("ads")
    assert get_values(overridden) == OVERRIDDEN_VALUES


@pytest.mark.parametrize("option", ["--json", "--csv"])
def test_an_export_retains_overrides_as_overrides(overridden, tmp_path, option):
    file = tmp_path / ("ads.csv" if option == "--csv" else "ads.jsonl")
    file.write_text(run_command(overridden, "export", "ads", option))
    expected = list(overridden.export("ads"))
    overridden.reset("1")
    overridden.index("ads", file, vectors=False)
    assert list(overridden.export("ads")) == expected
    load_ads(overridden, HOSE, GUN)
    assert get_values(overridden) == OVERRIDDEN_VALUES


def test_a_value_edited_in_an_export_replaces_its_override(overridden):
    hose, gun = overridden.export("ads")
    load_ads(overridden, hose | {"bid": 7}, gun | {"overrides": "the shop's own column"})
    assert get_values(overridden)[:2] == ("paused", 7)
    assert list(overridden.export("ads"))[1]["extra"]["overrides"] == "the shop's own column"


@both_modes
def test_a_pause_that_reached_only_the_journal_survives_a_load(plugin, update):
    def disconnect():
        raise EngineError("The client was killed.")

    load_ads(plugin, HOSE)
    with pytest.raises(EngineError):
        intercept_requests(plugin, BeforeRequestHook("-write/_bulk", disconnect)).pause("1")
    load_ads(plugin, HOSE, update=update)
    assert get_values(plugin)[0] == "paused"


def test_a_bid_during_a_rebuild_does_not_revive_older_changes(plugin):
    load_ads(plugin, HOSE)
    load_ads(plugin, HOSE | {"title": "Outdated hose"}, update=True)
    plugin.bid("1", 9, keyword="[hose]")
    load_ads(
        intercept_requests(plugin, BeforeRequestHook("_forcemerge", lambda: plugin.bid("1", 5))),
        HOSE | {"keywords": ["[hose] ** 1"]},
    )
    plugin.pause("1")
    assert get_values(plugin) == ("paused", 5, ["[hose] ** 1.0"])
    assert next(plugin.export("ads"))["title"] == "Garden hose"


def test_commands_report_overrides_and_restored_ads(overridden, tmp_path):
    file = tmp_path / "ads.jsonl"
    file.write_text("\n".join(map(json.dumps, [HOSE, GUN])))
    overridden.delete("ad", "2")
    output = run_command(overridden, "index", "ads", file, "--no-vectors")
    assert "still stands on 1 ad" in output
    assert "Deleted ads that the input brought back\n  2" in output
    assert json.loads(run_command(overridden, "status", "--json").splitlines()[0])["overrides"] == 1
    assert "either AD_ID" in run_command(overridden, "reset", status=2)
    run_command(overridden, "reset", "1")
    assert get_values(overridden) == FILE_VALUES


def test_an_unknown_file_value_is_adopted_from_the_next_file():
    file_ad = Ad(id="1", title="Hose", bid=2.0)
    stored = replace(file_ad, bid=0.5, overrides=(Override(field="bid", value=0.5),))
    adopted, has_expired = inherit_overrides(file_ad, stored)
    assert (adopted.bid, has_expired, remove_overrides(adopted)) == (0.5, False, file_ad)
    assert inherit_overrides(replace(file_ad, bid=3.0), adopted) == (replace(file_ad, bid=3.0), True)
    resumed = replace(file_ad, overrides=(Override(field="status", value="active"),))
    assert inherit_overrides(replace(file_ad, status="paused"), resumed)[0].status == "paused"


@pytest.mark.parametrize("seed", range(20))
def test_random_loads_and_patches_agree_with_a_reference_model(seed):
    rng, choices = random.Random(seed), {"status": ["active", "paused"], "bid": [1.0, 2.0, 3.0]}
    file_values = {"status": "active", "bid": 1.0}
    expected, ad = dict(file_values), Ad(id="1", title="Hose")
    for _ in range(60):
        field = rng.choice(list(choices))
        value, action = rng.choice(choices[field]), rng.choice(["load", "set", "reset"])
        if action == "load":
            if value != file_values[field]:
                file_values[field] = expected[field] = value
            ad, _ = inherit_overrides(Ad(id="1", title="Hose", **file_values), ad)
        else:
            expected[field] = value if action == "set" else file_values[field]
            ad = apply_patch(ad, {field: value if action == "set" else None})
        assert {"status": ad.status, "bid": ad.bid} == expected
        assert len(ad.overrides) == sum(expected[name] != file_values[name] for name in choices)


def test_upgraded_override_survives_export_round_trip_and_next_load():
    overrides = (Override(field="bid", value=0.1), Override(field="status", value="paused"))
    upgraded = Ad(id="1", title="Tea", bid=0.1, status="paused", overrides=overrides)
    reloaded, _ = inherit_overrides(upgraded, upgraded)
    actual, has_expired = inherit_overrides(Ad(id="1", title="Tea", bid=0.5), reloaded)
    assert (actual.status, actual.bid, has_expired) == ("paused", 0.1, False)
