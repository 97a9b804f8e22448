from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from indexer.domain.records import Ad


@pytest.mark.parametrize(
    ("value", "amount"),
    [
        (2, 2),
        (Decimal("0.35"), 0.35),
        ("1.250", 1.25),
        ("1e-2", 0.01),
        ("$.50", 0.5),
        ("0,125 €", 0.125),
        ("USD 1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u00a0234,5 kr", 1234.5),
        ("₹1,00,000", 100_000),
        ("１２", 12),
    ],
)
def test_bid_is_parsed_in_localized_formats(parse_ad, value, amount):
    assert parse_ad({"bid": value}).bid == amount


@pytest.mark.parametrize(("separator", "amounts"), [("point", [1234, 1.234]), ("comma", [1.234, 1234])])
def test_decimal_option_resolves_ambiguous_bid(parse_ad, separator, amounts):
    assert [parse_ad({"bid": text}, decimal=separator).bid for text in ("1,234", "1.234")] == amounts
    assert parse_ad({"bid": 1.234}, decimal=separator).bid == 1.234


@pytest.mark.parametrize(
    "value",
    [
        *("2024-01-31", "2024/1/31", "20240131", "31.01.2024", "1/31/2024", "31-Jan-24", "2024年1月31日"),
        *("Wednesday, January 31st, 2024", date(2024, 1, 31)),
    ],
)
def test_date_spans_midnight_to_midnight(parse_ad, value):
    ad = parse_ad({"start": value, "end": value})
    assert (ad.start, ad.end) == (datetime(2024, 1, 31, tzinfo=UTC), datetime(2024, 2, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    "value",
    [
        *("2024-01-31T17:00:00.000Z", "2024-01-31 12:00-0500", "2024-01-31 18:00", "1/31/2024 6:00 PM"),
        *("Wed, 31 Jan 2024 17:00:00 GMT", 1706720400, 1706720400000),
        datetime(2024, 1, 31, 20, tzinfo=timezone(timedelta(hours=3))),
    ],
)
def test_timestamp_is_converted_to_utc(parse_ad, value):
    assert parse_ad({"end": value}, timezone="Europe/Paris").end.isoformat() == "2024-01-31T17:00:00+00:00"


def test_end_date_is_local_midnight_across_dst_change(parse_ad):
    ad = parse_ad({"start": "2024-03-31", "end": "2024-03-31"}, timezone="Europe/Paris")
    assert (ad.end - ad.start, ad.end.hour) == (timedelta(hours=23), 22)


def test_date_order_option_resolves_ambiguous_date(parse_ad):
    assert [parse_ad({"start": "01/02/24"}, date_order=order).start.month for order in ("dmy", "mdy")] == [2, 1]
    assert "with --date-order dmy" in parse_ad({"start": "01/31/2024"}, date_order="dmy")


def test_maximum_date_is_accepted(parse_ad):
    assert parse_ad({"end": "9999-12-31"}).end.year == 9999


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"status": " Enabled "}, "active"),
        ({"status": True}, "active"),
        ({"status": "REMOVED"}, "paused"),
        ({"is_active": False}, "paused"),
        ({"active": 0}, "paused"),
        ({"paused": "no"}, "active"),
        ({"status": "active", "deleted": True}, "paused"),
    ],
)
def test_status_is_parsed_from_words_and_flags(parse_ad, fields, status):
    assert parse_ad(fields).status == status


@pytest.mark.parametrize(
    "value",
    [
        '[red shoes]; "boots" | 55" tv\n1,000 nails;',
        '[red  shoes];“boots”;55" tv;1,000 nails;[red shoes]',
        r'["[red shoes]", "\"boots\"", "55\" tv", "1,000 nails"]',
        ["[red shoes]", '"boots"', '55" tv', "1,000 nails", None],
    ],
)
def test_keywords_are_parsed_from_cells_and_lists(parse_ad, value):
    assert parse_ad({"keywords": value}).keywords == ("[red shoes]", '"boots"', '55" tv', "1,000 nails")


def test_negatives_may_have_minus_prefix(parse_ad):
    assert parse_ad({"negative keywords": "-free; -[used]; -20 bag"}).negatives == ("free", "[used]", "-20 bag")


def test_attributes_merge_object_and_columns(parse_ad):
    ad = parse_ad({"attributes": '{"Size": [8, 8.5], "sale": true, "fit": null}', "Attributes.Colour": "red|blue"})
    assert ad.attributes == {"size": ("8", "8.5"), "sale": ("true",), "colour": ("red", "blue")}


