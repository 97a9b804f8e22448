import csv
import io
import random
from datetime import UTC, datetime

import pytest

from indexer.domain.errors import InputError
from indexer.domain.records import Ad, Asset
from indexer.readers import Row, SourceLocation, convert_to_row, read_entries
from indexer.readers.fields import keywords

ADS_CSV = "Campaign,Ad group,Headline 1,Final URL\nTea,Green,Green Tea,https://tea.example\n"
KEYWORD_HEADER = "Campaign,Ad Group,Keyword,Criterion Type,Max CPC,Status\n"


def test_editor_export_is_joined_into_ads(read_files, sample_directory):
    result = read_files(sample_directory / "editor.csv")
    green, pots = result.ads
    assert green == Ad(
        id=green.id,
        title="Leaf & Kettle | Green Tea | Picked This Spring",
        body="Fresh, bright and loose. Sent in a day.",
        headlines=(Asset("Leaf & Kettle", 1), *map(Asset, ["Green Tea", "Picked This Spring", "Thé Vert du Japon"])),
        descriptions=(Asset("Fresh, bright and loose."), Asset("Sent in a day.")),
        url="https://tea.example/green",
        advertiser="tea.example",
        loaded_from="campaign:/tea",
        family="Tea > Green",
        bid=0.4,
        keywords=('"thé vert"', "[green tea] ** 1.25"),
        negatives=('"free"', "[ice cream]", "tea jobs"),
        start=datetime(2020, 3, 1, tzinfo=UTC),
        end=datetime(2099, 4, 1, tzinfo=UTC),
        targeting={"location": ("2124", "Canada")},
        excluded={"location": ("Québec", "Québec (Quebec; Canada)"), "network": ("display",)},
        extra={"campaign": "Tea", "ad_group": "Green"},
    )
    assert (pots.title, pots.headlines, pots.status, pots.bid) == ("Iron Teapots | Cast by Hand", (), "paused", 0.75)
    assert (pots.keywords, pots.negatives) == (("teapot",), ('"free"', "tea jobs"))
    assert [(summary.records, summary.keywords, summary.negatives) for summary in result.summaries] == [(2, 4, 3)]
    assert "Ads paused with their ad group: 1" in result.notes
    assert "Budgets" in result.notes
    assert [
        entry.record
        for entry in read_entries(Ad, [Row(SourceLocation("export"), convert_to_row(ad)) for ad in result.ads])
    ] == result.ads


@pytest.mark.parametrize("name", ["editor.csv", "microsoft.csv"])
@pytest.mark.parametrize("seed", range(5))
def test_ads_are_independent_of_row_order_file_split_and_encoding(read_files, sample_directory, name, seed):
    header, *rows = csv.reader(io.StringIO((sample_directory / name).read_text(encoding="utf-8")))
    rng, files = random.Random(seed), []
    rng.shuffle(rows)
    repeated_rows = [row for row in rows if row[0] in ("Format Version", "Account")]
    for chunk in (rows[:7], rows[7:]):
        content = io.StringIO()
        csv.writer(content, delimiter=rng.choice(",\t")).writerows([header, *repeated_rows, *chunk])
        files.append(content.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    assert read_files(*files).ads == read_files(sample_directory / name).ads


@pytest.mark.parametrize(
    "content",
    [
        KEYWORD_HEADER + "Tea,Green,free,Negative Phrase,,\n",
        KEYWORD_HEADER + "Tea,,free,CAMPAIGN_NEGATIVE_PHRASE,,Enabled\n",
        KEYWORD_HEADER + 'Tea,Green,"""free""",Negative,,\n',
        KEYWORD_HEADER + "Tea,Green,-free,Phrase,,\n",
        "Campaign,Ad group,Keyword,Match type,Type\nTea,Green,free,Phrase,Negative\n",
        "Campaign,Ad group,Keyword,Match type,Is negative\nTea,Green,free,Phrase,TRUE\n",
        "Ad group,Negative keyword,Match type\ngreen,free,Phrase match\n",
        "Negative keyword,Match type\nfree,Phrase\n",
        'Row Type,Action,Level,Campaign,Ad group,Negative keyword,Type\n"# Optional.\nValues: Negative keyword"'
        ",Optional.,,,,,\nNegative keyword,Add,Campaign,Tea,Other,free,Phrase match\n",
    ],
)
def test_negative_is_never_read_as_keyword(read_files, content):
    result = read_files(ADS_CSV, content)
    assert ([(ad.keywords, ad.negatives) for ad in result.ads], result.rejects) == ([((), ('"free"',))], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.csv", "Campaign,Keyword,Criterion Type\nTea,free,Broad\n"),
        ("words.csv", "Campaign,Ad Group,Keyword\nTea,Green,free\n"),
        ("words.csv", "Campaign,Ad Group,Keyword,Match Type,Use\nTea,Green,free,Broad,Negative\n"),
        ("words.csv", "Keyword\nfree\n"),
        ("tea_negatives.csv", KEYWORD_HEADER + "Tea,Green,free,Broad,,\n"),
    ],
)
def test_ambiguous_keyword_file_is_rejected_unless_passed_as_negatives(read_files, save_file, name, content):
    file = save_file(name, content)
    with pytest.raises(InputError, match=f"{name}.*doesn't show whether it holds keywords or negatives.*--negatives"):
        read_files(ADS_CSV, file)
    [ad] = read_files(ADS_CSV, file, negatives=[file]).ads
    assert (ad.keywords, ad.negatives) == ((), ("free",))


