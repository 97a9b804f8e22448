import io
import zipfile
from datetime import UTC, datetime

import pytest

from indexer.domain.errors import InputError
from indexer.domain.records import Ad, Asset

HEADER = "Type,Status,Id,Parent Id,Campaign,Ad Group,Keyword,Match Type,Title Part 1,Target Setting,Bid Adjustment\n"
BASE_CSV = (
    HEADER + "Campaign,Active,-1,,Bikes,,,,,,\nAd Group,Active,-2,-1,,Folding,,,,,\nExpanded Text Ad,,,-2,,,,,Bikes,,\n"
)


def test_bulk_file_is_joined_by_ids(read_files, sample_directory):
    result = read_files(sample_directory / "microsoft.csv")
    assert result.ads == [
        Ad(
            id="51",
            title="Folding Bikes | Spoke Cycles | Fits Any Train",
            body="Folds in ten seconds. Light, too.",
            headlines=(Asset("Folding Bikes"), Asset("Spoke Cycles", 2), Asset("Fits Any Train")),
            descriptions=(Asset("Folds in ten seconds.", 1), Asset("Light, too.")),
            url="https://bikes.example/folding",
            advertiser="Spoke Cycles",
            loaded_from="campaign:spoke cycles/bikes",
            family="Bikes > Folding",
            bid=0.3,
            keywords=('"folding bike" ** 0.55', "[vélo pliant]"),
            negatives=('"motor bike"', '"repair"', "[stolen]"),
            start=datetime(2020, 2, 3, tzinfo=UTC),
            end=datetime(2099, 11, 13, tzinfo=UTC),
            targeting={"location": ("190",)},
            extra={"campaign": "Bikes", "ad_group": "Folding"},
        )
    ]
    assert (result.rejects, result.summaries[0].format) == ([], "Microsoft Advertising bulk, CSV")


def test_zipped_bulk_file_is_read(read_files, save_file, sample_directory):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(sample_directory / "microsoft.csv", "bulk.csv")
        archive.writestr("__MACOSX/._bulk.csv", "\0")
    assert (
        read_files(save_file("bulk.zip", content.getvalue())).ads == read_files(sample_directory / "microsoft.csv").ads
    )


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        ("Campaign,BudgetPaused,-1,,Bikes,,,,,,", "paused"),
        ("Ad Group,Expired,-2,-1,,Folding,,,,,", "paused"),
        ("Campaign DayTime Criterion,Active,,-1,,,,,,,0", "paused"),
        ("Campaign DayTime Criterion,Deleted,,-1,,,,,,,0", "active"),
        ("Ad Group DeviceOS Criterion,Active,,-2,,,,,,,-100", "paused"),
        ("Ad Group Remarketing List Association,Active,,-2,,,,,,,10", "active"),
        ("Ad Group Remarketing List Association,Active,,-2,,,,,,,\nAd Group,,-2,-1,,Folding,,,,Audience,", "paused"),
        ("Campaign Negative Site,Active,,-1,,,,,,,", "paused"),
        ("Campaign Negative Keyword List Association,Active,-9,-1,,,,,,,", "paused"),
        ("Campaign Moon Phase Criterion,Active,,-1,,,,,,,", "paused"),
        ("Campaign Callout Ad Extension,Deleted,,-1,,,,,,,", "active"),
        ("Keyword Best Position Bid,,,-2,,,bike,,,,", "active"),
    ],
)
def test_row_type_and_status_determine_ad_status(read_files, rows, status):
    result = read_files(f"{BASE_CSV}{rows}\n")
    assert ([(ad.status, ad.keywords) for ad in result.ads], result.rejects) == ([(status, ())], [])


@pytest.mark.parametrize(
    ("row", "expected_reason"),
    [
        ("Keyword,Active,,-2,,,bike,Predictive,,,", "'Predictive' is unknown"),
        ("Keyword,Active,,-2,,,bike,,,,", "no match type"),
        ("Keywrod,Active,,-2,,,bike,Exact,,,", "type 'Keywrod' is unknown"),
        ("Campaign,Active,-1,,Bikes,,,,,,DailyBudgetStandard", "shifted"),
        ("Ad Group Negative Keyword,Active,,1.23457E+11,,,bike,Exact,,,", "a spreadsheet has rounded it"),
        ("Campaign Negative Keyword,Active,,-5,,,bike,Exact,,,", "isn't in these files"),
    ],
)
def test_invalid_row_is_rejected_with_line_number(read_files, row, expected_reason):
    [(line, reason)] = read_files(f"{BASE_CSV}{row}\n").rejects
    assert line == 5
    assert expected_reason in reason


def test_temporary_id_is_scoped_to_its_file_unless_unique(read_files):
    other_csv = BASE_CSV.replace("Folding", "Racing") + "Keyword,Active,,-2,,,racer,Exact,,,\n"
    assert [ad.keywords for ad in read_files(BASE_CSV, other_csv).ads] == [(), ("[racer]",)]
    negative_csv = HEADER + "Ad Group Negative Keyword,Active,,-2,,,used,Exact,,,\n"
    assert read_files(negative_csv, BASE_CSV).ads[0].negatives == ("[used]",)
    assert "is ambiguous" in read_files(BASE_CSV, other_csv, negative_csv).rejects[0][1]


@pytest.mark.parametrize(
    ("deleted", "keywords"), [("5,-2,,,bike,Exact", ()), ("5,-2,,,,", ()), ("4,-2,,,bike,Exact", ("[bike]",))]
)
def test_keyword_deletion_matches_by_id(read_files, deleted, keywords):
    [ad] = read_files(f"{BASE_CSV}Keyword,Active,5,-2,,,bike,Exact,,,\nKeyword,Deleted,{deleted},,,\n").ads
    assert ad.keywords == keywords


def test_ad_deletion_by_id_pauses_ad(read_files):
    result = read_files(f"{BASE_CSV}Expanded Text Ad,Active,9,-2,,,,,Fold,,\nExpanded Text Ad,Deleted,9,-2,,,,,,,\n")
    assert {ad.title: ad.status for ad in result.ads} == {"Bikes": "active", "Fold": "paused"}


def test_second_account_in_one_file_raises_input_error(read_files):
    with pytest.raises(InputError, match="line 6: a bulk file must have one account, got '1' and '2'"):
        read_files(f"{BASE_CSV}Account,,1,,,,,,,,\nAccount,,2,,,,,,,,\n")
