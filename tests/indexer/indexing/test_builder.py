import json

import pytest

from esplugin import FromIndex, Plugin
from indexer.domain.errors import InputError, NotFoundError, RefusedError
from indexer.indexing import backfill
from tests.support import two_day_scenario
from tests.support.sample import build_ads, create_interrupted_plugin, get_titles, read_sample_rows


def load_ads(plugin, *sources, **options):
    return plugin.index("ads", *sources, vectors=False, **options)


def get_roles(plugin):
    """Return the role of every ads index, and assert that there is no staging index."""
    indices = plugin.store.find_indices("ads")
    assert len(indices) == len(plugin.status())
    return [generation.role for generation in plugin.status()]


@pytest.fixture
def rejecting_pipeline(engine, prefix):
    """The cluster rejects any ad titled `Banned`, as a user's own ingest pipeline might."""
    processor = {"fail": {"if": "ctx.title == 'Banned'", "message": "not on this site"}}
    template = {"index_patterns": [f"{prefix}-ads-*"], "template": {"settings": {"default_pipeline": prefix}}}
    engine.request("PUT", f"/_ingest/pipeline/{prefix}", {"processors": [processor]})
    engine.request("PUT", f"/_index_template/{prefix}", template)
    yield
    engine.request("DELETE", f"/_index_template/{prefix}")
    for index in engine.request("GET", f"/{prefix}-ads-*"):
        engine.request("DELETE", f"/{index}")
    engine.request("DELETE", f"/_ingest/pipeline/{prefix}")


def test_rebuild_replaces_records_and_rollback_swaps_back(plugin):
    load_ads(plugin, build_ads(a="First"))
    with pytest.raises(NotFoundError, match="no earlier generation"):
        plugin.rollback("ads")
    load_ads(plugin, build_ads(b="Second"))
    load_ads(plugin, build_ads(c="Third"))
    assert (get_titles(plugin), get_roles(plugin)) == ({"c": "Third"}, ["live", "previous"])
    plugin.rollback("ads")
    assert get_titles(plugin) == {"b": "Second"}
    plugin.rollback("ads")
    assert (get_titles(plugin), get_roles(plugin)) == ({"c": "Third"}, ["live", "previous"])


def test_updates_and_deletions_survive_rollback_but_not_later_rebuild(plugin):
    load_ads(plugin, build_ads(a="Old", b="Old", c="Old"))
    load_ads(plugin, build_ads(a="New", b="New", c="New"))
    load_ads(plugin, build_ads(a="Changed", d="Added"), update=True)
    plugin.delete("ad", "b")
    assert get_titles(plugin) == {"a": "Changed", "c": "New", "d": "Added"}
    plugin.rollback("ads")
    assert (get_titles(plugin), get_roles(plugin)) == ({"a": "Changed", "c": "Old", "d": "Added"}, ["live", "previous"])
    load_ads(plugin, build_ads(a="File", b="File"))
    assert get_titles(plugin) == {"a": "File", "b": "File"}


def test_deleting_unknown_ad_raises_not_found(plugin):
    load_ads(plugin, build_ads(a="Tent"))
    for ad_id in ("b", "", "\x02", "é" * 400):
        with pytest.raises(NotFoundError, match="has no ad with the id"):
            plugin.delete("ad", ad_id)


def test_changes_apply_after_journal_index_is_deleted(plugin, engine):
    load_ads(plugin, build_ads(a="First"))
    load_ads(plugin, build_ads(b="Other", c="Other", a="Second"), update=True)
    engine.request("DELETE", f"/{plugin.store.get_name('journal-ads')}")
    load_ads(plugin, build_ads(a="Third"), update=True)
    assert get_titles(plugin)["a"] == "Third"


def test_second_rebuild_is_refused_while_first_runs(plugin):
    def start_second_rebuild():
        with pytest.raises(RefusedError, match=r"being rebuilt by process \d+"):
            load_ads(plugin, build_ads(b="Second"))

    load_ads(create_interrupted_plugin(plugin, "Indexing ads", start_second_rebuild), build_ads(a="First"))
    assert get_titles(plugin) == {"a": "First"}


