import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime

import pytest

from indexer.domain.errors import InputError
from indexer.domain.event_frames import EVENT_SCHEMA
from indexer.domain.records import build_item_name
from indexer.readers import Dialect
from indexer.readers.fields import dates
from indexer.readers.logs import cells, join_queries, read_log

NOON = datetime(2024, 1, 31, 12, tzinfo=UTC)


@pytest.fixture
def read_events(save_file):
    """Return a function that reads `files` and returns the `fields` of each event."""

    def read_events(files, fields="action query item", renames=None, **dialect):
        paths = [save_file(name, content) for name, content in files.items()]
        frames = list(
            join_queries(frame for path in paths for frame in read_log(path, renames or {}, Dialect(**dialect)))
        )
        assert all(frame.schema == EVENT_SCHEMA for frame in frames)
        return [row if len(row) > 1 else row[0] for frame in frames for row in frame.select(fields.split()).rows()]

    return read_events


@pytest.fixture
def tiny_batches(monkeypatch):
    monkeypatch.setattr(cells, "BATCH_LINES", 50)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "user,action,time,query,item\n7,click,2024-01-31T12:00:00Z,red shoes,a1\n"),
        (
            "a.csv",
            "Export\r\n\r\nUser ID;Event;Timestamp;Search term;SKU\r\n7;Clicked;31.01.2024 12:00;red shoes;a1",
        ),
        ("a.csv", '"user","action","time","query","item"\n"7","click","1706702400","red shoes","a1"\n,,,,\n'),
        ("a.csv", 'user, action, time, query, item\n7, click, 1706702400000, "red shoes", a1\n'),
        ("a.tsv", "user\taction\ttime\tq\titem\n7\tclick\t2024-01-31 12:00:00\tred shoes\ta1\n".encode("utf-16")),
        ("a.json", '[\n {"user": 7, "action": "click", "ts": 1706702400,\n  "query": "red shoes", "item": "a1"}\n]'),
        ("a.gz", gzip.compress(b'\n{"user":7,"action":"click","ts":1706702400,"query":"red shoes","item":"a1"}\n')),
    ],
)
def test_every_format_yields_same_event(read_events, name, content):
    assert read_events({name: content}, " ".join(EVENT_SCHEMA)) == [("7", "click", NOON, "red shoes", "a1", 1, None)]


@pytest.mark.parametrize("row", ["{}\t1", "1\t{}", "{},1"])
def test_stray_quotes_are_literal_text(read_events, row):
    queries = ['"red shoes', '55" tv', 'tv 55"', '"a" b', '"', "plain", '"last']
    header = row.replace("1", "count").format("query")
    assert read_events({"a": "\n".join([header, *map(row.format, queries)])}, "query") == queries


def test_tsv_phrase_keeps_quotes_unless_they_are_csv_quoting(read_events):
    assert read_events({"a.tsv": 'query\tcount\n"red shoes"\t1\n"55"" tv"\t1\n'}, "query") == ['"red shoes"', '55" tv']


@pytest.mark.parametrize("seed", range(5))
def test_csv_writer_output_round_trips(read_events, tiny_batches, seed):
    rng = random.Random(seed)
    words = ["tea", "é", '"', ",", "two\nlines", "a b", ";", '""']
    rows = [(f"x{''.join(rng.choices(words, k=3))}x", rng.randint(1, 9)) for _ in range(400)]
    text = io.StringIO()
    csv.writer(text, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])).writerows([("query", "count"), *rows])
    assert read_events({"a.csv": text.getvalue()}, "query count") == rows


