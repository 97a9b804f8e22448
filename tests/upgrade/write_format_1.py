"""Writes `format-1.json.xz`: a prefix as release 0.2.0 stores it, and what that release returns for it.

Run it with commit 8181ef6 installed, and ESPLUGIN_URL naming an engine that has no indices under the prefix below:

    python -P tests/upgrade/write_format_1.py

The data is the model-written sample and the rows in this file. The tests must pass on the dump as it is committed.
"""

import json
import lzma
import os
import tempfile
import threading
from pathlib import Path
from unittest import mock

import msgspec
import urllib3

import esplugin
from esplugin.service.app import Server
from esplugin.service.settings import Settings
from indexer.spelling import lexicon

PREFIX = "format-one"
SAMPLE = Path(esplugin.__file__).parent / "sample"
EXTRA_ADS = [
    {"id": "teapot-glass", "title": "Teapot, glass", "advertiser": "Éclair Thé", "bid": 0.5},
    {"id": "teapot-iron", "title": "Teapot, iron", "advertiser": "ÉCLAIR THÉ", "bid": 0.4},
    {"id": "teapot-clay", "title": "Teapot, clay", "advertiser": "Ørsted", "bid": 9},
    {"id": "teapot-steel", "title": "Teapot, steel", "advertiser": "Kettles", "bid": 0.3, "extra": {"sku": [1, 2]}},
    {"id": "kayak", "title": "Kayak", "keywords": ["[sea kayak] ** 2", '"folding kayak"'], "negatives": ['"for hire"']},
    {"id": "canoe", "title": "Canoe", "targeting": {"city": ["Lyon"]}, "end": "2099-01-01"},
]
FEED = "id\ttitle\tlink\timage_link\tavailability\n" + "".join(
    f"{number}\t{title}\thttps://hide.example/{number}\thttps://hide.example/{number}.jpg\tin stock\n"
    for number, title in enumerate(["Leather wallet", "Leather belt", "Leather satchel"], 1001)
)
CAMPAIGN = """Campaign,Ad Group,Campaign Status,Max CPC,Headline 1,Headline 2,Description 1,Final URL,Ad type
Spring,,Enabled,,,,,,
Spring,Easels,,2.00,,,,,
Spring,Easels,,,Studio easel,Half price,Sale this week,https://easels.example,Responsive search ad
"""
REQUESTS = [
    {"query": "cofee grinder"},
    {"query": "teapot"},
    {"query": "sea kayak"},
    {"query": "folding kayak for hire"},
    {"query": "canoe", "context": {"city": "Lyon"}},
    {"query": "pump", "user": "u7"},
    {"query": "rain jacket", "ranker": "bm25"},
    {"page": "espresso-at-home"},
    {"page": "wanted-a-quiet-commute"},
    {"page": "coach-crash-on-the-pass"},
]


def send_request(method, url, body=None):
    response = urllib3.request(method, url, json=body, timeout=60)
    assert response.status == 200, response.data
    return response.json()


def write_inventory(plugin, directory):
    (directory / "feed.tsv").write_text(FEED)
    (directory / "campaign.csv").write_text(CAMPAIGN)
    plugin.index("ads", SAMPLE / "ads.jsonl", [{"id": "only-before", "title": "Harpsichord"}])
    plugin.index("pages", [{"id": "only-before", "text": "Tuning a harpsichord"}])
    plugin.index("ads", SAMPLE / "ads.jsonl", EXTRA_ADS)
    plugin.index("pages", SAMPLE / "pages.jsonl")
    plugin.index("ads", directory / "feed.tsv", update=True, default_bid=0.2)
    plugin.index("ads", directory / "campaign.csv", update=True, advertiser="Easels")
    # With the whole English lexicon, the model would add 11 MB to the dump.
    common_words = lexicon.english().sort("zipf", descending=True, nulls_last=True).head(2_000)
    with mock.patch.object(lexicon, "english", return_value=common_words):
        plugin.learn("spelling", SAMPLE / "query-counts.tsv")
    plugin.learn("categories", SAMPLE / "events.tsv")
    plugin.learn("segments", SAMPLE / "events.tsv")
    plugin.pause("bike-floor-pump")
    plugin.bid("teapot-steel", 0.35)
    plugin.bid("kayak", 3, keyword="[sea kayak]")
    plugin.bid("1001", 0.25)
    plugin.delete("ad", "folding-dog-ramp")
    plugin.block("ØRSTED")
    plugin.layout(shards=2)


def write_events(plugin):
    """Return a decision whose first ad has been clicked, and whose second has not."""
    ready = threading.Event()
    server = Server(plugin, Settings(port=0, deadline=60), lambda url: ready.set())
    thread = threading.Thread(target=server.run)
    thread.start()
    ready.wait()
    for user, clicked_index in (("u3", 1), ("u5 ", 1), ("u7", 0)):
        decision = send_request("POST", f"{server.url}/match", {"query": "teapot", "user": user})
        events = [{"action": "impression", "ad": ad["id"]} for ad in decision["ads"]]
        events.append({"action": "click", "ad": decision["ads"][clicked_index]["id"]})
        events = [event | {"decision": decision["decision"]} for event in events]
        send_request("POST", f"{server.url}/events", {"events": events})
    server.should_exit = True
    thread.join()
    plugin.delete("user", "u3")
    return decision


def dump_prefix(url):
    send_request("POST", f"{url}/{PREFIX}-*/_refresh")
    indices = send_request("GET", f"{url}/{PREFIX}-*")
    for name, index in indices.items():
        settings = index["settings"]["index"]
        for key in ("uuid", "version", "provided_name", "creation_date", "replication", "routing"):
            settings.pop(key, None)
        hits = send_request("POST", f"{url}/{name}/_search", {"size": 10_000, "seq_no_primary_term": True})
        index["documents"] = sorted([hit["_seq_no"], hit["_id"], hit["_source"]] for hit in hits["hits"]["hits"])
    state = send_request("GET", f"{url}/_cluster/state/metadata?filter_path=metadata.stored_scripts.{PREFIX}-*")
    return {"indices": indices, "scripts": state["metadata"]["stored_scripts"]}


def main():
    with esplugin.Plugin(prefix=PREFIX) as plugin, tempfile.TemporaryDirectory() as directory:
        write_inventory(plugin, Path(directory))
        expected = {
            "decision": write_events(plugin),
            "exports": {kind: [*plugin.export(kind)] for kind in ("ads", "pages", "users", "queries")},
            "matches": [(request, plugin.match(**request)) for request in REQUESTS],
            "report": plugin.report(),
            "segments": plugin.segments(),
            "suggestions": [*plugin.spell_all(["cofee grinder", "tnet", "rain jacket"])],
            "files": {"feed.tsv": FEED, "campaign.csv": CAMPAIGN, "extra-ads": EXTRA_ADS},
        }
    dump = dump_prefix(os.environ["ESPLUGIN_URL"]) | {"prefix": PREFIX, "expected": msgspec.to_builtins(expected)}
    Path(__file__).with_name("format-1.json.xz").write_bytes(lzma.compress(json.dumps(dump).encode(), preset=9))


if __name__ == "__main__":
    main()