@pytest.mark.parametrize("update", [False, True])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,Stove,abc", r"ads.csv, line 3: .*abc"),
        ("a,Again,1", r"ads.csv, line 3: the id 'a' is already used at .*ads.csv, line 2"),
        ("b,Banned,1", r"ads.csv, line 3: the engine rejected it: .*not on this site"),
    ],
)
def test_invalid_row_aborts_load_or_is_written_to_rejects_file(
    plugin, rejecting_pipeline, tmp_path, update, row, message
):
    load_ads(plugin, build_ads(a="Old"))
    file = tmp_path / "ads.csv"
    file.write_text(f"id,title,bid\na,New,1\n{row}\nc,Lamp,2\n")
    with pytest.raises(InputError, match=message):
        load_ads(plugin, file, update=update)
    assert (get_titles(plugin), get_roles(plugin)) == ({"a": "Old"}, ["live"])

    result = load_ads(plugin, file, update=update, skip_bad=True, rejects=tmp_path)
    assert (get_titles(plugin), result.loaded, result.rejected) == ({"a": "New", "c": "Lamp"}, 2, 1)
    reject = json.loads((tmp_path / result.rejects_file).read_text())
    assert (reject["line"], reject["row"]["title"]) == (3, row.split(",")[1])


def test_empty_input_or_sharp_shrink_requires_force(plugin):
    rows = [{"id": str(number), "title": "Tent"} for number in range(200)]
    with pytest.raises(RefusedError, match="no usable ads"):
        load_ads(plugin, [])
    load_ads(plugin, rows)
    with pytest.raises(RefusedError, match="from 200 to 99"):
        load_ads(plugin, rows[:99])
    assert len(get_titles(plugin)) == 200
    load_ads(plugin, [], force=True)
    assert (get_titles(plugin), plugin.match(query="tent").reason) == ({}, "no_candidates")


@pytest.mark.parametrize("kind", ["ads", "pages"])
def test_export_round_trips_through_index(plugin, kind):
    extra = {"Colour": "red", "a.b": {"": [1, None]}, "vector": "theirs", "shipping_rules": "x"}
    plugin.index(kind, [row | extra for row in read_sample_rows(kind)], vectors=False)
    first = list(plugin.export(kind))
    assert len(first) == len(read_sample_rows(kind))
    assert first[0].items() >= extra.items()
    plugin.index(kind, first, vectors=False)
    assert list(plugin.export(kind)) == first


def test_ads_load_from_existing_index(plugin, engine, prefix):
    lines = (
        f'{{"index": {{"_id": "{number}"}}}}\n{{"product": {{"name": "Tent {number}"}}}}\n' for number in range(1200)
    )
    engine.request("POST", f"/{prefix}-shop/_bulk", ndjson="".join(lines).encode(), params={"refresh": "true"})
    load_ads(plugin, FromIndex(f"{prefix}-shop"), renames={"title": "product.name"})
    assert get_titles(plugin) == {str(number): f"Tent {number}" for number in range(1200)}


@pytest.mark.parametrize("as_alias", [False, True])
def test_foreign_index_or_alias_with_same_name_is_refused_and_unchanged(plugin, engine, prefix, as_alias):
    foreign_index = f"{prefix}-ads-2020" if as_alias else f"{prefix}-ads"
    engine.request("PUT", f"/{foreign_index}", {"aliases": {f"{prefix}-ads": {}} if as_alias else {}})
    with pytest.raises(RefusedError, match="esplugin didn't make"):
        load_ads(plugin, build_ads(a="Tent"))
    assert list(engine.request("GET", f"/{prefix}*")) == [foreign_index]


def test_rebuild_preserves_similarly_named_index_and_longer_prefix(plugin, engine, engine_url, prefix):
    engine.request("PUT", f"/{prefix}-ads-archive")
    other_plugin = Plugin(engine_url, prefix=f"{prefix}-ads")
    load_ads(other_plugin, build_ads(other="Stove"))
    for _ in range(3):
        load_ads(plugin, build_ads(a="Tent"))
    assert engine.request("GET", f"/{prefix}-ads-archive")
    assert get_titles(other_plugin) == {"other": "Stove"}


def test_rollback_returns_the_live_index_after_learned_fields_replace_it_with_a_copy(plugin, monkeypatch):
    monkeypatch.setattr(backfill, "_MAX_DELETED_RATIO", -1)  # Whether a merge suffices otherwise depends on timing.
    first = load_ads(plugin, build_ads(a="Bicycle helmet", b="Bicycle saddle")).generation
    load_ads(plugin, build_ads(c="Bicycle chain"))
    two_day_scenario.run_steps(plugin, "pages", "categories")
    name = plugin.rollback("ads")
    assert [item.index for item in plugin.status() if (item.kind, item.role) == ("ads", "live")] == [name] != [first]