def test_plain_list_is_read_as_queries(read_events):
    assert read_events({"a.txt": "tea, green\nsearch\n\nnull\n"}, "query") == ["tea, green", "search", "null"]
    assert read_events({"a.csv": 'Search term\n"tea, green"\nmug\n'}, "query") == ["tea, green", "mug"]
    assert read_events({"a": "     12 tea\n      3 2 mugs\n"}, "query count") == [("tea", 12), ("2 mugs", 3)]
    assert read_events({"a.txt": "tea\nsearch, rescue\nmug\n"}, "query") == ["tea", "search, rescue", "mug"]
    assert read_events({"a.txt": ""}) == []


def test_counts_are_parsed_in_spreadsheet_formats(read_events):
    content = 'query,searches\na,"1,234"\nb,12.0\nc,0\nd,\nquery,searches\ne,1.000\nf,1e+05\nTotal,102247\n'
    assert read_events({"a.csv": content}, "query count") == [
        ("a", 1234),
        ("b", 12),
        ("d", 1),
        ("e", 1000),
        ("f", 100_000),
    ]


def test_search_log_infers_actions(read_events):
    content = "AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n1\ttea\t\t\t\n1\tmug\t\t2\thttp://m\n2\t\t\t\thttp://n\n"
    expected = [
        ("query", "tea", None),
        ("query", "mug", None),
        ("click", "mug", "http://m"),
        ("click", None, "http://n"),
    ]
    assert read_events({"a.txt": content}) == expected


def test_impression_log_infers_clicks_from_flag(read_events):
    events = read_events({"a.csv": "user,item,clicked\n1,a,0\n1,b,1\n"}, "action item")
    assert events == [("impression", "a"), ("impression", "b"), ("click", "b")]


def test_fields_can_be_mapped(read_events):
    row = '{"who": {"id": 5}, "said": "tea", "query": "{}"}'
    assert read_events({"a.jsonl": row}, "user query", {"user": "who.id", "query": "said"}) == [("5", "tea")]
    with pytest.raises(InputError, match="--map user=nobody names a field that no row has"):
        read_events({"a.jsonl": row}, renames={"user": "nobody"})


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_vectorized_times_equal_scalar_parser(read_events, zone):
    rng = random.Random(0)
    formats = ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f-03:30", "%d/%m/%Y %H:%M", "%Y-%m-%d"]
    formats += ["%b %d, %Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT", "%d.%m.%y %H:%M:%S +0100"]
    dialect = {"timezone": zone, "date_order": "dmy"}
    for first_format in formats:
        moments = [datetime.fromtimestamp(rng.uniform(1e9, 2e9), UTC) for _ in range(60)]
        texts = [NOON.strftime(first_format), *(moment.strftime(rng.choice(formats)) for moment in moments)]
        texts += ["2024-03-10 02:30:00", "2024-11-03 01:30:00", "1706702400.25"]
        actual = read_events(
            {"a.tsv": "query\ttime\n" + "".join(f"tea\t{time}\n" for time in texts)}, "time", **dialect
        )
        assert actual == [dates.parse_start(Dialect(**dialect), time) for time in texts]


@pytest.mark.parametrize(
    ("invalid_row", "message"),
    [
        ("u,clik,,tea,1", "action 'clik' is unknown"),
        ("u,,,tea,1", "action is missing"),
        ("u,query,01/02/2024 10:00,tea,1", "time '01/02/2024 10:00' could be more than one day"),
        ("u,query,2024-02-30T10:00:00Z,tea,1", "time .* isn't a real date"),
        ("u,query,,tea,-1", "count '-1' isn't an integer"),
        ("u,query,,tea,green,1", "the header has 5 columns, but this row has 6"),
    ],
)
def test_invalid_row_is_reported_with_line(read_events, tiny_batches, invalid_row, message):
    valid_rows = 'u,query,,"two\nlines",1\n\n' * 40
    with pytest.raises(InputError, match=f"a.csv, line 122: {message}"):
        read_events({"a.csv": f"user,action,time,query,count\n{valid_rows}{invalid_row}\n{valid_rows}"})


