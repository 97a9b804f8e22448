"""Real process kills, of the command and of the engine."""

import signal
import subprocess
import time

import pytest

from esplugin import Plugin
from indexer.domain.errors import EngineError
from indexer.storage import lease
from tests.support import two_day_scenario
from tests.support.cluster import kill_node
from tests.support.command import EXECUTABLE, build_environment
from tests.support.engines import temporary_node
from tests.support.fault_injection import BeforeRequestHook, intercept_requests
from tests.support.sample import build_ads, get_ad_ids, get_titles


def load_ads(plugin, rows):
    return plugin.index("ads", rows, vectors=False).generation


def get_roles(plugin):
    """Return the role of every ads index, and assert that there is no staging index."""
    assert len(plugin.store.find_indices("ads")) == len(plugin.status())
    return [generation.role for generation in plugin.status()]


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stalled"])
def test_killed_or_stalled_rebuild_changes_nothing_and_does_not_block_next(plugin, tmp_path, monkeypatch, stop_signal):
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.5)
    load_ads(plugin, build_ads(a="Old"))
    file = tmp_path / "many.csv"
    file.write_text("id,title\n" + "".join(f"{number},Ad {number}\n" for number in range(20_000)))
    command = [EXECUTABLE, "index", "ads", file, "--no-vectors"]
    with subprocess.Popen(command, env=build_environment(plugin), stderr=subprocess.PIPE) as process:
        try:
            while process.poll() is None and len(plugin.store.find_indices("ads")) == 1:
                time.sleep(0.02)
            process.send_signal(stop_signal)
            assert get_titles(plugin) == {"a": "Old"}
            load_ads(plugin, build_ads(b="New"))
        finally:
            process.send_signal(signal.SIGCONT)
        assert process.wait() != 0
    assert (get_titles(plugin), get_roles(plugin)) == ({"b": "New"}, ["live", "previous"])


@pytest.fixture(scope="module")
def node():
    with temporary_node(heap="384m") as node:
        yield node
        kill_node(node)


@pytest.mark.usefixtures("zero_backoff")
def test_node_killed_during_rebuild_retains_acknowledged_writes(node):
    def pause_and_kill():
        plugin.pause("a")
        plugin.delete("ad", "b")
        kill_node(node)
        while node.get_status().running:
            time.sleep(0.02)

    with Plugin(node.start()) as plugin:
        load_ads(plugin, build_ads(a="Tent", b="Tent", c="Tent"))
        with pytest.raises(EngineError, match="Can't reach"):
            load_ads(
                intercept_requests(plugin, BeforeRequestHook("_forcemerge", pause_and_kill)),
                build_ads(a="New tent", d="Tent"),
            )
    with Plugin(node.start()) as plugin:
        assert (get_titles(plugin), get_ad_ids(plugin.match(query="tent"))) == ({"a": "Tent", "c": "Tent"}, ["c"])
        assert get_roles(plugin) == ["building", "live"]
        load_ads(plugin, build_ads(d="Tent"))
        assert (get_ad_ids(plugin.match(query="tent")), get_roles(plugin)) == (["d"], ["live", "previous"])


@pytest.mark.usefixtures("zero_backoff")
def test_unassigned_shard_raises_instead_of_returning_partial_results(node):
    """This turns the cluster red, so it runs on a throwaway node."""
    with Plugin(node.start(), prefix="degraded") as plugin:
        plugin.layout(shards=3)
        index_name, engine = load_ads(plugin, two_day_scenario.build_ads(0)), plugin.store.engine
        engine.request("PUT", f"/{index_name}/_block/write")
        copy = {"settings": {"routing.allocation.total_shards_per_node": 2}, "aliases": {"degraded-ads": {}}}
        engine.request("PUT", f"/{index_name}/_clone/{index_name}-copy?wait_for_active_shards=0", copy)
        engine.request("GET", f"/_cluster/health/{index_name}-copy?wait_for_active_shards=2")
        plugin.store.delete_index(index_name)
        for operation in (
            lambda: plugin.match(query="canon"),
            lambda: list(plugin.match_all(queries=[{"id": key, "text": "canon"} for key in "ab"])),
            lambda: list(plugin.export("ads")),
            lambda: two_day_scenario.run_steps(plugin, "spelling"),
            plugin.status,
            plugin.overview,
        ):
            with pytest.raises(EngineError, match=r"2 of 3 answered|no_shard_available"):
                operation()
