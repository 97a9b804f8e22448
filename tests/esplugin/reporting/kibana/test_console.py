"""The requests of docs/console.md, as they are printed there."""

import json
import re
from pathlib import Path

import pytest

from indexer.client.search import get_hits

PAGE = (Path(__file__).parents[4] / "docs" / "console.md").read_text(encoding="utf-8")
REQUESTS = re.findall(r"^```console\n(\w+) (\S+)\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL)


def test_every_code_block_is_extracted():
    assert 2 * len(REQUESTS) == PAGE.count("```") > 0


@pytest.mark.parametrize(("method", "target", "body"), REQUESTS, ids=[target for _, target, _ in REQUESTS])
def test_each_request_returns_results(publisher, method, target, body):
    target, body = (text.replace("esplugin-demo", publisher.store.prefix) for text in (target, body))
    response = publisher.store.engine.request(method, target, json.loads(body) if body else None)
    if "aggregations" in response:
        assert not get_hits(response)
        assert all(aggregation["buckets"] for aggregation in response["aggregations"].values())
    elif "hits" in response:
        assert any(hit["_source"] and hit["_score"] != 0 for hit in get_hits(response))
    else:
        assert next(response[key] for key in ("_source", "template_output", "tokens") if key in response)
