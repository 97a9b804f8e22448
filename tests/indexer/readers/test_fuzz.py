"""Each corrupted file yields records or an `InputError` that names it, and no row is silently lost."""

import gzip
import io
import re
import zipfile
from pathlib import Path

import msgspec
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.domain.errors import InputError
from indexer.domain.records import Ad, Page
from indexer.readers import Dialect, read_entries, read_qrels
from indexer.readers.ads.bids import BidTable
from indexer.readers.labels.corrections import read_corrections
from indexer.readers.labels.taxonomy import read_taxonomy
from indexer.readers.logs import join_queries, read_log

SAMPLES = Path(__file__).parent / "samples"
FUZZ = settings(derandomize=True, database=None, deadline=None, max_examples=25)

ADS = (
    "id,title,bid,keywords,end,attributes,headlines,excluded,stock\n"
    '1,"Tea, green",0.35,[tea] ** 1;pot,2024-01-31 18:00,"{""size"": [8]}","[""Tea""]",no,3\n'
    "2,Café,$2,,31 Jan 2024,,,,\n"
)
AD_LINES = (
    '{"id": 1, "title": "Tea", "bid": 0.5, "keywords": [{"text": "tea", "match": "exact"}], "start": 1706720400}\n'
    '{"id": "2", "headlines": [{"text": "Café", "pin": 1}], "targeting": {"city": ["Rome"]}, "note": {"a": [1.5]}}\n'
)
HTML = '<meta charset="utf-8"><base href="http://a.example/x/"><title>Tea</title><main>A <a href="../b">pot</a></main>'
EVENTS = 'time,user,action,query,item,count\n2024-01-31T12:00:00Z,7,click,"tea, green",a1,2\n1706702400,8,query,mug,,\n'
SEARCHES = "date\tuser\tquery\tad id\tclicked\n31 Jan 2024 6:00 PM\t7\ttea\t1\t1\n2024-01-31 12:00:00\t8\tmug\t2\tno\n"
UBI = (
    '{"query_id": "q", "client_id": "c", "user_query": "tea", "timestamp": "2024-01-31T12:00:00+01:00"}\n'
    '{"action_name": "click", "query_id": "q", "event_attributes": {"object": {"object_id": 7}}}\n'
)


def create_record_reader(record_type):
    return lambda path: msgspec.json.encode(list(read_entries(record_type, path)))


def read_event_rows(path):
    return [frame.rows() for frame in join_queries(read_log(path, {}, Dialect()))]


FILES = {
    "ads.csv": (ADS, create_record_reader(Ad)),
    "ads.jsonl": (AD_LINES, create_record_reader(Ad)),
    **{path.name: (path.read_text(encoding="utf-8"), create_record_reader(Ad)) for path in sorted(SAMPLES.iterdir())},
    "page.html": (HTML, create_record_reader(Page)),
    "pages.tsv": (f"url\thtml\tlinks\tsensitive\nhttp://a.example/\t{HTML}\t/a /b\tno\n", create_record_reader(Page)),
    "events.csv": (EVENTS, read_event_rows),
    "searches.tsv": (SEARCHES, read_event_rows),
    "ubi.jsonl": (UBI, read_event_rows),
    "counts.txt": ("     12 tea\n      3 two mugs\n", read_event_rows),
    "qrels.txt": ("q1 0 a1 2\nq2 0 a2 0\n", read_qrels),
    "corrections.csv": ("query,correction\ntae,tea|the\nmug,\n", read_corrections),
    "taxonomy.tsv": ("Name\tTier 1\tTier 2\nGolf\tSports\tGolf\nTravel\tTravel\t\n", read_taxonomy),
    "bids.csv": ("id;brand;bid\n1;;0,35\n;Leaf;2\n", lambda path: BidTable(path, Dialect())),
}