@pytest.mark.parametrize(
    ("row", "expected_reason", "status"),
    [
        ("Tea,Green,free,Negativ,,", "criterion type 'Negativ' is unknown", "paused"),
        ("Tea,Green,free,,0.5,", "has no match type", "paused"),
        ("Tea,,free,Broad,,", "has no ad group", "paused"),
        ("Tee,Green,free,Negativ,,", "is unknown", "paused"),
        ('Tea,Green,"free" tea,Negative,,', "a quote is misplaced", "paused"),
        ("Tea,Green,free,tea,Negative Broad,,", "has 7, and they have shifted", "paused"),
        ("Tea,Green,Exact,0.5,Enabled", "shifted", "paused"),
        ("Tea,Green,,Exact,,", "has no keyword", "paused"),
        ("Tea,Green,mate,Exact,,Sleeping", "status 'Sleeping' is unknown", "active"),
        ("Tea,Green,mate,Exact,Paused", "shifted", "active"),
        ("Tea,Green,mate,Exact,0,5,Enabled", "has 7", "active"),
        ("Tea,Green,[mate],Phrase,,", "marks disagree", "active"),
        ('Tea,Green,"mate, chai",Broad,,', "contains a comma", "active"),
    ],
)
def test_invalid_keyword_row_is_rejected_and_pauses_ads_it_may_restrict(read_files, row, expected_reason, status):
    result = read_files(ADS_CSV, f"{KEYWORD_HEADER}Tea,Green,green tea,Exact,0.5,\n{row}\n")
    [(line, reason)], [ad] = result.rejects, result.ads
    assert (line, ad.keywords, ad.status) == (3, ("[green tea] ** 0.5",), status)
    assert expected_reason in reason


@pytest.mark.parametrize("rows", ["Tea,Green,tea,Exact,,Paused", "Tea,Green,tea,Exact,lots,"])
def test_ad_is_paused_when_no_keyword_is_active(read_files, rows):
    assert read_files(ADS_CSV, f"{KEYWORD_HEADER}{rows}\n").ads[0].status == "paused"


def test_miscounted_empty_cells_are_accepted_but_truncated_file_is_rejected(read_files):
    assert read_files(ADS_CSV, KEYWORD_HEADER + "Tea,Green,tea,Exact\nTea,Green,mate,Exact,,,,\n").ads[0].keywords == (
        "[mate]",
        "[tea]",
    )
    assert "the file ends" in read_files(ADS_CSV, KEYWORD_HEADER + "Tea,Green,tea,Exact,0.5").rejects[0][1]


