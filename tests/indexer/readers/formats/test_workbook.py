import csv
from datetime import UTC, date, datetime

import openpyxl
import pytest
from msgspec.structs import replace

from indexer.domain.errors import InputError
from indexer.domain.records import Qrel
from indexer.readers import Dialect, read_qrels
from indexer.readers.labels.corrections import Correction, read_corrections
from indexer.readers.labels.taxonomy import read_taxonomy
from indexer.readers.logs import read_log

ADS = [["Campaign", "Ad group", "Headline 1"], ["Tea", "Green", "Green Tea"]]


@pytest.fixture
def save_workbook(tmp_path):
    def save_workbook(modify=lambda book: None, **sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        modify(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save_workbook


@pytest.mark.parametrize(("name", "separator"), [("editor.csv", ","), ("microsoft.csv", ","), ("feed.tsv", "\t")])
def test_worksheet_yields_same_ads_as_text_file(read_files, sample_directory, save_workbook, name, separator):
    rows = csv.reader((sample_directory / name).read_text(encoding="utf-8").splitlines(), delimiter=separator)
    actual, expected = (
        read_files(save_workbook(Data=[["Our ads"], [], *rows])).ads,
        read_files(sample_directory / name).ads,
    )
    assert [replace(ad, loaded_from=None) for ad in actual] == [replace(ad, loaded_from=None) for ad in expected]


@pytest.mark.parametrize("decimal", [None, "point", "comma"])
def test_numbers_and_dates_keep_their_values(read_files, save_workbook, decimal):
    def pad_id(book):
        book["Ads"]["A2"].number_format = "000"

    rows = [["id", "title", "bid", "end", "active"], [7, "Two\nlines", 1.234, date(2099, 2, 1), False], [8, "Tea", "x"]]
    result = read_files(save_workbook(pad_id, Ads=rows), dialect=Dialect(decimal=decimal))
    [ad], [(line, _)] = result.ads, result.rejects
    assert (ad.id, ad.bid, ad.end, ad.status, line) == ("007", 1.234, datetime(2099, 2, 2, tzinfo=UTC), "paused", 3)


def test_sheets_are_joined_and_skipped_ones_are_noted(read_files, save_workbook):
    def hide_sheet(book):
        book["Old"].sheet_state = "hidden"

    keywords = [["Campaign", "Ad group", "Keyword", "Match type"], ["Tea", "Green", "sencha", "Exact"]]
    negatives = [["Campaign", "Keyword", "Match type"], ["Tea", "free", "Broad"]]
    old = [ADS[0], ["Tea", "Green", "Stale Tea"]]
    result = read_files(
        save_workbook(hide_sheet, Readme=[["Ask Ann"]], Words=keywords, Negatives=negatives, Ads=ADS, Old=old)
    )
    assert [(ad.keywords, ad.negatives) for ad in result.ads] == [(("[sencha]",), ("free",))]
    assert "2 ('Old', 'Readme')" in result.notes


def test_merged_status_applies_to_all_its_rows(read_files, save_workbook):
    rows = [["id", "title", "status"], [1, "Tea", "paused"], [2, "Mate"], [3, "Chai"]]
    ads = read_files(save_workbook(lambda book: book["Ads"].merge_cells("C2:C3"), Ads=rows)).ads
    assert [ad.status for ad in ads] == ["paused", "paused", "active"]


def test_merged_range_applies_only_to_its_own_sheet(read_files, save_workbook):
    def merge_and_reorder(book):
        book["B"].merge_cells("C2:C3")
        book.move_sheet("B", -1)

    sheets = {name: [["id", "title", "status"], [f"{name}1", "Tea", "paused"], [f"{name}2", "Mate"]] for name in "AB"}
    ads = read_files(save_workbook(merge_and_reorder, **sheets)).ads
    assert {ad.id: ad.status for ad in ads} == {"A1": "paused", "A2": "active", "B1": "paused", "B2": "paused"}


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Ads": [["id", "title", "status"], [1, "Tea", '=IF(A2, "paused")']]}, "cell C2: the formula has no saved"),
        ({"Ads": ADS, "Exclusions": [["free"]]}, "sheet 'Exclusions'"),
        ({"Sums": [["total"], [3]]}, "no column for id"),
    ],
)
def test_ambiguous_workbook_is_rejected(read_files, save_workbook, sheets, message):
    with pytest.raises(InputError, match=message):
        read_files(save_workbook(**sheets))


def test_corrupt_or_legacy_workbook_is_rejected(read_files, save_file, save_workbook):
    messages = {
        save_workbook(Ads=ADS).read_bytes()[:-200]: "truncated",
        b"\xd0\xcf\x11\xe0\xa1\xb1": "save it as .xlsx",
    }
    for content, message in messages.items():
        with pytest.raises(InputError, match=message):
            read_files(save_file("other.xlsx", content))


def test_logs_and_labels_are_read_from_workbooks(save_workbook):
    [counts] = read_log(save_workbook(Top=[["Our searches"], ["Query", "Searches"], ['55" tv', 1200]]), {}, Dialect())
    assert counts.select("query", "count").rows() == [('55" tv', 1200)]
    assert read_qrels(save_workbook(All=[["query", "ad", "grade"], [1, 7, 2]])) == [
        Qrel(query_id="1", ad_id="7", grade=2)
    ]
    assert read_corrections(save_workbook(Typos=[["query", "correction"], ["tae", "tea"]])) == [
        Correction("tae", ("tea",))
    ]
    assert read_taxonomy(save_workbook(Names=[["Category"], ["Tea"], [], ["Golf, Mini"]])) == ["Golf, Mini", "Tea"]


def test_log_sheet_without_header_is_rejected(save_workbook):
    with pytest.raises(InputError, match="sheet 'Notes', line 1: no column for query or item"):
        list(read_log(save_workbook(Top=[["query"], ["tea"]], Notes=[["Ask Ann"]]), {}, Dialect()))