SPECIAL_CHARACTERS = [*"\"',;|\t\n\r\0\\{}[]<>&=-.:/ ", "\ufeff", "\x1a", "\u2028", "²", "٣", "İ", "\r\n", '""']
WORDS = ["", "0", "-1", "1e999", "9" * 30, "NaN", "null", "true", "[]", "{}", "[[1]]", "\\ud83d", "0000-00-00", "9999"]
WORDS += ["0001", "id", "query", "title", "Removed", "Negative", "Campaign", "Keyword", "http://[", "x" * 9_000]
REPLACEMENTS = st.sampled_from(SPECIAL_CHARACTERS + WORDS).map(str.encode) | st.binary(max_size=2)
SPAN_PATTERNS = [rb"(?s).", rb"\w+", rb"[^,;\t\n]*", rb".*\n"]
"""A byte, a word, a cell or a line."""


@st.composite
def corrupt_content(draw, content):
    for _ in range(draw(st.integers(1, 4))):
        if parts := list(re.finditer(draw(st.sampled_from(SPAN_PATTERNS)), content)):
            rng = draw(st.randoms(use_true_random=True))  # Hypothesis would favour the start of the file.
            part, other, replacement = rng.choice(parts), rng.choice(parts)[0], draw(REPLACEMENTS)
            content = (
                content[: part.start()]
                + rng.choice([replacement, replacement + part[0], other])
                + content[part.end() :]
            )
    return content


def build_zip(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


@pytest.fixture(scope="module")
def try_read(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fuzz")

    def try_read(name, content, reader):
        """Return the reader's result, or None if it raises an `InputError` that names the file."""
        (directory / name).write_bytes(content)
        try:
            return reader(directory / name)
        except InputError as error:
            message = str(error)
        assert message.startswith(str(directory / name))
        return None

    return try_read


@pytest.fixture(scope="module")
def workbook_members():
    book = openpyxl.Workbook()
    for row in (["id", "title", "bid", "end"], [1, "Tea", 0.5, 45322], [2, "Mate"]):
        book.active.append(row)
    book.active["D2"].number_format = "yyyy-mm-dd"
    book.active.merge_cells("C2:C3")
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("name", FILES)
def test_valid_file_is_read(try_read, name):
    content, reader = FILES[name]
    assert try_read(name, content.encode(), reader)


@pytest.mark.parametrize("name", FILES)
@FUZZ
@given(data=st.data())
def test_corrupt_file_is_read_or_rejected_by_name(try_read, name, data):
    content, reader = FILES[name]
    try_read(name, data.draw(corrupt_content(content.encode())), reader)


@FUZZ
@given(data=st.data())
def test_corrupt_archive_yields_all_ads_or_is_rejected(try_read, data):
    content = data.draw(st.sampled_from([gzip.compress(ADS.encode(), mtime=0), build_zip({"ads.csv": ADS})]))
    result = try_read(
        "ads", data.draw(corrupt_content(content)), lambda path: [entry.record.id for entry in read_entries(Ad, path)]
    )
    assert result in (None, ["1", "2"], [])


@FUZZ
@given(data=st.data())
def test_corrupt_workbook_is_read_or_rejected_by_name(try_read, workbook_members, data):
    part = data.draw(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"]))
    try_read(
        "ads.xlsx",
        build_zip(workbook_members | {part: data.draw(corrupt_content(workbook_members[part]))}),
        create_record_reader(Ad),
    )


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("source_type", ["ads", "log"])
@FUZZ
@given(data=st.data())
def test_corrupt_row_does_not_lose_other_rows(try_read, source_type, separator, data):
    def read_titles(path):
        return [entry.record.title for entry in read_entries(Ad, path) if hasattr(entry, "record")]

    def read_queries(path):
        return [query for frame in read_log(path, {}, Dialect()) for query in frame["query"]]

    header, reader = ("id,title,note", read_titles) if source_type == "ads" else ("user,query,note", read_queries)
    above, row, below = (text.replace(",", separator).encode() for text in (header, '2,"b c",x', '3,d,55" tv\n4,e,x\n'))
    result = try_read("rows.txt", b"\n".join([above, data.draw(corrupt_content(row)), below]), reader)
    assert result is None or result[-2:] == ["d", "e"]
