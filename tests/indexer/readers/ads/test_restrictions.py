import pytest


def build_google_file(column, value):
    return f'Campaign,Ad Group,{column},Headline 1\nTea,,"{value}",\nTea,Green,,Green tea\n'


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("-free -used -repair", ("free", "used", "repair")),
        ('-free trial -"second - hand" -[pot]', ("free trial", '"second - hand"', "[pot]")),
        ("free –used; t-shirt", ("free", "used", "t-shirt")),
        (["- free - used"], ("free", "used")),
        ("sleeping bag -20", ("sleeping bag -20",)),
    ],
)
def test_minus_signs_separate_negatives(parse_ad, value, expected):
    assert parse_ad({"negatives": value}).negatives == expected


def test_minus_signs_separate_campaign_and_listed_negatives(read_files, save_file):
    result = read_files(
        build_google_file("Negative keywords", "-free -used"), negatives=save_file("list.txt", "-diy -job\n")
    )
    assert set(result.ads[0].negatives) == {"free", "used", "diy", "job"}


def test_negative_inside_keyword_is_rejected(parse_ad):
    assert "looks like a negative" in parse_ad({"keywords": "hose -free"})


@pytest.mark.parametrize("field", ["targeting", "excluded"])
def test_commas_separate_targeting_values(parse_ad, field):
    for row in ({f"{field}.city": "Paris, Lyon"}, {field: {"city": "Paris, Lyon"}}):
        assert getattr(parse_ad(row), field) == {"city": ("Paris", "Lyon", "Paris, Lyon")}
    assert getattr(parse_ad({field: {"city": ["Paris, Texas"]}}), field) == {"city": ("Paris, Texas",)}


@pytest.mark.parametrize(
    "value",
    ["['Paris', 'Le Mans']", "[Paris, Le Mans]", '{Paris,"Le Mans"}', '"Paris", "Le Mans"', "Paris\tLe Mans"],
)
def test_list_literal_separates_excluded_values(parse_ad, value):
    assert parse_ad({"excluded.city": value}).excluded["city"][:2] == ("Paris", "Le Mans")


def test_quoted_targeting_value_retains_commas_and_apostrophes(parse_ad):
    assert parse_ad({"targeting.city": "['Paris, Texas']"}).targeting == {"city": ("Paris, Texas",)}
    assert parse_ad({"targeting.city": "L'Aquila, L'Isle"}).targeting["city"][:2] == ("L'Aquila", "L'Isle")
    assert parse_ad({"targeting.city": "{}"}).targeting == {}


@pytest.mark.parametrize(
    ("value", "reason"), [("['free']", "Python list"), ("無料、中古", "comma"), ("免费，二手", "comma")]
)
def test_negatives_with_unsupported_list_syntax_are_rejected(parse_ad, value, reason):
    assert reason in parse_ad({"negatives": value})


@pytest.mark.parametrize(("value", "expected"), [("Paris, Lyon", {"Paris", "Lyon"}), ("Paris, France", {"Paris"})])
def test_commas_separate_excluded_campaign_locations(read_files, value, expected):
    assert set(read_files(build_google_file("Excluded locations", value)).ads[0].excluded["location"]) == {
        value,
        *expected,
    }


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("en;FR", ("en", "fr")),
        ("German, Chinese (simplified)", ("de", "zh")),
        ("TraditionalChinese;zh_TW;iw", ("he", "zh")),
        ("All languages", None),
    ],
)
def test_campaign_languages_become_iso_codes(read_files, value, expected):
    content = build_google_file("Languages", value)
    assert read_files(content).ads[0].targeting.get("language") == expected
    assert read_files(content, renames={"language": ""}).ads[0].targeting == {}


def test_ad_group_language_overrides_campaign_unless_all(read_files):
    rows = "Tea,,fr,\nTea,A,All,\nTea,B,German,\nTea,A,,Tea\nTea,B,,Tea\n"
    ads = read_files("Campaign,Ad Group,Languages,Headline 1\n" + rows).ads
    assert [ad.targeting["language"] for ad in ads] == [("fr",), ("de",)]


def test_native_format_language_names_become_iso_codes(parse_ad):
    assert parse_ad({"targeting.language": "French, de-AT"}).targeting == {"language": ("fr", "de")}


@pytest.mark.parametrize("column", ["Languages", "Campaign Type"])
def test_unknown_campaign_setting_is_rejected_and_pauses_ads(read_files, column):
    result = read_files(build_google_file(column, "Martian"))
    assert ([ad.status for ad in result.ads], [line for line, _ in result.rejects]) == (["paused"], [2])


@pytest.mark.parametrize(
    ("campaign_type", "networks", "expected"),
    [
        ("Search", "", ("display",)),
        ("Display", "", ("search",)),
        ("Demand Gen", "", ("search",)),
        ("Search", "Google search;Display Network", None),
        ("Performance Max", "", None),
    ],
)
def test_campaign_type_selects_network(read_files, campaign_type, networks, expected):
    content = (
        f"Campaign,Ad Group,Campaign Type,Networks,Headline 1\nTea,,{campaign_type},{networks},\nTea,Green,,,Tea\n"
    )
    assert read_files(content).ads[0].excluded.get("network") == expected


@pytest.mark.parametrize(
    ("ad_group_id", "status", "expected"),
    [("", "", "paused"), ("-2", "", "paused"), ("-2", "Active", "active"), ("20", "", "active")],
)
def test_new_microsoft_ad_group_is_paused_by_default(read_files, ad_group_id, status, expected):
    rows = f"Campaign,,-1,,Tea,,\nAd Group,{status},{ad_group_id},-1,Tea,Green,\nText Ad,,,,Tea,Green,Green tea\n"
    [ad] = read_files("Type,Status,Id,Parent Id,Campaign,Ad Group,Title\n" + rows).ads
    assert ad.status == expected


@pytest.mark.parametrize("column", ["Campaign languages", "Targeted languages", "Target language"])
def test_language_column_synonym_is_read(read_files, column):
    assert read_files(build_google_file(column, "de")).ads[0].targeting == {"language": ("de",)}


@pytest.mark.parametrize("column", ["Advertising channel type", "campaign.advertising_channel_type"])
def test_campaign_type_column_synonym_is_read(read_files, column):
    assert read_files(build_google_file(column, "DISPLAY")).ads[0].excluded == {"network": ("search",)}
