"""A change that is concurrent with another operation is never lost."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from indexer.domain.errors import RefusedError
from indexer.indexing import backfill
from indexer.storage import journal
from indexer.storage.generations import Generations
from tests.support import two_day_scenario
from tests.support.fault_injection import BeforeRequestHook, intercept_requests
from tests.support.sample import build_ads, create_interrupted_plugin, get_ad_ids, get_titles
from tests.support.two_day_scenario import export_records, fetch_documents

ADS_BULK_PATTERN = r"-ads-.*-write/_bulk"
BICYCLE_ADS = build_ads(a="Bicycle helmet", b="Bicycle saddle", c="Bicycle chain")


def load_ads(plugin, rows, **options):
    return plugin.index("ads", rows, vectors=False, **options)


def run_with_hook(plugin, pattern, action, operation):
    """Run `operation` on a second plugin, and `action` just before its first request that matches `pattern`."""
    operation(intercept_requests(plugin, hook := BeforeRequestHook(pattern, action)))
    assert hook.has_run


def get_fields_by_id(plugin, *fields):
    return {row["id"]: tuple(row.get(field) for field in fields) for row in plugin.export("ads")}


def expire_tombstones(plugin):
    """Make the engine discard the versions of deleted documents, as it does after 60 seconds."""
    plugin.store.engine.request("PUT", f"/{plugin.store.get_name('ads')}-*/_settings", {"gc_deletes": "0s"})
    time.sleep(0.25)  # The engine's cached clock advances every 200 ms.


@pytest.mark.parametrize(
    "request_pattern",
    ["PUT .*-leases/", r"PUT /.*-ads-\d", ADS_BULK_PATTERN, "_forcemerge", "POST /_aliases"],
    ids=["acquiring the lease", "reading", "loading", "merging", "swapping"],
)
def test_changes_during_rebuild_survive_swap_and_rollback(plugin, request_pattern):
    def make_concurrent_changes():
        plugin.pause("a")
        plugin.bid("a", 5)
        plugin.bid("dropped", 5)
        plugin.delete("ad", "b")
        load_ads(plugin, build_ads(new="Added"), update=True, default_bid=1)

    load_ads(plugin, build_ads(a="Old tent", b="Tent", c="Tent", dropped="Stove"))
    run_with_hook(
        plugin,
        request_pattern,
        make_concurrent_changes,
        lambda other: load_ads(other, build_ads(a="New tent", b="Tent", c="Tent")),
    )
    expected = {"c": ("Tent", 1, None), "new": ("Added", 1, None)}
    assert get_fields_by_id(plugin, "title", "bid", "status") == expected | {"a": ("New tent", 5, "paused")}
    assert get_ad_ids(plugin.match(query="tent")) == ["c"]
    plugin.rollback("ads")
    expected["dropped"] = ("Stove", 5, None)
    assert get_fields_by_id(plugin, "title", "bid", "status") == expected | {"a": ("Old tent", 5, "paused")}


def test_pause_during_update_applies_to_new_text(plugin):
    load_ads(plugin, build_ads(a="Old tent"))
    create_interrupted_plugin(plugin, "Reading", lambda: plugin.pause("a")).index(
        "ads", build_ads(a="New tent"), update=True
    )
    assert get_fields_by_id(plugin, "title", "status") == {"a": ("New tent", "paused")}


@pytest.mark.parametrize(
    "request_pattern", [ADS_BULK_PATTERN, r"PUT /.*-ads-[^/]*$", "POST /_aliases"], ids=["fields", "copy", "swap"]
)
def test_changes_during_learn_survive_and_get_learned_fields(plugin, monkeypatch, request_pattern):
    def make_concurrent_changes():
        plugin.pause("a")
        plugin.delete("ad", "b")
        expire_tombstones(plugin)

    monkeypatch.setattr(backfill, "_MAX_DELETED_RATIO", -1)  # Whether a merge suffices otherwise depends on timing.
    plugin.layout(shards=3)
    two_day_scenario.run_steps(plugin, "pages")
    load_ads(plugin, BICYCLE_ADS)
    run_with_hook(
        plugin, request_pattern, make_concurrent_changes, lambda other: two_day_scenario.run_steps(other, "categories")
    )
    assert get_fields_by_id(plugin, "status", "category") == {"a": ("paused", "Cycling"), "c": (None, "Cycling")}


@pytest.mark.parametrize(
    "change",
    [lambda plugin: plugin.pause("a"), lambda plugin: load_ads(plugin, build_ads(d="Bicycle pedal"), update=True)],
    ids=["pause", "update"],
)
def test_change_that_spans_a_learn_gets_learned_fields(plugin, change):
    two_day_scenario.run_steps(plugin, "pages")
    live = load_ads(plugin, BICYCLE_ADS).generation
    run_with_hook(plugin, f"{live}-write/_bulk", lambda: two_day_scenario.run_steps(plugin, "categories"), change)
    assert set(get_fields_by_id(plugin, "category").values()) == {("Cycling",)}


def test_concurrent_reprofile_and_backfill_both_update_pages(plugin):
    two_day_scenario.run_steps(plugin, "pages")
    run_with_hook(
        plugin,
        "-pages-.*/_bulk",
        lambda: two_day_scenario.run_steps(plugin, "categories"),
        lambda other: load_ads(other, BICYCLE_ADS),
    )
    assert all(
        "category" in page and "category_path" in page["match_params"]
        for page in fetch_documents(plugin, "pages").values()
    )
    assert two_day_scenario.find_leftovers(plugin) == []


def test_rebuild_during_learn_leaves_no_stale_model(plugin):
    def start_rebuild_and_wait_until_blocked():
        rebuilds.append(executor.submit(two_day_scenario.run_steps, rebuilding_plugin, "ads"))
        rebuilds[0].add_done_callback(lambda _: stopped.set())
        assert stopped.wait(60)

    rebuilds, stopped = [], Event()
    rebuilding_plugin = create_interrupted_plugin(plugin, "Waiting for the spelling to be learned", stopped.set)
    load_ads(plugin, BICYCLE_ADS)
    with ThreadPoolExecutor(1) as executor:
        two_day_scenario.run_steps(
            create_interrupted_plugin(plugin, "Learning spelling", start_rebuild_and_wait_until_blocked), "spelling"
        )
        rebuilds[0].result()
    exports = export_records(plugin, ["ads", "queries"])
    assert plugin.spell("flexxa garden hose").suggestion == "flexa garden hose"
    two_day_scenario.run_steps(plugin, "spelling")
    assert export_records(plugin, ["ads", "queries"]) == exports


@pytest.mark.parametrize("ad_id", ["a", "new"])
def test_delayed_update_does_not_restore_ad_deleted_later(plugin, ad_id):
    def make_concurrent_changes():
        load_ads(plugin, build_ads(**{ad_id: "Brief"}), update=True)
        plugin.delete("ad", ad_id)
        expire_tombstones(plugin)

    live = load_ads(plugin, build_ads(a="Tent", b="Tent")).generation
    run_with_hook(
        plugin,
        f"{live}-write/_bulk",
        make_concurrent_changes,
        lambda other: load_ads(other, build_ads(**{ad_id: "Late"}), update=True),
    )
    assert get_titles(plugin).keys() == {"a", "b"} - {ad_id}


def test_deletion_does_not_recreate_dropped_generation(plugin, engine, prefix):
    dropped_index = load_ads(plugin, build_ads(a="Tent", b="Tent")).generation
    load_ads(plugin, build_ads(a="Tent", b="Tent"))
    run_with_hook(
        plugin,
        f"{dropped_index}-write/_bulk",
        lambda: load_ads(plugin, build_ads(b="Tent")),
        lambda other: other.delete("ad", "a"),
    )
    assert engine.request("GET", f"/{prefix}-ads*").keys() == {generation.index for generation in plugin.status()}


def test_content_version_of_changed_ads_differs_from_that_of_file(plugin):
    """Otherwise a rebuild from that file would retain the profiles and models of the changed ads."""

    def get_version():
        return journal.get_content_version(plugin.store, Generations(plugin.store, "ads").get_live())

    load_ads(plugin, BICYCLE_ADS)
    file_version = get_version()
    plugin.pause("a")
    assert get_version() == file_version
    plugin.delete("ad", "a")
    with pytest.raises(RefusedError, match="no usable ads"):
        load_ads(plugin, [])
    assert get_version() != file_version
    load_ads(plugin, BICYCLE_ADS)
    assert get_version() == file_version
    plugin.rollback("ads")
    assert get_version() != file_version
