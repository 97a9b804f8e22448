import gzip
import re
import tracemalloc
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from indexer.domain.errors import InputError
from indexer.domain.records import Ad
from indexer.readers import read_entries
from indexer.readers.formats import files

FEED_START = '<rss xmlns:g="http://base.google.com/ns/1.0"><channel>\n'
FEED_END = "</channel></rss>"


def build_item(elements=""):
    return f"<item><g:id>1</g:id><title>Boot</title>{elements}</item>\n"


@pytest.fixture
def parse_product(load_records):
    return lambda elements: load_records("feed.xml", FEED_START + build_item(elements) + FEED_END)[0]


def test_products_are_parsed_into_ads(read_files, sample_directory):
    boot, larger, sock = read_files(sample_directory / "feed.xml", default_bid="$0.30", advertiser="Shop").ads
    assert boot == Ad(
        id="007",
        title="Trail boot, size 8",
        body='Waxed & welted, 6" high.',
        url="https://shop.example/boot?size=8",
        image="https://shop.example/boot.jpg",
        price="89.00 EUR",
        advertiser="Shop",
        family="boot",
        loaded_from="feed:feed.xml",
        bid=0.3,
        end=datetime(2099, 2, 1, tzinfo=UTC),
        category="Shoes > Boots",
        attributes={
            "brand": ("Fjällbo",),
            "mpn": ("KX-450",),
            "gtin": ("0012345678905",),
            "product_type": ("Shoes > Boots",),
        },
    )
    assert (larger.family, larger.in_stock, sock.in_stock, sock.status) == ("boot", False, True, "paused")


def test_all_feed_formats_and_encodings_yield_same_ads(read_files, save_file, sample_directory, monkeypatch):
    xml = (sample_directory / "feed.xml").read_text(encoding="utf-8")
    variants = [
        sample_directory / "feed.tsv",
        save_file("a.xml.gz", gzip.compress(xml.encode())),
        save_file("b", "\n\n" + xml),
        save_file("c.xml", xml.replace("UTF-8", "UTF-16").encode("utf-16")),
        save_file("d.xml", xml.replace("UTF-8", "windows-1252").encode("cp1252")),
        save_file("e.xml", re.sub(r"\bg(?=[:=])", "ns0", xml)),
    ]
    expected = read_files(sample_directory / "feed.xml").ads
    for variant in variants:
        assert [replace(ad, loaded_from="feed:feed.xml") for ad in read_files(variant).ads] == expected
    monkeypatch.setattr(files, "CHUNK_BYTES", 7)
    assert read_files(sample_directory / "feed.xml").ads == expected


def test_atom_feed_prefers_google_namespace_elements(load_records):
    entry = '<id>tag:x</id><g:id>1</g:id><title>Boot</title><summary>Warm</summary><link href="https://a.example/"/>'
    [ad] = load_records("feed.xml", f'<feed><entry>{entry}<link rel="self" href="https://b.example/"/></entry></feed>')
    assert (ad.id, ad.body, ad.url) == ("1", "Warm", "https://a.example/")


@pytest.mark.parametrize(
    ("elements", "field", "value"),
    [
        ("<g:price>9 USD</g:price><g:shipping><g:price>2 USD</g:price></g:shipping>", "price", "9 USD"),
        ("<g:price>9 USD</g:price><g:sale_price>7 USD</g:sale_price>", "price", "7 USD"),
        ("<sale_price>7 USD</sale_price><sale_price_effective_date>x</sale_price_effective_date>", "price", None),
        ("<description><![CDATA[<p>Warm &amp; <b>dry</b></p> to <5 C]]></description>", "body", "Warm & dry to <5 C"),
        ("<description>Warm <b>and</b> dry</description>", "body", "Warm and dry"),
        ("<link>a.example</link><g:ads_redirect>b.example</g:ads_redirect>", "url", "b.example"),
        ("<g:gtin>11</g:gtin><g:gtin>22, 33</g:gtin>", "attributes", {"gtin": ("11", "22", "33")}),
        ("<g:google_product_category>187</g:google_product_category>", "category", None),
        ("<g:adult>yes</g:adult>", "targeting", {"adult": ("yes",)}),
        ("<g:shopping_ads_excluded_country>CH, AT</g:shopping_ads_excluded_country>",
         "excluded", {"location": ("CH", "AT")}),
        ("<g:excluded_destination>Shopping_ads</g:excluded_destination>", "status", "paused"),
        ("<g:excluded_destination>Free_listings</g:excluded_destination>", "status", "active"),
    ],
)  # fmt: skip
def test_feed_attribute_sets_ad_field(parse_product, elements, field, value):
    assert getattr(parse_product(elements), field) == value


