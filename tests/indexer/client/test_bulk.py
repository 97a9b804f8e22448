import json
from contextlib import closing, contextmanager

import pytest

from indexer.client import bulk
from indexer.client.bulk import BulkOperation, write_bulk
from indexer.client.connection import ConnectionConfig
from indexer.client.engine import create_client
from indexer.domain.errors import EngineError
from tests.support.server import Response, serve_http

REJECTED_EXECUTION = {"status": 429, "error": {"type": "es_rejected_execution_exception", "reason": "queue is full"}}


@contextmanager
def mock_engine(get_item_result):
    """Yield a client of a mock server, and a list of the ids in each bulk request that it receives."""
    requests = []

    def handle_request(request):
        requests.append([json.loads(line)["index"]["_id"] for line in request.body.splitlines()[::2]])
        return Response(
            body=json.dumps({"items": [{"index": get_item_result(key, requests)} for key in requests[-1]]}).encode()
        )

    with serve_http(handle_request) as url, closing(create_client(ConnectionConfig(url))) as engine:
        yield engine, requests


def test_write_bulk_retries_only_items_with_status_429():
    with mock_engine(lambda key, sent: REJECTED_EXECUTION if key == "b" and len(sent) < 3 else {"status": 201}) as (
        engine,
        requests,
    ):
        results = write_bulk(engine, "ads", [BulkOperation(key, {}) for key in "abc"])
    assert requests == [["a", "b", "c"], ["b"], ["b"]]
    assert [result.status for result in results] == [201] * 3


def test_write_bulk_raises_when_retries_are_exhausted(monkeypatch):
    monkeypatch.setattr(bulk, "BACKOFF_SECONDS", (0, 0))
    with mock_engine(lambda *_: REJECTED_EXECUTION) as (engine, _), pytest.raises(EngineError, match="queue is full"):
        write_bulk(engine, "ads", [BulkOperation("a", {})])


def test_write_bulk_splits_requests_by_size(monkeypatch):
    monkeypatch.setattr(bulk, "MAX_REQUEST_BYTES", 300)
    with mock_engine(lambda *_: {"status": 201}) as (engine, requests):
        write_bulk(
            engine,
            "ads",
            [BulkOperation(key, {"text": "x" * size}) for key, size in zip("abcd", (900, 100, 100, 100), strict=True)],
        )
    assert requests == [["a"], ["b", "c"], ["d"]]


def test_write_bulk_creates_no_index_when_alias_is_missing(engine, prefix):
    with pytest.raises(EngineError):
        write_bulk(engine, f"{prefix}-gone", [BulkOperation("a", {})], require_alias=True)
    assert engine.request("GET", f"/{prefix}*") == {}
