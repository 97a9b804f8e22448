"""Tests the limits of `docs/input.md` from both sides, and files that would exhaust memory or time."""

import gzip
import io
import zipfile

import pytest

from indexer.domain.errors import InputError
from indexer.domain.records import Ad, Page
from indexer.readers import Dialect, parse_html_page, read_entries, read_qrels
from indexer.readers.formats import delimited, files
from indexer.readers.logs import read_log


def build_names(count):
    return [f"n{number}" for number in range(count)]


def build_nested_list(depth):
    return [build_nested_list(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("field", "limit", "build_value"),
    [
        ("id", 512, "x".__mul__),
        ("title", 1_000_000, "x".__mul__),
        ("advertiser", 8_000, "x".__mul__),
        ("bid", 1_000_000_000, int),
        ("keywords", 20_000, build_names),
        ("negatives", 30_000, build_names),
        ("keywords", 16, "a ".__mul__),
        ("attributes.size", 4_500, build_names),
        ("targeting", 500, lambda count: dict.fromkeys(build_names(count), "x")),
        ("note", 32, build_nested_list),
    ],
)
def test_value_at_limit_is_accepted_and_above_is_rejected(parse_ad, field, limit, build_value):
    assert isinstance(parse_ad({field: build_value(limit)}), Ad)
    assert f"{limit:,}" in parse_ad({field: build_value(limit + 1)})


def test_table_at_column_limit_may_have_long_names(load_records):
    def build_table(width):
        names = (f"a rather long name for a column, {name}" for name in build_names(width - 2))
        return "\t".join(["id", "title", *names]) + "\n1\tTea" + "\t" * (width - 2)

    assert load_records("ads.tsv", build_table(5_000)) == [Ad(id="1", title="Tea")]
    with pytest.raises(InputError, match="line 1: a header may have 5,000 columns"):
        load_records("ads.tsv", build_table(5_001))


def test_line_above_length_limit_is_rejected(load_records, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_CHARACTERS", 1_000)
    monkeypatch.setattr(files, "CHUNK_BYTES", 100)
    assert len(load_records("ads.csv", f"id,title\n1,{'x' * 998}\n")) == 1
    with pytest.raises(InputError, match="line 2: the line is longer"):
        load_records("ads.csv", f"id,title\n1,{'x' * 999}\n")


@pytest.mark.parametrize(
    ("start", "unit", "reader", "message"),
    [
        ('id,title\n1,"a\n', '","b\n', lambda path: list(read_entries(Ad, path)), "line 2: a quote isn't closed"),
        ("<rss>", "<a>", lambda path: list(read_entries(Ad, path)), "nested more than"),
        ("", "junk\n", read_qrels, "line 1: expected"),
        ("query,count\n", "x" * 99_999 + "\n", lambda path: list(read_log(path, {}, Dialect())), "line 2: the header"),
    ],
    ids=["row", "xml", "judgments", "log"],
)
def test_decompression_bomb_is_rejected_early(save_file, monkeypatch, start, unit, reader, message):
    """The end of the file is corrupt, so a reader that reached it would report another error."""
    monkeypatch.setattr(delimited, "MAX_LINE_CHARACTERS", 100_000)
    megabyte = gzip.compress((unit * (1_000_000 // len(unit))).encode())
    with pytest.raises(InputError, match=message):
        reader(save_file("bomb.gz", gzip.compress(start.encode()) + megabyte * 20 + b"\x1f\x8b"))


@pytest.mark.parametrize(
    ("method", "message"), [(zipfile.ZIP_DEFLATED, "over 100 times its size"), (zipfile.ZIP_BZIP2, "can't be streamed")]
)
def test_workbook_with_unsafe_compression_is_rejected(load_records, method, message):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", bytes(101_000_000 if method == zipfile.ZIP_DEFLATED else 1))
    with pytest.raises(InputError, match=message):
        load_records("ads.xlsx", content.getvalue())


def test_link_among_unclosed_tags_has_only_its_own_text():
    page = parse_html_page("".join(f"<a href=/{n}>Tea {n}<table><td>" for n in range(300)))
    assert [link.anchor for link in page.links] == [f"Tea {n}" for n in range(300)]


def test_rejects_page_category_past_its_limits(load_records):
    categories = [" > ".join("a" * 10), " > ".join("a" * 11), "é" * 501]
    page, too_deep, too_long = load_records(
        "pages.csv", "id,category\n" + "".join(f"1,{name}\n" for name in categories), Page
    )
    assert page.category == categories[0]
    assert "at most 10 levels and 1,000 bytes" in too_deep[1]
    assert "at most 10 levels and 1,000 bytes" in too_long[1]