@pytest.mark.parametrize(
    "elements", ["<g:availability>soon</g:availability>", "<g:pause>maybe</g:pause>", "<link>9 USD</link>"]
)
def test_invalid_item_is_rejected_with_line_number(parse_product, elements):
    line, reason = parse_product(elements)
    assert line == 2
    assert re.search(">(.*)<", elements)[1] in reason


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        (
            FEED_START + build_item() + build_item("<g:brand>Salt & Pepper</g:brand>") + FEED_END,
            "line 3: .*a bare & must be written &amp;",
        ),
        (FEED_START + build_item("<link>https://a.example/?a=1&b=2</link>") + FEED_END, "line 2: .*a bare &"),
        (FEED_START + build_item("<g:brand>A&nbsp;B</g:brand>") + FEED_END, "line 2: .*entity"),
        (FEED_START + build_item("<b>") + FEED_END, "line 2: .*mismatched tag"),
        (FEED_START + build_item(), "truncated"),
        (FEED_START + build_item("<a>" * 99), "nested more than"),
        ((FEED_START + build_item("<g:brand>é</g:brand>") + FEED_END).encode("cp1252"), "line 2: .*--encoding"),
        ('<?xml version="1.0" encoding="martian"?><rss/>', "unknown encoding"),
        ("<html><body>Not found</body></html>", "isn't a product feed"),
        (
            '<!DOCTYPE rss [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + FEED_START + build_item("&b;") + FEED_END,
            "never expanded",
        ),
    ],
)
def test_malformed_xml_raises_input_error(load_records, content, expected_error):
    with pytest.raises(InputError, match=expected_error):
        load_records("feed.xml", content)


def test_external_entities_are_not_expanded(load_records, save_file):
    dtd_uri = save_file("other.dtd", '<!ENTITY name "Secret">').as_uri()
    for doctype in (f'SYSTEM "{dtd_uri}"', f'[<!ENTITY name SYSTEM "{dtd_uri}">]'):
        with pytest.raises(InputError, match="never expanded"):
            load_records(
                "feed.xml", f"<!DOCTYPE rss {doctype}>{FEED_START}{build_item('<g:brand>&name;</g:brand>')}{FEED_END}"
            )


def test_peak_memory_is_independent_of_item_count(save_file):
    def measure_peak_bytes(item_count):
        path = save_file(
            "feed.xml", FEED_START + build_item(f"<description>{'tea ' * 250}</description>") * item_count + FEED_END
        )
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_entries(Ad, path)) == item_count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_bytes(6_000) < 1.2 * measure_peak_bytes(1_000)


def test_most_specific_bid_applies_and_unmatched_ad_is_paused(read_files, save_file, sample_directory):
    bids = save_file(
        "bids.csv", "id,item_group_id,brand,product_type,Max CPC\n007,,,,0.9\n,,fjällbo,Shoes,0.5\n,hat,,,2\n"
    )
    result = read_files(sample_directory / "feed.tsv", "id,title\n1,Tea\n", bids=bids)
    assert [ad.bid for ad in result.ads[:2]] == [0.9, 0.5]
    assert result.ads[3].status == "paused"
    assert "set no ad's bid: 1 ('hat')" in result.notes
    native_ads = read_files("id,title,bid\n1,Tea,\n2,Mate,3\n007,Boot,3\n", bids=bids, default_bid=0.2).ads
    assert [(ad.bid, ad.status) for ad in native_ads] == [(0.2, "active"), (3, "active"), (0.9, "active")]


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [("id,bid\n1,free\n", "line 2: bid 'free'"), ("id,bid\n1,1\n1,2\n", "line 3: 1 already"), ("id\n1\n", "for bid")],
)
def test_invalid_bid_table_raises_input_error(read_files, save_file, sample_directory, content, expected_error):
    with pytest.raises(InputError, match=expected_error):
        read_files(sample_directory / "feed.tsv", bids=save_file("bids.csv", content))


def test_negative_list_applies_to_every_ad(read_files, save_file, sample_directory):
    negatives_path = save_file("list.txt", '# Not for us\nfree\n\n"second hand"\nkeywords\n-[boot]\n')
    ads = read_files(
        sample_directory / "feed.xml",
        sample_directory / "microsoft.csv",
        "id,title,negatives\n1,Tea,iced\n",
        negatives=[negatives_path],
        default_bid=1,
    ).ads
    assert all({"free", '"second hand"', "keywords", "[boot]"} <= {*ad.negatives} for ad in ads)
    assert [len(ad.negatives) for ad in ads] == [4, 4, 4, 5, 7]


def test_native_format_is_detected_despite_link_and_brand(load_records):
    [row] = load_records("ads.csv", "id,title,link,brand,bid\n1,The <b> tag,tee-1,Acme,0.5\n")
    [line] = load_records("ads.jsonl", '{"id": "1", "title": "The <b> tag", "tags": ["a", "link", "brand", "b"]}\n')
    assert (row.title, row.url, row.extra, line.title) == ("The <b> tag", "tee-1", {"brand": "Acme"}, "The <b> tag")


def test_summary_lists_unread_columns(read_files):
    assert read_files("id,title,max cpc,supplier,note\n1,Tea,0.5,Acme,\n").summaries[0].unread == ["supplier"]


def test_complete_feed_may_have_bid_column(load_records):
    [ad] = load_records(
        "feed.csv", "id,title,link,image_link,availability,brand,bid\n1,Tee,a.b/c,a.b/d,in stock,Acme,0.5\n"
    )
    assert (ad.attributes, ad.bid) == ({"brand": ("Acme",)}, 0.5)


@pytest.mark.parametrize(
    "content",
    [
        "id,title,link,brand\n1,The <b> tag,tee-1,Acme\n",
        "id,title,url,google_product_category\n1,The <b> tag,tee-1,Shirts\n",
        "id,title,url,tags\n1,The <b> tag,tee-1,a;link;brand;condition\n",
    ],
)
def test_single_feed_column_or_cell_is_not_detected_as_feed(load_records, content):
    [ad] = load_records("ads.csv", content)
    assert (ad.title, ad.url, len(ad.extra)) == ("The <b> tag", "tee-1", 1)