def test_text_is_nfc_normalized_except_in_ids(parse_ad):
    ad = parse_ad({"id": "e\u0301", "advertiser": "e\u0301"})
    assert (ad.id, ad.advertiser) == ("e\u0301", "é")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"id": " "}, "id is missing"),
        ({"id": 1.5}, "neither text nor an integer"),
        ({"id": "é" * 257}, "id is longer than 512 bytes"),
        ({"title": ["Tea"]}, "title should be one piece of text"),
        ({"body": "x" * 1_000_001}, "body is longer"),
        ({"url": "é" * 4001}, "url is longer than 8,000 bytes"),
        *(({"bid": bid}, "isn't between") for bid in (0, "-1", 1e10, float("nan"))),
        *(({"bid": bid}, "isn't a number") for bid in (True, "50¢", "5%", "5 CPM", "1,2,3", "1_0", "$-1")),
        ({"bid": "1,234"}, "--decimal"),
        ({"bid": "1.200 €"}, "--decimal"),
        ({"status": "pending"}, "status 'pending' is unknown"),
        ({"end": "01/02/2024"}, "--date-order"),
        ({"end": "24/01/31"}, "--date-order"),
        ({"end": 45322}, "spreadsheet"),
        ({"end": "2023-02-29"}, "isn't a real date"),
        *(({"end": end}, "isn't a date") for end in ("soon", "March 2024", "2024-01-31 10:00 CST")),
        ({"start": "2024-02-01", "end": "2024-01-31"}, "isn't after start"),
        ({"keywords": "tea; -free"}, "looks like a negative"),
        ({"negatives": "free, used"}, "holds a comma"),
        *(({"keywords": keyword}, "not one of") for keyword in ("[tea", '"tea', "[a] [b]", '" "')),
        ({"keywords": "tea ** much"}, "whose bid 'much' isn't a number"),
        ({"keywords": "tea ** 1; tea ** 2"}, "twice, with different bids"),
        ({"keywords": [{"text": "tea", "match": "negative"}]}, "write it as"),
        ({"keywords": [{"text": "tea", "negative": True}]}, "write it as"),
        ({"keywords": [{"text": "[tea]", "match": "broad"}]}, "marks disagree"),
        ({"keywords": "?!"}, "not one of"),
        ({"negatives": "free ** 1"}, "only a keyword can have"),
        ({"negatives": "a-b " * 9}, "more than 16 words"),
        ({"stock": "plenty"}, "write in stock"),
        ({"targeting": {"a=b": "c"}}, "holds ="),
        ({"keywords": "a;" * 20_001}, "more than 20,000"),
        ({"attributes": "size=S"}, "should be an object"),
        ({"attributes.size": {"eu": 40}}, "one piece of text"),
    ],
)
def test_invalid_field_is_rejected_with_reason(parse_ad, fields, reason):
    assert reason in parse_ad(fields)


@pytest.mark.parametrize(
    "value",
    [
        '[red shoes] ** 1.50; "boots"**$2; clogs',
        ["[red shoes] ** 1,5", {"text": "boots", "match": "Phrase", "bid": 2}, {"text": "clogs"}],
    ],
)
def test_keywords_may_have_bids(parse_ad, value):
    assert parse_ad({"keywords": value}).keywords == ("[red shoes] ** 1.5", '"boots" ** 2.0', "clogs")


@pytest.mark.parametrize(
    ("value", "in_stock"),
    [
        ("in stock", True),
        ("out_of_stock", False),
        ("https://schema.org/SoldOut", False),
        (0, False),
        ("12", True),
        (-1, False),
    ],
)
def test_stock_is_parsed_from_words_and_counts(parse_ad, value, in_stock):
    assert parse_ad({"Availability": value}).in_stock is in_stock


def test_targeting_is_read_from_prefixed_columns(parse_ad):
    assert parse_ad({"targeting.City": "Paris; Lyon"}).targeting == {"city": ("Paris", "Lyon")}


@pytest.mark.parametrize(
    "fields",
    [
        {"excluded": "no"},
        {"Excluded (Y/N)": "N"},
        {"match type": "contextual"},
        {"headlines": "Tea is back"},
        {"descriptions": 3},
        {"descriptions": {"en": "Tea", "fr": "Thé"}},
        {"descriptions": "A line.\n" * 200 + "The end."},
    ],
)
def test_unrelated_column_with_field_name_is_kept_as_extra(parse_ad, fields):
    assert parse_ad({"body": "Green"} | fields) == Ad(id="1", title="Tea", body="Green", extra=fields)


def test_mapped_column_is_never_kept_as_extra(parse_ad):
    assert "should be an object" in parse_ad({"barred": "Alaska"}, {"excluded": "barred"})
