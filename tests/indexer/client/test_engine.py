"""The client on a real engine."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from indexer.client.engine import ServerInfo, build_path
from indexer.domain.errors import EngineError, InputError
from tests.support.engines import temporary_prefix


@pytest.mark.parametrize("id_", ["a/b?c", "..", ".", "a+b c#d", "%2F", "_search", "https://例え.jp/é?x=1&y"])
def test_build_path_round_trips_any_id(engine, module_prefix, id_):
    document = build_path(f"{module_prefix}-ids", "_doc", id_)
    engine.request("PUT", document, {"id": id_})
    response = engine.request("GET", document)
    assert (response["_id"], response["_source"]) == (id_, {"id": id_})


def test_build_path_rejects_empty_id():
    with pytest.raises(InputError):
        build_path("ads", "_doc", "")


def test_request_encodes_bodies_and_parameters(engine, prefix):
    index = f"{prefix}-ads"
    engine.request("PUT", build_path(index, "_doc", "bytes"), b'{"n":1}')
    engine.request("PUT", build_path(index, "_doc", "raw"), msgspec.Raw(b'{"n":2}'))
    engine.request("POST", build_path(index, "_bulk"), ndjson=b'{"index":{}}\n{"n":3}\n', params={"refresh": True})
    response = engine.request("GET", build_path(index, "_search"), params={"q": "n:[2 TO 3]", "sort": "n", "size": 5})
    assert [hit["_source"] for hit in response["hits"]["hits"]] == [{"n": 2}, {"n": 3}]
    assert engine.request("HEAD", build_path(index)) == {}


def test_missing_index_raises_unless_status_is_ignored(engine, prefix):
    assert engine.request("HEAD", f"/{prefix}-none", ignore_statuses=[404]) is None
    with pytest.raises(EngineError, match=rf"no such index \[{prefix}-none\]") as exception_info:
        engine.request("GET", f"/{prefix}-none/_search")
    assert (exception_info.value.status, exception_info.value.kind) == (404, "index_not_found_exception")
    assert engine.url in str(exception_info.value)


def test_error_message_includes_deepest_cause(engine, prefix):
    engine.request("PUT", f"/{prefix}-ads/_doc/1", {"n": 1}, params={"refresh": "true"})
    query = {"script_score": {"query": {"match_all": {}}, "script": {"source": "doc['absent'].value"}}}
    with pytest.raises(EngineError, match=r"script_exception.*No field found for \[absent\]") as exception_info:
        engine.request("POST", f"/{prefix}-ads/_search", {"query": query})
    assert exception_info.value.kind == "script_exception"


def test_concurrent_threads_receive_own_responses(engine):
    def echo_token(word):
        return engine.request("POST", "/_analyze", {"tokenizer": "keyword", "text": word})["tokens"][0]["token"]

    words = [f"word{n}" for n in range(200)]
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(echo_token, words)) == words


def test_engine_under_test_is_supported(engine):
    assert engine.server_info.is_supported


@pytest.mark.parametrize(
    ("name", "supported", "unsupported"),
    [
        ("Elasticsearch", ["8.16.0", "8.19.0", "9.0.1", "9.6.2"], ["7.17.0", "8.2.0", "8.15.5", "10.0.0"]),
        ("OpenSearch", ["2.19.1", "3.5.0-SNAPSHOT"], ["1.3.0", "2.9.0", "4.0.0"]),
    ],
)
def test_supported_versions(name, supported, unsupported):
    assert [version for version in supported + unsupported if ServerInfo(name, version).is_supported] == supported


def test_temporary_prefix_deletes_only_own_indices_and_scripts(engine, prefix):
    script = {"script": {"lang": "painless", "source": "1"}}
    with temporary_prefix(engine) as temporary:
        for owner in (prefix, temporary):
            engine.request("PUT", f"/{owner}-ads", {"aliases": {f"{temporary}-alias": {}}})
            engine.request("PUT", f"/_scripts/{owner}-score", script)
    for target in ("/{}-ads", "/_scripts/{}-score"):
        assert engine.request("GET", target.format(temporary), ignore_statuses=[404]) is None
        assert engine.request("GET", target.format(prefix))


@pytest.mark.parametrize(
    ("module", "heavy_module"),
    [
        ("indexer.client.engine", "elastic_transport"),
        ("indexer.client.engine", "botocore"),
        ("esplugin.local_node", "elastic_transport"),
    ],
)
def test_import_loads_no_heavy_module(module, heavy_module):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert not {heavy_module, "rattler"} & set(loaded.split())