@pytest.mark.parametrize(
    ("cells", "expected_reason"),
    [
        ("Tea,Loose, fresh,https://tea.example,,", "is not a valid"),
        ("Tea,https://tea.example,,", "is not a valid description 1"),
        ("Tea,Loose,https://tea.example,4,", "isn't a position from 1 to 3"),
        ("Tea,Loose,https://tea.example,,Enabled", "ad type 'Enabled' is unknown"),
        ("Tea,Loose,https://tea.example,,**Responsive search ad**", "is unknown"),
        ("Ends {COUNTDOWN(2030-01-01)},Loose,https://tea.example,1,", "placeholder has no default"),
    ],
)
def test_invalid_ad_row_is_rejected(read_files, cells, expected_reason):
    result = read_files(f"Campaign,Headline 1,Description 1,Final URL,Headline 1 position,Ad type\nTea,{cells}\n")
    assert not result.ads
    assert expected_reason in result.rejects[0][1]


@pytest.mark.parametrize(
    ("columns", "cells", "waiver"),
    [
        ("Ad Schedule", "(Monday[09:00-17:00])", "schedule"),
        ("Mobile Bid Modifier", "-100%", "device"),
        ("Age,Criterion Type", "18-24,Campaign Negative", "demographics"),
        ("Audience segment", "Past buyers", "audience"),
        ("Website,Criterion Type", "gossip.example,Campaign Negative", "placement"),
        ("Content exclusions", "Tragedy and conflict", "content"),
        ("Shared set name", "Brands", "list"),
        ("Negative keyword,Keyword or list", "Brands,List", "list"),
        ("Brand exclusions", "Rivals", "other"),
    ],
)
def test_unenforceable_restriction_pauses_ad_until_waived(read_files, columns, cells, waiver):
    files = ADS_CSV, f"Campaign,{columns}\nTea,{cells}\n"
    result = read_files(*files)
    assert result.ads[0].status == "paused"
    assert f"--map {waiver}=" in result.notes
    assert f"--map {waiver}=" in result.ads[0].extra["why_paused"]
    assert read_files(*files, renames={waiver: ""}).ads[0].status == "active"


def test_negative_that_applies_to_no_ad_is_rejected(read_files, sample_directory):
    [(line, reason)] = read_files(ADS_CSV, KEYWORD_HEADER + "Teas,,free,Negative,,\n").rejects
    assert (line, reason) == (2, "'free' is excluded in the campaign 'Teas', which isn't in these files")
    with pytest.raises(InputError, match="pass their file with --negatives"):
        read_files(sample_directory / "feed.tsv", "Negative keyword\nfree\n")


def test_row_may_define_campaign_keyword_and_ad(read_files):
    result = read_files(
        "Campaign,Budget,End date,Ad group,Keyword,Match type,Max CPC (USD),Headline 1,Callout 1\n"
        "Tea,10,2099-01-01,Green,+green +tea,Broad,0.8,Green Tea,Free post\n"
        "Tea,,,Green,sencha,Exact,0.6,Green Tea,\n"
        "Tea,,,Black,assam,Exact,,Black Tea,\n",
        default_bid=0.1,
    )
    assert [(ad.keywords, ad.bid, ad.end.year) for ad in result.ads] == [
        (("[assam]",), 0.1, 2099),
        (("[sencha] ** 0.6", "green tea ** 0.8"), 0.1, 2099),
    ]


def test_lowest_duplicate_bid_applies_and_is_capped_by_bid_limit(read_files):
    keyword_csv = KEYWORD_HEADER + "Tea,Green,tea,Exact,0.9,\nTea,Green,tea,Exact,0.3,\nTea,Green,mate,Exact,5,\n"
    [ad] = read_files(ADS_CSV, keyword_csv, "Campaign,Maximum CPC bid limit\nTea,2\n").ads
    assert (ad.keywords, ad.bid) == (("[mate] ** 2.0", "[tea] ** 0.3"), 0.3)


