import json
from itertools import permutations

import pytest

from indexer.domain.limits import MIN_BID


@pytest.mark.parametrize("bids", list(permutations(["0.05", "", "NULL"])))
def test_missing_bid_is_rejected_in_any_row_order(read_files, bids):
    result = read_files("id,title,bid\n" + "".join(f"{index},Hose,{bid}\n" for index, bid in enumerate(bids)))
    assert [ad.bid for ad in result.ads] == [0.05]
    assert [line for line, _ in result.rejects] == [index + 2 for index, bid in enumerate(bids) if bid != "0.05"]
    assert all("--default-bid" in reason for _, reason in result.rejects)


def test_missing_bid_is_rejected_across_files_and_formats(read_files, save_file, sample_directory):
    without_bid = save_file("ads.jsonl", json.dumps({"id": "a", "title": "Hose"}))
    campaign = "Campaign,Ad Group,Headline 1\nTea,Green,Green tea\n"
    for files in permutations([without_bid, campaign, sample_directory / "microsoft.csv"]):
        result = read_files(*files)
        assert ([ad.bid for ad in result.ads], len(result.rejects)) == ([0.3], 2)
        assert sorted(ad.bid for ad in read_files(*files, default_bid=0.1).ads) == [0.1, 0.1, 0.3]


@pytest.mark.parametrize(
    ("row", "highest_bid", "expected_bids"),
    [({}, 3, [0.05, 1, 3]), ({}, 1, [0.05, 1, 1]), ({}, 0.9, [0.05, 0.9]), ({"bid": None}, 3, [0.05, 3])],
)
def test_omitted_bid_takes_default_unless_it_outbids_every_ad(read_files, save_file, row, highest_bid, expected_bids):
    for rows in permutations([row, {"bid": 0.05}, {"bid": highest_bid}]):
        lines = (json.dumps({"id": str(index), "title": "Hose"} | fields) for index, fields in enumerate(rows))
        assert sorted(ad.bid for ad in read_files(save_file("ads.jsonl", "\n".join(lines))).ads) == expected_bids


def test_load_without_any_bid_uses_default(read_files):
    assert [(ad.id, ad.bid) for ad in read_files("id,title,bid\nb,Hose,\na,Reel,\n").ads] == [("b", 1), ("a", 1)]


def test_paused_ad_without_bid_gets_minimum(read_files):
    assert [ad.bid for ad in read_files("id,title,bid,status\n1,Hose,,paused\n2,Reel,0.05,\n").ads] == [MIN_BID, 0.05]


def test_ad_without_bid_takes_lowest_keyword_bid(parse_ad):
    assert parse_ad({"keywords": "tea ** 0.2; pot ** 0.05; cup"}).bid == 0.05
