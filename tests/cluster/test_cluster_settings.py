"""Cluster settings of hosted services, on a throwaway node."""

import pytest

from esplugin import Plugin
from indexer.domain.errors import EngineError, InputError
from tests.support.cluster import HEAP_SIZE
from tests.support.engines import temporary_node

AWARENESS = "cluster.routing.allocation.awareness"
FORCED_ZONES = {
    "node.attr.zone": "a",
    f"{AWARENESS}.attributes": "zone",
    f"{AWARENESS}.force.zone.values": ["a", "b", "c"],
    f"{AWARENESS}.balance": True,
}


@pytest.fixture(scope="module")
def zoned_url():
    with temporary_node(heap=HEAP_SIZE, settings=FORCED_ZONES) as node:
        yield node.start()


@pytest.fixture
def ads_file(tmp_path):
    (tmp_path / "ads.csv").write_text("id,title,advertiser\ntent,Hiking tent,Acme\nmug,Coffee mug,Beta\n")
    return tmp_path / "ads.csv"


def get_setting_values(plugin, name):
    indices = plugin.store.engine.request("GET", f"/{plugin.prefix}-*/_settings")
    return {index["settings"]["index"][name] for index in indices.values()}


def match_ad_ids(plugin):
    return [ad.id for ad in plugin.match(query="hiking tent").ads]


def test_default_layout_follows_forced_zones(zoned_url, ads_file):
    with Plugin(zoned_url, prefix="auto") as plugin:
        plugin.index("ads", ads_file, vectors=False)
        assert match_ad_ids(plugin) == ["tent"]
        assert get_setting_values(plugin, "auto_expand_replicas") == {"0-2"}
        assert [check for check in plugin.doctor() if not check.passed] == []


def test_explicit_replica_count_is_validated_against_forced_zones(zoned_url, ads_file):
    with Plugin(zoned_url, prefix="explicit") as plugin:
        plugin.layout(replicas=2)
        plugin.index("ads", ads_file, vectors=False)
        assert match_ad_ids(plugin) == ["tent"]
        with pytest.raises(InputError, match=r"forces 3 zones.*got replicas=1.*--replicas 2"):
            plugin.layout(replicas=1)
        assert plugin.layout().replicas == 2
        assert get_setting_values(plugin, "number_of_replicas") == {"2"}
        plugin.layout(replicas="auto")
        assert get_setting_values(plugin, "auto_expand_replicas") == {"0-2"}


def test_doctor_and_match_name_the_expensive_queries_setting(zoned_url, ads_file):
    setting = "search.allow_expensive_queries"
    with Plugin(zoned_url, prefix="restricted") as plugin:
        plugin.index("ads", ads_file, vectors=False)
        plugin.store.engine.request("PUT", "/_cluster/settings", {"persistent": {setting: False}})
        try:
            assert [check.name for check in plugin.doctor() if not check.passed] == [setting]
            with pytest.raises(EngineError, match=f"Set the cluster setting {setting} to true"):
                match_ad_ids(plugin)
        finally:
            plugin.store.engine.request("PUT", "/_cluster/settings", {"persistent": {setting: None}})
