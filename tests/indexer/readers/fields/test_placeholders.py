import pytest

from indexer.domain.records import Ad, Page, Query

FEED_HEADER = "id,title,link,image_link,availability,brand,gtin\n"


@pytest.mark.parametrize("marker", ["NULL", "null", "\\N", "N/A", "-", "NaN", "None", "<NA>"])
def test_null_marker_is_no_value(parse_ad, marker):
    columns = ("advertiser", "family", "keywords", "negatives", "url", "end", "bid", "excluded.city")
    assert parse_ad(dict.fromkeys(columns, marker)) == Ad(id="1", title="Tea")
    assert "id is missing" in parse_ad({"id": marker})


def test_words_that_resemble_null_markers_are_data(parse_ad, load_records):
    assert parse_ad({"title": "None", "targeting.country": "NA"}) == Ad(
        id="1", title="None", targeting={"country": ("NA",)}
    )
    assert load_records("feed.csv", FEED_HEADER + "1,Tea,,,in stock,None,NULL\n")[0].attributes == {"brand": ("None",)}
    assert load_records("queries.csv", "id,text\n1,nan\n", Query) == [Query(id="1", text="nan")]


@pytest.mark.parametrize("row", [{"negatives": "#NAME?"}, {"end": "#N/A"}, {"title": "#REF!"}, {"url": "#¡VALOR!"}])
def test_spreadsheet_error_is_rejected(parse_ad, row):
    assert "is a spreadsheet error" in parse_ad(row)


def test_campaign_placeholders_are_not_data(read_files):
    result = read_files(
        "Account,Campaign,Ad Group,Negative keyword,Headline 1\nNULL,Tea,Green,,Tea\nNULL,Tea,Green,#NAME?,\n"
    )
    assert [(ad.advertiser, ad.status) for ad in result.ads] == [("0.csv", "paused")]
    assert "is a spreadsheet error" in result.rejects[0][1]


@pytest.mark.parametrize("value", ["1.23457E+11", "1,23457E+11", "1E+15", "4.0063e12"])
def test_rounded_identifier_is_rejected(parse_ad, load_records, value):
    assert "rounded by a spreadsheet" in parse_ad({"id": value})
    assert "rounded by a spreadsheet" in parse_ad({"family": value})
    assert "rounded by a spreadsheet" in load_records("feed.csv", FEED_HEADER + f'1,Tea,,,in stock,,"{value}"\n')[0][1]
    assert parse_ad({"id": "12E345"}).id == "12E345"


@pytest.mark.parametrize(
    "row",
    [
        *("Total,2 ads,0.11", "Grand Total,,0.11", ",TOTAL,0.11", "Summe,2,", "Total: all,--,1"),
        *("Total spend,2 ads,0.11", "Sum of bids,2,0.11", "Overall,2 ads,0.11", "Yhteensä,2,0.11"),
    ],
)
def test_summary_row_is_skipped(read_files, row):
    result = read_files(f"id,title,bid\n1,Total Gym,0.05\n2,Total,0.06\n{row}\n")
    assert ([ad.title for ad in result.ads], result.rejects) == (["Total Gym", "Total"], [])
    assert "Summary rows, which are skipped: 1" in result.notes


def test_ambiguous_summary_row_is_rejected(parse_ad):
    assert "looks like a summary row" in parse_ad({"id": "Total", "title": "All campaigns"})
    assert parse_ad({"id": "total", "title": "Total Gym"}).id == "total"


@pytest.mark.parametrize(
    "words", [("VRAI", "FAUX"), ("WAHR", "FALSCH"), ("VERDADERO", "FALSO"), ("ИСТИНА", "ЛОЖЬ"), ("DOĞRU", "YANLIŞ")]
)
def test_localized_booleans_are_read(load_records, words):
    pages = load_records("pages.csv", "id;sensitive\n1;{}\n2;{}\n".format(*words), Page)
    assert [page.sensitive for page in pages] == [True, False]


@pytest.mark.parametrize("column", ["Sensitive?", "sensitive_content", "sensitiveFlag"])
def test_sensitive_synonym_is_read(load_records, column):
    assert load_records("pages.csv", f"id,{column}\n1,yes\n", Page)[0].sensitive


def test_unknown_sensitive_value_is_rejected(load_records):
    assert load_records("pages.csv", "id,sensitive\n1,medium\n", Page) == [
        (2, "sensitive 'medium' is neither true nor false")
    ]


@pytest.mark.parametrize(
    ("value", "expected"), [("1,600", True), ("1.600,00", True), ("1 600", True), ("0,00", False), ("-1,200", False)]
)
def test_stock_count_may_have_separators(parse_ad, value, expected):
    assert parse_ad({"stock": value}).in_stock is expected
