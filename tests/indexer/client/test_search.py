import json
from contextlib import closing

import pytest

from indexer.client.connection import ConnectionConfig
from indexer.client.engine import create_client
from indexer.client.search import scroll_documents
from indexer.domain.errors import EngineError
from tests.support.server import Response, serve_http

COMPLETE_RESPONSE = {"timed_out": False, "_shards": {"failed": 0}, "hits": {"hits": [{"_id": "a"}]}}


def test_scroll_raises_when_page_is_skipped():
    def handle_request(request):
        hits = [{"_id": "a"}] if request.target.startswith("/shop") else []
        return Response(
            body=json.dumps(
                COMPLETE_RESPONSE | {"_scroll_id": "s", "hits": {"total": {"value": 3}, "hits": hits}}
            ).encode()
        )

    with (
        serve_http(handle_request) as url,
        closing(create_client(ConnectionConfig(url))) as engine,
        pytest.raises(EngineError, match="2 documents"),
    ):
        list(scroll_documents(engine, "shop"))