@pytest.mark.parametrize("name", ["TEA - UK", "Tea – UK.", "Ｔｅａ\xa0-  UK"])
def test_campaign_names_are_joined_after_normalization(read_files, name):
    result = read_files(ADS_CSV.replace("\nTea", "\nTea - UK"), f"Campaign,Status\n{name},Paused\n")
    assert (result.ads[0].extra["why_paused"], result.rejects) == ("with their campaign", [])


def test_pause_under_misspelt_campaign_name_pauses_ads(read_files):
    result = read_files(ADS_CSV, "Campaign,Status\nTee,Paused\n")
    assert (result.ads[0].status, result.rejects[0][0]) == ("paused", 2)
    assert read_files(ADS_CSV, "Campaign,Status\nTee,Paused\nTea,Enabled\n").ads[0].status == "active"


def test_bulk_templates_are_joined(read_files):
    [ad] = read_files(
        "Row Type,Action,Campaign status,Customer ID,Campaign ID,Campaign,Bid strategy type,Bid strategy,Location,"
        "Exclusion,Devices\nCampaign,Add,Enabled,123-456-7890,11,Tea,Manual CPC,Ours,Brazil;Peru,Lima,All\n",
        'Row Type,Action,Campaign ID,Ad group ID,Ad group,Default max. CPC\nAd group,Add,11,22,Green,"0,80"\n',
        "Row Type,Action,Campaign,Ad group,Keyword,Type\nKeyword,Add,Tea,Green,sencha,\n"
        "Keyword,Add,Tea,Green,mate,Exact match\nKeyword,Remove,Tea,Green,mate,Exact match\n",
        "Row Type,Level,Ad group ID,Negative keyword,Type\nNegative keyword,Ad group,22,free,Exact match\n",
        "# Assets can be shown in any order\nRow Type,Campaign,Ad group,Ad ID,Ad type,Headline 1,Headline 2,"
        "Headline 2 pinned to\nAd,Tea,Green,33,Responsive search ad,Green Tea,Leaf,H1\n",
    ).ads
    assert (ad.id, ad.title, ad.bid, ad.status) == ("33", "Leaf | Green Tea", 0.8, "active")
    assert (ad.keywords, ad.negatives) == (("sencha",), ("[free]",))
    assert (ad.targeting, ad.excluded) == ({"location": ("Brazil", "Peru")}, {"location": ("Lima",)})


def test_second_header_raises_input_error(read_files):
    with pytest.raises(InputError, match="line 4: this is the header of another table"):
        read_files("Campaign,Status\nTea,Paused\n\n" + ADS_CSV)


def test_campaigns_are_scoped_by_account(read_files):
    ads = "Account,Campaign,Ad group,Headline 1\nAnn,Tea,Green,Tea\nBo,Tea,Green,Tea\n"
    result = read_files(ads, "Account,Campaign,Negative keyword\nBo,Tea,free\n")
    assert [(ad.advertiser, ad.negatives) for ad in result.ads] == [("Ann", ()), ("Bo", ("free",))]
    assert result.ads[0].id != result.ads[1].id
    assert "is ambiguous" in read_files(ads, "Campaign,Negative keyword\nTea,free\n").rejects[0][1]


def test_unknown_bid_unit_or_status_column_is_rejected(read_files):
    with pytest.raises(InputError, match=r"line 1: the column 'Max CPC \(cents\)' may hold the bid"):
        read_files("Campaign,Ad group,Max CPC (cents)\nTea,Green,50\n")
    assert "'Serving' contains Paused" in read_files(ADS_CSV, "Campaign,Serving\nTea,Paused\n").rejects[0][1]


def test_ad_over_negative_limit_is_rejected(read_files, monkeypatch):
    monkeypatch.setattr(keywords, "MAX_NEGATIVES", 2)
    result = read_files(ADS_CSV, "Campaign,Negative keywords\nTea,a; b; c\n")
    assert (result.ads, result.rejects) == ([], [(2, "the ad would have 3 negatives, and 2 is the limit")])


