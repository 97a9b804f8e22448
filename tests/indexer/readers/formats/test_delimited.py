import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.domain.errors import InputError
from indexer.domain.records import Ad, Page, Query
from indexer.readers import read_entries

EXPECTED_ADS = [Ad(id="007", title='Tea, 8" pot', bid=1.5), Ad(id="2", title="Mate")]


@pytest.mark.parametrize(
    "content",
    [
        'id,title,bid\n007,"Tea, 8"" pot",1.5\n2,Mate,1\n',
        'sep=;\nid;title;bid\n007;Tea, 8" pot;1,50\n;;\n2;Mate;1',
        'id\ttitle\tbid\n007\tTea, 8" pot\t1.5\n2\tMate\t1\n',
        'id\ttitle\tbid\n007\t"Tea, 8"" pot"\t1.5\n2\tMate\t1\n',
        '"id"\t"title"\t"bid"\n"007"\t"Tea, 8"" pot"\t"1.5"\n"2"\t"Mate"\t"1"\n',
        'id|title|bid|\n007|Tea, 8" pot|1.5|\n2|Mate|1|\n',
        'Spring ads\nId,42\n\nAd ID, TITLE , Max. CPC\n007, "Tea, 8"" pot", $1.50\n  \n2, Mate, 1\n',
        'id,title,bid\n007,"Tea, 8"" pot",1.5\n\ufeffid,title,bid\n2,Mate,1\n',
    ],
)
def test_every_dialect_yields_same_ads(load_records, content):
    assert load_records("ads.csv", content) == EXPECTED_ADS


def test_misaligned_row_is_rejected_at_its_physical_line(save_file):
    path = save_file("ads.csv", 'id,title,body\n1,"Two\nlines",\n2,Tea, green,\n3,Tea\n4,"Big" pot,\n5,Mate,\n')
    first, long, short, quoted, last = read_entries(Ad, path)
    assert (first.record.title, str(last.location)) == ("Two\nlines", f"{path}, line 7")
    assert [(reject.location.line, reject.row) for reject in (long, short, quoted)] == [
        (4, "2,Tea, green,"),
        (5, "3,Tea"),
        (6, '4,"Big" pot,'),
    ]
    assert "has 3 columns, but this row has 4" in long.reason


@pytest.mark.parametrize(
    "content",
    [
        'id,title\n1,"Tea\n2,Mate\n',
        'id,title\n1,"Tea\n2,"Mate"\n',
        'id,title,body\n1,"Tea,x\n2,TV,55"\n',
        'id\ttitle\n1\t"Tea\n2\tTV 55"\n',
    ],
)
def test_unclosed_quote_raises_instead_of_consuming_rows(load_records, content):
    with pytest.raises(InputError, match="line 2: a quote isn't closed"):
        load_records("ads.csv", content)


@pytest.mark.parametrize(
    ("cell", "keywords"),
    [
        ('"red shoes"', ('"red shoes"',)),
        ('"""red shoes"""', ('"red shoes"',)),
        ('"red shoes"; [boots]', ('"red shoes"', "[boots]")),
        ('"red shoes\n""boots"""', ("red shoes", '"boots"')),
    ],
)
def test_tsv_keeps_phrase_quotes(load_records, cell, keywords):
    [ad] = load_records("ads.tsv", f"id\ttitle\tkeywords\n1\tShoes\t{cell}\n")
    assert ad.keywords == keywords


@pytest.mark.parametrize(
    ("content", "renames", "message"),
    [
        ("Report\nid,name\n1,Tea\n", {}, "line 2: no column for title among 'id', 'name'.*--map title="),
        ("1,Tea\n2,Mate\n", {}, "line 1: no column for id"),
        ("id,title,title\n1,Tea,Mate\n", {}, "two columns are called 'title'"),
        ("id,title\n1,Tea\n", {"end": "last day"}, "--map end=last day names no column"),
        ("id,title,Bid (cents)\n1,Tea,50\n", {}, r"'Bid \(cents\)' may hold bid"),
    ],
)
def test_invalid_header_raises_input_error(load_records, content, renames, message):
    with pytest.raises(InputError, match=message):
        load_records("ads.csv", content, renames=renames)


def test_unnamed_column_is_kept_as_extra(load_records):
    assert load_records("ads.csv", ",id,title\n0,1,Tea\n")[0].extra == {"column 1": "0"}


def test_single_column_may_contain_commas(load_records):
    assert load_records("pages.csv", "url\nhttps://a.example/1,2\n", Page)[0].id == "https://a.example/1,2"


def test_semicolon_separator_makes_decimal_point_ambiguous(load_records):
    assert load_records("ads.csv", "id,title,bid\n1,Tea,1.250\n")[0].bid == 1.25
    [(_, message)] = load_records("ads.csv", "id;title;bid\n1;Tea;1.250\n")
    assert "may be 1.25 or 1250; pass --decimal" in message


def test_multi_megabyte_cell_is_read(load_records):
    text = "A line, of text.\n" * 300_000 + "The end."
    assert load_records("pages.csv", f'id,text\n1,"{text}"\n', Page)[0].text == text


@settings(derandomize=True, database=None, deadline=None)
@given(
    texts=st.lists(st.text('ab ,;|\t\n"\\', min_size=1).filter(str.strip), max_size=5),
    separator=st.sampled_from(",;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_csv_writer_output_round_trips(tmp_path_factory, texts, separator, quoting):
    content = io.StringIO()
    csv.writer(content, delimiter=separator, quoting=quoting).writerows([("id", "text"), *enumerate(texts)])
    path = tmp_path_factory.getbasetemp() / "queries.csv"
    path.write_bytes(content.getvalue().encode())
    assert [entry.record.text for entry in read_entries(Query, path)] == [text.strip() for text in texts]
