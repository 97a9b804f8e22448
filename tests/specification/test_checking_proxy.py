import json
import subprocess
import sys
from contextlib import closing

import pytest

from indexer.client.connection import ConnectionConfig
from indexer.client.engine import create_client
from tests.support.checking_proxy import CheckingProxy


@pytest.fixture
def proxy(unchecked_engine_url, specifications):
    return CheckingProxy(unchecked_engine_url, specifications)


@pytest.fixture
def template(engine, prefix):
    """The id of a template that is valid on Elasticsearch 9 with the `bound` `gte`, and invalid with `from`."""
    source = '{"query": {"range": {"bid": {"{{bound}}": 1}}}}'
    engine.request("PUT", f"/{prefix}-ads")
    engine.request("PUT", f"/_scripts/{prefix}-t", {"script": {"lang": "mustache", "source": source}})
    return f"{prefix}-t"


@pytest.mark.parametrize("endpoint", ["_search", "_msearch"])
def test_proxy_validates_rendered_templates(proxy, template, prefix, endpoint):
    def search(bound):
        call = json.dumps({"id": template, "params": {"bound": bound}}).encode()
        body = {"body": call} if endpoint == "_search" else {"ndjson": b"{}\n" + call + b"\n"}
        engine.request("POST", f"/{prefix}-ads/{endpoint}/template", **body)

    with proxy.listen() as url, closing(create_client(ConnectionConfig(url))) as engine:
        search("gte")
        assert proxy.violations == []
        search("from")
    [violation] = proxy.violations
    assert violation.startswith(f"POST /{prefix}-ads/{endpoint}/template, rendered: body.query.range.bid.from:")
    assert "Elasticsearch 9." in violation


def test_proxy_validates_requests_from_other_processes(proxy):
    program = (
        "import sys; from indexer.client.engine import create_client;"
        "from indexer.client.connection import ConnectionConfig;"
        "create_client(ConnectionConfig(sys.argv[1])).request('GET', '/_cluster/health?cluster_manager_timeout=1s')"
    )
    with proxy.listen() as url:
        subprocess.run([sys.executable, "-c", program, url], check=True)
    assert len(proxy.violations) == 2
    assert all("?cluster_manager_timeout: no such parameter" in violation for violation in proxy.violations)