@pytest.mark.parametrize(
    ("invalid_row", "message"),
    [("{", "the line isn't valid JSON"), ('{"query": [1]}', "query should be one piece"), ('{"a": 1}', "no field for")],
)
def test_invalid_object_is_reported_with_line(read_events, tiny_batches, invalid_row, message):
    with pytest.raises(InputError, match=f"a.jsonl, line 101: {message}"):
        read_events({"a.jsonl": '{"query": "tea"}\n\n' * 50 + invalid_row})


@pytest.mark.parametrize("content", ["tea\t5\nmug\t3\n", "who,what\n1,tea\n", "item\na1\n"])
def test_table_without_query_column_is_not_read_as_list(read_events, content):
    with pytest.raises(InputError, match=r"header|column"):
        read_events({"a.csv": content})


def test_ubi_events_join_queries_in_any_order(read_events):
    def build_event(action, **fields):
        attributes = {"object": {"object_id": 7}, "position": {"ordinal": 1}}
        return {"action_name": action, "client_id": "c", "event_attributes": attributes} | fields

    events = [
        build_event("click", query_id="q1"),
        build_event("impression", query_id="lost"),
        build_event("add_to_cart", query_id="q1"),
    ]
    queries = [{"index": {}}, {"query_id": "q1", "client_id": "c", "user_query": "tea", "query": '{"match_all": {}}'}]
    files = {"events.jsonl": "\n".join(map(json.dumps, events)), "queries.jsonl": "\n".join(map(json.dumps, queries))}
    expected = [("c", "query", "tea", None), ("c", "click", "tea", "7"), ("c", "impression", None, "7")]
    assert read_events(files, "user action query item") == expected
    assert read_events(dict(reversed(files.items())), "user action query item") == expected


def test_report_row_with_zero_clicks_yields_no_click(read_events):
    content = "Query,Page,Clicks,Impressions\ntea,a,0,40\nmug,b,10,50\n"
    assert read_events({"a.csv": content}) == [("query", "tea", None), ("query", "mug", None), ("click", "mug", "b")]
    assert read_events({"a.csv": content}, "count", {"count": "Clicks"}) == [10, 10]
    assert read_events({"a.jsonl": '{"query": "tea", "clicks": [{"rank": 1}]}'}, "query") == ["tea"]


def test_ad_and_page_with_same_id_are_distinct_items(read_events):
    content = "action,query,ad id,page id\nclick,,7,3\npage view,,,7\nvisit,,,http://a.example\nquery,tea,,7\n"
    assert read_events({"a.csv": content}, "item") == [
        build_item_name("ads", "7"),
        build_item_name("pages", "7"),
        "http://a.example",
        None,
    ]
    assert read_events({"a.csv": content}, "item", {"item": "page id"}) == ["3", "7", "http://a.example", None]


def test_page_of_query_is_not_a_click(read_events):
    assert read_events({"a.csv": "query,ad id,page id\ntea,,3\n"}) == [("query", "tea", None)]


def test_float_ids_are_restored_and_rounded_ids_rejected(read_events):
    content = "user,item\n7.0,12.0\nNaN,1.5\n#N/A,v2.0\n"
    assert read_events({"a.csv": content}, "user item") == [("7", "12"), (None, "1.5"), (None, "v2.0")]
    lines = '{"user": 7.0, "item": "1.0"}\n\n{"user": "1.2E+11", "item": 12}'
    assert read_events({"a.jsonl": lines}, "user item") == [("7", "1.0"), ("1.2E+11", "12")]
    with pytest.raises(InputError, match=r"line 5: user '1.23457E\+11' has been rounded"):
        read_events({"a.csv": content + "1.23457E+11,a\n"})


def test_log_at_column_limit_is_read(read_events):
    header, gap = ",".join(map(str, range(4_999))), "," * 4_999
    assert read_events({"a.csv": f'{header},query\n{gap}tea\n\n{gap}"tea, green"\n'}, "query") == ["tea", "tea, green"]
