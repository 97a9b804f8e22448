import re
from datetime import UTC, datetime

import pytest

from indexer.domain.errors import InputError
from indexer.domain.records import Ad
from indexer.readers import Row, SourceLocation, convert_to_row, read_entries


@pytest.mark.parametrize(
    ("column", "value", "field"),
    [
        *((name, "0,05 €", "bid") for name in ("CPC EUR", "bidMicros", "Cost per click", "maxcpc_usd", "Gebot")),
        *((name, "2020-01-01", "end") for name in ("End_Date_UTC", "run until", "ExpiresUTC", "Date de fin", "To")),
        ("Last day", "Jan 5, 2020", "end"),
        ("flight_end", 1577836800, "end"),
        *((name, "2020-01-01", "end") for name in ("expdate", "Fecha final", "Laufzeitende", "remove_after", "終了日")),
        *(("Offer ends", value, "end") for value in ("Dec 31", "31st December")),
        *((name, "paused", "status") for name in ("stauts", "Lifecycle")),
        *((name, "0", "status") for name in ("islive", "On/Off", "active_ind")),
        ("Estado", "Inactivo", "status"),
        *((name, "free", "negatives") for name in ("negkw", "negitive keywords", "Mots clés à exclure")),
        *((name, "gratis", "negatives") for name in ("Auszuschließende Keywords", "除外キーワード")),
        *((name, "31/01/2099", "start") for name in ("Start_UTC", "Launch date", "go_live", "Active from")),
        *((name, "FAUX", "status") for name in ("Ad enabled", "visible", "Active?")),
        *((name, "yes", "status") for name in ("archived", "is_hidden", "On hold")),
        ("deleted_at", "2020-01-01 10:00:00", "status"),
        ("Campaign state", "angehalten", "status"),
        ("moderation_status", "rejected", "status"),
        ("product_online", "2", "status"),
        ("Sold out", "true", "in_stock"),
        ("Warehouse stock", "0", "in_stock"),
        *((name, "free", "negatives") for name in ("Excluded keywords", "negs", "Blocklist", "Words to avoid")),
        *((name, "FR", "targeting") for name in ("Target country", "geo", "Countries")),
        *((name, "Alaska", "excluded") for name in ("Excluded regions", "excluded")),
    ],
)
def test_unread_column_stops_load_until_waived(parse_ad, column, value, field):
    with pytest.raises(InputError, match=f"row: the column {re.escape(repr(column))}.*--map {field}= to ignore it"):
        parse_ad({column: value})
    assert parse_ad({column: value}, {field: ""}) == Ad(id="1", title="Tea", extra={column: value})


def test_suggested_mapping_reads_column(parse_ad):
    assert parse_ad({"End_Date_UTC": "2020-01-01"}, {"end": "End_Date_UTC"}).end == datetime(2020, 1, 2, tzinfo=UTC)
    assert parse_ad({"geo": "FR"}, {"targeting.country": "geo"}).targeting == {"country": ("FR",)}


def test_suggested_waiver_keeps_column_that_is_read(parse_ad):
    row = {"end": "2099-01-01", "Contract end": "2020-01-01"}
    with pytest.raises(InputError, match="--map 'end=end' to ignore it"):
        parse_ad(row)
    assert parse_ad(row, {"end": "end"}).end.year == 2099


def test_nested_field_is_checked(parse_ad):
    row = {"offer": {"max_cpc": 0.05}}
    with pytest.raises(InputError, match=r"--map 'bid=offer\.max_cpc'"):
        parse_ad(row)
    assert parse_ad(row, {"bid": "offer.max_cpc"}).bid == 0.05


def test_unambiguous_columns_are_read(parse_ad):
    row = {"Default max. CPC": "0.05", "State": "paused", "Quantity": "0", "Negative terms": "free", "negative": "used"}
    assert parse_ad(row) == Ad(
        id="1", title="Tea", bid=0.05, status="paused", in_stock=False, negatives=("used", "free")
    )


@pytest.mark.parametrize(
    "row",
    [
        {"state": "Texas", "country": "US", "language": "en", "location": "Aisle 4"},
        {"state": "ON"},
        {"state": "used", "tax_status": "none", "wifi_enabled": "false", "gift_wrap_available": "no"},
        {"created_at": "2020-01-01", "updated_at": "2020-01-02", "published_at": "2020-01-01"},
        {"Date sale price ends": "2020-01-01", "finish": "matte", "serving": "30 g", "negative_reviews": "3"},
        {"quantity": "500 g", "min_quantity": "0", "low_stock_threshold": "0", "Avg. CPC": "0.31"},
        {"target_url": "https://shop.example/", "exclusive": "yes", "meta_keywords": "tea, pot"},
        {"delivery": "Free over threshold", "Delivery info": "Cancel anytime", "target": "_blank"},
        {"Finish code": "45012", "End size": "1/2-14", "quantity_per_box": "0", "stage": "2"},
    ],
)
def test_ordinary_shop_columns_are_extras(parse_ad, row):
    assert parse_ad(row) == Ad(id="1", title="Tea", extra=row)


def test_explicit_availability_overrides_count(parse_ad):
    assert parse_ad({"availability": "backorder", "quantity": "0"}).in_stock
    assert not parse_ad({"Stock": "5", "In stock?": "0"}).in_stock
    assert not parse_ad({"qty": "5", "is_in_stock": "0"}).in_stock


def test_waived_columns_survive_export():
    expected = Ad(id="1", title="Tea", extra={"Contract end": "2020-01-01", "qty": "0", "offer": {"cpc": 2}})
    [entry] = read_entries(Ad, [Row(SourceLocation("row"), convert_to_row(expected))])
    assert entry.record == expected


def test_unknown_campaign_column_stops_load_until_mapped(read_files):
    content = "Campaign,Ad Group,End_Date_UTC,First page bid,Headline 1\nTea,,2020-01-01,,\nTea,Green,,0.9,Green tea\n"
    with pytest.raises(InputError, match="line 2: the column 'End_Date_UTC' may hold end"):
        read_files(content)
    assert read_files(content, renames={"end": "End_Date_UTC"}).ads[0].end == datetime(2020, 1, 2, tzinfo=UTC)
    assert read_files(content, renames={"end": ""}).ads[0].end is None
