"""What a caller without the token can read, send, and contribute to the learned models."""

import re

import polars as pl
import pytest

from esplugin import Plugin
from esplugin.service.public import DERIVED_CONTEXT, DERIVED_PAGE_CONTEXT, is_public_context_name
from esplugin.tracking.callers import Caller
from indexer.indexing.logs import LogSource
from indexer.models.categories.clicks import Clicks
from indexer.storage import definitions
from tests.support.service import TOKEN, ServiceClient, run_service

ATTRIBUTES = {"Brand": ["Hide"], "custom_label_0": ["margin 10%"], "supplier": ["Tannery"], "finish": ["matte"]}
ADS = [
    {"id": "wallet", "title": "Leather wallet", "family": "Clearance", "category": "Stock", "attributes": ATTRIBUTES},
    {"id": "lawyer", "title": "Bankruptcy lawyer", "targeting": {"segment": ["s3"]}},
    {"id": "baker", "title": "Local bakery", "targeting": {"région": ["Paris"]}},
]


@pytest.fixture(scope="module")
def shop_plugin(engine_url, module_prefix):
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", ADS, vectors=False)
        yield plugin


@pytest.fixture(scope="module")
def url(shop_plugin):
    with run_service(shop_plugin, token=TOKEN, public_attributes=["Finish"]) as url:
        yield url


def get_ids(client, **request):
    return [ad["id"] for ad in client.post("/match", **request)["ads"]]


def test_ad_has_only_public_fields_and_attributes(trusted_client, public_client):
    [ad] = public_client.post("/match", query="leather wallet")["ads"]
    assert ad.keys() == {"id", "relevance", "title", "attributes"}
    assert {name.lower() for name in ad["attributes"]} == {"brand", "finish"}
    assert len(trusted_client.post("/match", query="leather wallet")["ads"][0]["attributes"]) == len(ATTRIBUTES)


def test_filters_on_private_attributes_need_the_token(trusted_client, public_client):
    assert get_ids(public_client, query="wallet", filters={"brand": "hide", "FINISH": "matte"}) == ["wallet"]
    for filters in ({"custom_label_0": "margin 10%"}, {"CÜSTOM_label_0 ": "margin 10%"}, {"supplier": "Tannery"}):
        assert get_ids(trusted_client, query="wallet", filters=filters) == ["wallet"]
        assert "`filters." in public_client.post("/match", 401, query="wallet", filters=filters)["error"]


@pytest.mark.parametrize(
    "name",
    ["segment", " SEGMENT\n", "ségment", "ｓegment", "ꜱegment", "seg\0ment", "segment=s3", "category＝a", "Network"],
)
def test_derived_context_needs_the_token(public_client, name):
    assert "`context." in public_client.post("/match", 401, query="lawyer", context={name: "s3"})["error"]


def test_language_is_public_only_for_a_query(public_client):
    public_client.post("/match", 401, text="A leather wallet", context={"Language": "fr"})
    assert get_ids(public_client, query="wallet", context={"language": "fr"}) == ["wallet"]


def test_other_context_is_public(trusted_client, public_client):
    assert get_ids(public_client, query="bakery", context={"Région": "paris", "都市": "x", "ユーザー": "x"}) == [
        "baker"
    ]
    assert get_ids(public_client, query="lawyer", context={"": "segment=s3", "a": 'b", "segment=s3'}) == []
    assert get_ids(trusted_client, query="lawyer", context={"segment": "s3"}) == ["lawyer"]


def test_folded_characters_cannot_spoof_derived_name(shop_plugin):
    characters = [chr(code) for code in range(0x80, 0x10000) if not 0xD800 <= code <= 0xDFFF]
    request = {"normalizer": "folded", "text": "\n".join(characters)}
    [token] = shop_plugin.store.engine.request("POST", f"/{shop_plugin.store.get_name('ads')}/_analyze", request)[
        "tokens"
    ]
    foldings = [pair for pair in zip(characters, token["token"].split("\n"), strict=True) if pair[1].isascii()]
    names = [f"{name}{suffix}" for name in DERIVED_PAGE_CONTEXT for suffix in ("", "=")]
    spoofed_names = [name.replace(text, character) for character, text in foldings for name in names if text in name]
    assert len(spoofed_names) > 1_000
    assert [name for name in spoofed_names if is_public_context_name(name, DERIVED_PAGE_CONTEXT)] == []


def test_derived_context_lists_every_name_that_the_template_adds():
    assert (
        set(re.findall(r'"(\w+)=', definitions.load_definition("templates/parts/context.mustache"))) == DERIVED_CONTEXT
    )


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("192.0.2.1", "192.0.2.2", False),
        ("192.0.2.1", "::ffff:192.0.2.1", True),
        ("127.0.0.1", "127.9.9.9", True),
        ("2001:db8:1:1::1", "2001:db8:1:2::2", True),
        ("2001:db8:1::1", "2001:db8:2::1", False),
    ],
)
def test_addresses_of_one_subscriber_are_one_identity(first, second, is_same):
    assert (Caller(False, first).get_identity(None) == Caller(False, second).get_identity(None)) is is_same


def test_repeated_requests_count_as_one_person(shop_plugin):
    def send_matches(url, query, token=None, fields=lambda index: {}):
        for index in range(3):
            headers = {"x-forwarded-for": f"198.51.100.9, 192.0.2.{index}"}
            response = ServiceClient(url, token).send("POST", "/match", headers, json={"query": query} | fields(index))
            assert response.status == 200
            if ads := response.json()["ads"]:
                assert ServiceClient(url, TOKEN).send_event(response.json()["decision"], "click", ads[0]["id"]) is None

    with (
        run_service(shop_plugin, token=TOKEN) as url,
        run_service(shop_plugin, token=TOKEN, trusted_proxies=["127.0.0.0/8"]) as proxied_url,
    ):
        send_matches(url, "anonymous wallet")
        ServiceClient(proxied_url).post("/match", query="anonymous wallet")
        ServiceClient(url).post("/match", 401, query="anonymous wallet", client="another")
        send_matches(proxied_url, "proxied")
        send_matches(proxied_url, "relayed", TOKEN)
        send_matches(url, "sessions", TOKEN, lambda index: {"client": f"session-{index}"})
        send_matches(url, "users", TOKEN, lambda index: {"user": f"u{index}"})
        send_matches(url, "padded", TOKEN, lambda index: {"user": "u" + " " * index, "client": str(index)})
    log = pl.concat(LogSource(shop_plugin.store).iter_frames())
    expected = {"anonymous wallet": 1, "proxied": 3, "relayed": 1, "sessions": 3, "users": 3, "padded": 1}
    assert {query: log.filter(query=query)["person"].n_unique() for query in expected} == expected
    assert not log["person"].str.contains(r"192\.0|session|localhost").any()
    assert len(Clicks.from_frames([log.filter(query="anonymous wallet")])) == 1
