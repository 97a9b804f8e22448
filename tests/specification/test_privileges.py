"""The roles of docs/operations.md, enforced by the privileges that Elastic's specification lists for each request."""

import json
from contextlib import contextmanager
from fnmatch import fnmatch

import pytest
import urllib3

from esplugin import Plugin
from indexer.domain.errors import EngineError
from tests.support.manual import read_console_requests
from tests.support.sample import SAMPLE_DIRECTORY, build_ads, get_ad_ids, read_sample_rows
from tests.support.server import Response, serve_http
from tests.support.service import ServiceClient, run_service

IMPLIED_PRIVILEGES = {
    "write": {"index", "delete"},
    "manage": {"create_index", "delete_index", "maintenance", "monitor", "view_index_metadata"},
}
UNLISTED_PRIVILEGES = {"bulk": ["write"], "indices.update_aliases": ["manage"], "clear_scroll": ["read"]}
"""The specification states these only in prose."""
FORBIDDEN_BODY = json.dumps({"error": {"type": "security_exception", "reason": "unauthorized"}}).encode()


@pytest.fixture(scope="module")
def connect_as_role(unchecked_engine_url, module_prefix, specifications):
    requests = read_console_requests("operations.md", module_prefix)
    roles = {target.rpartition("-")[2]: body["indices"][0] for _, target, body in requests if "/role/" in target}
    pool = urllib3.PoolManager(maxsize=16)

    def is_authorized(role, request):
        path = request.target.partition("?")[0]
        endpoint = specifications[-1].find_endpoint(request.method, path)
        required = endpoint.get("privileges") or {"index": UNLISTED_PRIVILEGES[endpoint["name"]]}
        granted = {privilege for name in role["privileges"] for privilege in (name, *IMPLIED_PRIVILEGES.get(name, ()))}
        index = path.split("/")[1]  # A wildcard expands only to the indices that the role may access.
        is_index_permitted = (
            index.startswith("_") or "*" in index or any(fnmatch(index, pattern) for pattern in role["names"])
        )
        quantifier = any if endpoint["name"] in ("indices.get", "indices.create") else all  # Those list alternatives.
        return (
            "cluster" not in required
            and is_index_permitted
            and quantifier(name in granted for name in required["index"])
        )

    @contextmanager
    def connect_as_role(name):
        def handle_request(request):
            if not is_authorized(roles[name], request):
                return Response(403, FORBIDDEN_BODY)
            headers = {"content-type": request.headers["content-type"]}
            response = pool.urlopen(
                request.method, unchecked_engine_url + request.target, headers=headers, body=request.body
            )
            return Response(response.status, response.data)

        with serve_http(handle_request) as url, Plugin(url, prefix=module_prefix) as plugin:
            yield plugin

    with Plugin(unchecked_engine_url, prefix=module_prefix) as administrator:
        administrator.install()
    with connect_as_role("work") as plugin:
        plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl")
        plugin.index("pages", read_sample_rows("pages")[:5])
        plugin.learn("spelling", SAMPLE_DIRECTORY / "query-counts.tsv")
        plugin.learn("segments", SAMPLE_DIRECTORY / "events.tsv")
    return connect_as_role


def test_documented_roles_are_valid_requests(specifications):
    for method, target, body in read_console_requests("operations.md", "esplugin"):
        assert [spec.check(method, target, json.dumps(body).encode()) for spec in specifications] == [[], []]


def test_work_role_permits_everything_but_install(connect_as_role):
    with connect_as_role("work") as plugin:
        plugin.index("ads", build_ads(kite="Stunt kite"), update=True, default_bid=1)
        plugin.pause("kite")
        plugin.block("Nobody", force=True)
        plugin.delete("user", "u7")
        plugin.layout(replicas="auto")
        assert all(check.passed for check in plugin.doctor())
        with run_service(plugin) as url:
            decision = ServiceClient(url).post("/match", query="coffee grinder")
            assert ServiceClient(url).send_event(decision["decision"], "click", decision["ads"][0]["id"]) is None
        with pytest.raises(EngineError, match="cluster privilege `manage`"):
            plugin.install()


def test_match_role_permits_matching_and_no_writes(connect_as_role):
    with connect_as_role("match") as plugin:
        assert "burr-coffee-grinder" in get_ad_ids(plugin.match(query="cofee grinder", user="u3"))
        assert plugin.match(page=read_sample_rows("pages")[0]["id"]).ads
        assert plugin.match(text="Grinding coffee beans for espresso at home.").ads
        assert plugin.explain("burr-coffee-grinder", query="coffee grinder").outcome == "shown"
        with pytest.raises(EngineError, match="403"):
            plugin.pause("burr-coffee-grinder")
        with pytest.raises(EngineError, match="403"):
            plugin.store.engine.request("GET", f"/{plugin.store.get_name('keys')}/_search")
