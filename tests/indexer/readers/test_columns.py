import pytest

from indexer.domain.errors import InputError


@pytest.mark.parametrize("name", ["end", "End Date", "END_DATE", "endDate", "expires-at", "Valid until"])
def test_end_is_read_from_synonyms(parse_ad, name):
    assert parse_ad({name: "2024-01-31"}).end.date().isoformat() == "2024-02-01"


def test_spend_columns_are_all_read_and_must_agree(parse_ad):
    assert parse_ad({"bid": "", "Max CPC": "2"}).bid == 2
    assert parse_ad({"bid": "2.0", "Max CPC": "2"}).bid == 2
    assert "'status' and 'Campaign status' disagree" in parse_ad({"status": "active", "Campaign status": "paused"})


def test_field_name_takes_precedence_over_synonym(parse_ad):
    assert parse_ad({"description": "Green"}).body == "Green"
    ad = parse_ad({"description": "Green", "BODY": "Black"})
    assert (ad.body, ad.extra) == ("Black", {"description": "Green"})


def test_qualified_spend_column_requires_map(parse_ad):
    assert "--map 'bid=Bid (USD)'" in parse_ad({"Bid (USD)": 2})
    assert parse_ad({"Bid (USD)": 2}, {"bid": "Bid (USD)"}).bid == 2
    assert parse_ad({"Bid (USD)": 2}, {"bid": ""}).extra == {"Bid (USD)": 2}


def test_mapped_column_replaces_default_column(parse_ad):
    ad = parse_ad({"Description": "Mate"}, {"title": "description"})
    assert (ad.title, ad.body, ad.extra) == ("Mate", "", {"title": "Tea"})


def test_map_path_reads_nested_json(parse_ad):
    fields = {"offer": {"Max Bid": 3}, "pictures": ["a.png"], "tags": [{"name": "tea"}, {"name": "pot"}], "a.b": "S"}
    renames = {"bid": "offer.max_bid", "image": "pictures.0", "keywords": "tags.name", "attributes.size": "a.b"}
    ad = parse_ad(fields, renames)
    assert (ad.bid, ad.image, ad.keywords, ad.attributes) == (3, "a.png", ("tea", "pot"), {"size": ("S",)})


@pytest.mark.parametrize(
    ("renames", "message"),
    [({"name": "title"}, "'name' isn't a field"), ({"end": "offer.ends"}, "end=offer.ends names a field that no row")],
)
def test_invalid_map_raises_input_error(parse_ad, renames, message):
    with pytest.raises(InputError, match=message):
        parse_ad({"offer": {"end": "2024-01-31"}}, renames)
