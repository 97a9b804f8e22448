import json
from itertools import permutations

import pytest

from indexer.domain.records import Ad
from indexer.readers import convert_to_row, normalize_name
from indexer.readers.export import write_csv

FEED_HEADER = "id,title,link,image_link,availability\n"
CAMPAIGN_HEADER = "Campaign,Ad Group,Campaign Status,Keyword,Criterion Type,Headline 1,Final URL\n"
AD_ROW = "Tea,Green,,,,Green tea,https://www.tea.example/green\n"


def test_feed_has_one_advertiser_in_any_row_order(read_files, save_file):
    links = ["https://WWW.Hide.example/1", "http://hide.example:8080/2", "https://outlet.example/3", ""]
    for order in permutations(links):
        rows = "".join(f"{index},Wallet,{link},,in stock\n" for index, link in enumerate(order))
        ads = read_files(save_file("leather.csv", FEED_HEADER + rows)).ads
        assert [(ad.advertiser, ad.loaded_from) for ad in ads] == [("hide.example", "feed:leather.csv")] * 4


def test_feed_without_links_is_named_after_its_file(read_files, save_file):
    [ad] = read_files(save_file("leather.csv", FEED_HEADER + "1,Wallet,,,in stock\n")).ads
    assert ad.advertiser == "leather.csv"


def test_only_product_feeds_are_covered(read_files, save_file):
    export = "id,title,loaded_from\n1,Tea,feed:tea.xml\n"
    assert read_files(save_file("empty.csv", FEED_HEADER), export).covered_feeds == {"feed:empty.csv"}


def test_each_campaign_file_has_one_advertiser(read_files):
    first = CAMPAIGN_HEADER + AD_ROW + "Pots,Iron,,,,Teapots,https://z.example/\n"
    ads = read_files(first, CAMPAIGN_HEADER + "Bikes,Road,,,,Bikes,https://bikes.example\n").ads
    assert {ad.loaded_from: ad.advertiser for ad in ads} == {
        "campaign:/tea": "tea.example",
        "campaign:/pots": "tea.example",
        "campaign:/bikes": "bikes.example",
    }


def test_campaign_source_includes_named_advertiser(read_files, sample_directory):
    assert read_files(sample_directory / "microsoft.csv").covered_campaigns == {"campaign:spoke cycles/bikes"}
    assert read_files(CAMPAIGN_HEADER + AD_ROW, advertiser="THÉ/Co").ads[0].loaded_from == "campaign:the%2Fco/tea"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CAMPAIGN_HEADER + "Tea,,Enabled,,,,\n" + AD_ROW, {"campaign:/tea"}),
        (CAMPAIGN_HEADER + "Tea,,Enabled,,,,\n", {"campaign:/tea"}),
        ("Campaign,Campaign Status\nTea,Paused\nPots,Enabled\n", {"campaign:/tea"}),
        (CAMPAIGN_HEADER + "Tea,Green,,sencha,Exact,,\n", set()),
        (CAMPAIGN_HEADER + AD_ROW, set()),
    ],
)
def test_covered_campaigns_are_those_described_completely(read_files, content, expected):
    assert read_files(content).covered_campaigns == expected


def test_file_without_campaign_row_covers_only_its_ad_groups(read_files):
    result = read_files(CAMPAIGN_HEADER + AD_ROW + "Tea,Black,,assam,Exact,,\n")
    [ad] = result.ads
    assert result.covered_ad_groups == {(ad.loaded_from, normalize_name(ad.family))}


def test_provenance_survives_export(read_files, save_file, tmp_path):
    ad = Ad(id="tea:007", title="Tea", advertiser="Tea", loaded_from="feed:tea.xml", original_id="007")
    with (tmp_path / "ads.csv").open("w", newline="") as file:
        write_csv([convert_to_row(ad)], file, Ad)
    assert (
        read_files(tmp_path / "ads.csv").ads
        == read_files(save_file("ads.jsonl", json.dumps(convert_to_row(ad)))).ads
        == [ad]
    )


def test_shop_columns_with_provenance_names_are_extras(parse_ad):
    columns = {"loaded_from": "warehouse", "original_id": "A7"}
    assert parse_ad(columns) == Ad(id="1", title="Tea", extra=columns)
