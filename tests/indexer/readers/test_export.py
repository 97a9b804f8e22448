import csv
import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.domain.records import Ad, Override, Page, Query
from indexer.readers import Entry, Row, SourceLocation, convert_to_row, read_entries
from indexer.readers.export import write_csv

TEXT = st.text(max_size=8) | st.text("aé\u0301İ \0\ud83d\"[];|-1.,=@'\n", max_size=8)
SCALAR = st.one_of(TEXT, st.none(), st.booleans(), st.integers(), st.floats(), st.decimals(-9, 9), st.dates())
VALUE = st.recursive(SCALAR, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=4)
WORDS = st.lists(st.sampled_from(["tea", "[green tea]", '"pot"', "a;b", "a, b", '8" pot']), max_size=3)
OPTIONAL = {
    Ad: {
        "body": TEXT,
        "price": SCALAR,
        "bid": st.floats(1e-6, 1e9),
        "keywords": WORDS,
        "negatives": WORDS,
        "active": st.booleans(),
        "headlines": st.lists(TEXT | st.fixed_dictionaries({"text": TEXT, "pin": st.integers(1, 4)}), max_size=4),
        "excluded.location": TEXT,
        "start": st.dates(),
        "end": st.datetimes(timezones=st.none() | st.just(UTC)),
        "attributes": st.dictionaries(TEXT, SCALAR | st.lists(SCALAR, max_size=2), max_size=2),
    },
    Page: {
        "url": TEXT.map("https://a.example/".__add__),
        "html": TEXT.map("<title>{0}</title><a href='{0}'>{0}</a>".format),
        "links": st.lists(TEXT, max_size=2),
        "sensitive": st.booleans(),
    },
    Query: {},
}


def parse_row(record_type, fields):
    [item] = read_entries(record_type, [Row(SourceLocation("row"), fields)])
    return item


def round_trip_csv(path, records):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(map(convert_to_row, records), file, type(records[0]))
    return [entry.record for entry in read_entries(type(records[0]), path)]


def test_csv_export_escapes_formulas(tmp_path):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "＝1", "'=1", "''-1", "'tis"]
    ads = [Ad(id=text, title=text, advertiser=text, keywords=("+tea",), extra={text: text}) for text in texts]
    assert round_trip_csv(tmp_path / "ads.csv", ads) == ads
    with (tmp_path / "ads.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@＝"))]


@pytest.mark.parametrize("record_type", OPTIONAL)
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(data=st.data())
def test_entries_are_encodable_and_records_round_trip(record_type, tmp_path_factory, data):
    names = TEXT | st.sampled_from(["description", "extra", "ID", "End Date", "bid (usd)", "attributes.x"])
    fields = data.draw(st.dictionaries(names, VALUE, max_size=2)) | {"id": 1, "title": "Tea", "text": "Green"}
    item = parse_row(record_type, fields | data.draw(st.fixed_dictionaries({}, optional=OPTIONAL[record_type])))
    encoded = msgspec.json.encode(item)
    if isinstance(item, Entry):
        assert msgspec.json.decode(encoded, type=Entry[record_type]) == item
        assert parse_row(record_type, json.loads(json.dumps(convert_to_row(item.record), allow_nan=False))) == item
        if record_type is not Query:
            assert round_trip_csv(tmp_path_factory.getbasetemp() / "export.csv", [item.record]) == [item.record]


def test_extra_fields_move_to_top_level_unless_reserved():
    ad = Ad(id="1", title="Tea", end=datetime(2024, 2, 1, tzinfo=UTC), extra={"note": "new", "status": "in stock"})
    row = {"id": "1", "title": "Tea", "end": "2024-02-01T00:00:00Z", "note": "new", "extra": {"status": "in stock"}}
    assert convert_to_row(ad) == row | {"bid": 1}
    assert parse_row(Ad, row).record == parse_row(Ad, msgspec.to_builtins(ad)).record == ad


def test_learned_fields_are_ignored_on_reload():
    ad = Ad(id="1", title="Tea", extra={"segments": "mine", "learned": "by heart"})
    learned = {"learned": True, "segments": ["tea"], "misspellings": ["tae"], "corrected": [], "category_confidence": 1}
    row = convert_to_row(ad) | learned | {"category": "Drinks"}
    assert parse_row(Ad, row | {"category_source": "clicks"}).record == ad
    assert parse_row(Ad, row | {"category_source": "given"}).record == msgspec.structs.replace(ad, category="Drinks")
    assert parse_row(Ad, {"id": "1", "title": "Tea"} | ad.extra).record == ad


def test_overrides_and_extra_column_of_same_name_both_survive_export():
    override = Override(field="bid", value=0.1, file_value=0.5)
    expected = Ad(id="1", title="Tea", bid=0.1, overrides=(override,), extra={"overrides": "SKU-7"})
    [entry] = read_entries(Ad, [Row(SourceLocation("row"), convert_to_row(expected))])
    assert entry.record == expected