def test_native_format_accepts_campaign_and_match_type_columns(read_files):
    ads = read_files(
        "id,title,campaign,keywords,match type\n1,Tea,Spring,tea,Exact\n2,Pot,Spring,free,Negative Phrase\n"
    ).ads
    assert [(ad.id, ad.keywords, ad.negatives) for ad in ads] == [("1", ("[tea]",), ()), ("2", (), ('"free"',))]


@pytest.mark.parametrize(
    "extra_columns",
    ["campaign,entity", "campaign,record type", "ad group,headline 1", "type,parent id", "type,campaign"],
)
@pytest.mark.parametrize("title", ["Campaign poster", "Large format version"])
def test_native_format_is_detected_despite_vendor_columns_and_words(read_files, extra_columns, title):
    [ad] = read_files(f"id,title,advertiser,{extra_columns}\n1,{title},Acme,Spring,7\n").ads
    assert (ad.title, ad.advertiser, ad.headlines) == (title, "Acme", ())
    assert ad.extra == dict(zip(extra_columns.split(","), ["Spring", "7"], strict=True))


def test_native_format_accepts_headline_with_campaign_column(read_files):
    [ad] = read_files("id,headline,campaign,row type,advertiser\n1,Tea,Spring,ad,Acme\n").ads
    assert ad == Ad(id="1", title="Tea", advertiser="Acme", extra={"campaign": "Spring", "row type": "ad"})


@pytest.mark.parametrize(("criterion_type", "status"), [("Exact", "paused"), ("Negative Exact", "active")])
def test_ad_is_paused_when_all_keywords_are_removed(read_files, criterion_type, status):
    header = "Campaign,Ad Group,Keyword,Criterion Type,Status,Headline 1\n"
    result = read_files(f"{header}Tea,Green,tea,{criterion_type},Removed,\nTea,Green,,,Enabled,Green tea\n")
    assert [(ad.status, ad.keywords) for ad in result.ads] == [(status, ())]
    assert result.summaries[0].keywords == 0


def test_ad_id_shared_by_ad_groups_gets_suffix(read_files, tmp_path):
    rows = ["Tea,Green,7,Tea", "Tea,Black,7,Tea", "Tea,Black,8,More tea"]
    (tmp_path / "ads.csv").write_text("\n".join(["Campaign,Ad group,Ad ID,Headline 1", *rows]))
    ids = [ad.id for ad in read_files(tmp_path / "ads.csv").ads]
    assert len(set(ids)) == 3
    assert sorted(ad_id.partition("-")[:2] for ad_id in ids) == [("7", "-"), ("7", "-"), ("8", "")]


@pytest.mark.parametrize(
    ("removed", "expected_keywords"),
    [("Green Tea,Exact", ('"green tea"',)), ("[green tea],", ('"green tea"',)), ("green tea,", ())],
)
def test_keyword_is_omitted_when_another_row_removes_it(read_files, removed, expected_keywords):
    running = f"{KEYWORD_HEADER}Tea,Green,green tea,Exact,,Enabled\nTea,Green,green tea,Phrase,,Enabled\n"
    result = read_files(ADS_CSV, f"{KEYWORD_HEADER}Tea,Green,{removed},,Removed\n", running)
    assert [(ad.keywords, ad.status) for ad in result.ads] == [
        (expected_keywords, "active" if expected_keywords else "paused")
    ]
    assert "Keywords that another row removes" in result.notes


@pytest.mark.parametrize(
    ("networks", "excluded"),
    [
        ("Google search;Search Partners", {"network": ("display",)}),
        ("Display Network", {"network": ("search",)}),
        ("Google search;Display Network", {}),
    ],
)
def test_campaign_networks_apply_unless_waived(read_files, networks, excluded):
    files = ADS_CSV, f"Campaign,Networks\nTea,{networks}\n"
    assert read_files(*files).ads[0].excluded == excluded
    assert read_files(*files, renames={"network": ""}).ads[0].excluded == {}
