"""The analysis of ads and queries. All texts are model-written."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.domain.records import Ad
from indexer.models.relevance.analysis import analyze_text
from indexer.models.relevance.first_pass import compute_priors, compute_term_features
from indexer.models.relevance.plan import compile_query
from indexer.models.relevance.query import parse_query
from indexer.models.relevance.signature import IS_HEAD, analyze_ad, parse_amount
from indexer.models.relevance.statistics import TermStatistics


def get_terms(text):
    return [token.term + token.unit for token in analyze_text(text)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('27" monitor', "27-inch monitors"),
        ("2 gal. sprayer", "two gallon sprayer"),
        ("1½ in pipe", "1-1/2 inch pipe"),
        ("½ cup", "0.50 cup"),
        ("1,200 W", "1200 watts"),
        ("40x60", "40 × 60"),
        ("XR-200b", "xr 200 B"),
        ("Children’s bookshelves", "child bookshelf"),
        ("batteries boxes potatoes hoodies", "battery box potato hoodie"),
        ("Crème brûlée", "creme brulee"),
        ("ladies grey coat", "Women's gray coat"),
        ("gluten-free", "no gluten"),
        ("without added salt", "salt free"),
        ("nonstick", "non-stick"),
        ("0012345678905", "12-3456-78905"),
    ],
)
def test_equivalent_texts_have_equal_terms(first, second):
    assert get_terms(first) == get_terms(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [("universe", "university"), ("organ", "organic"), ("news", "new"), ("1/2", "12"), ("c++", "c"), ("US map", "map")],
)
def test_distinct_texts_have_distinct_terms(first, second):
    assert get_terms(first) != get_terms(second)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("boots free shipping", ["boot", "free", "shipping"]),
        ("learn Spanish free", ["learn", "spanish", "free"]),
        ("wrinkle free shirt", ["-wrinkle", "shirt"]),
        ("no 5 perfume", ["no", "5", "perfume"]),
        ("soap free of dye or scent", ["soap", "-dye", "-scent"]),
        ("vitamin A drops", ["vitamin", "a", "drop"]),
        ("The Who", ["the", "who"]),
    ],
)
def test_terms_depend_on_context(text, expected):
    assert get_terms(text) == expected


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Oak desk with drawers", "desk"),
        ("Cover for a gas grill", "cover"),
        ("Dining chair set of 2, black", "chair"),
        ("3 ft. ladder - aluminium", "ladder"),
    ],
)
def test_head_noun_ends_first_noun_phrase(title, expected):
    ad = analyze_ad(Ad(id="a", title=title))
    assert [token.term for token in ad.title if ad.flags[token.term] & IS_HEAD] == [expected]


@pytest.mark.parametrize(
    ("text", "expected_terms", "expected_range"),
    [
        ("kettle under £25.50", ["kettle"], (0, 25.5)),
        ("over 1,000 dollars watch", ["watch"], (1000, math.inf)),
        ("tent between $50 and $80", ["tent"], (50, 80)),
        ("phone under 300", ["phone"], (0, 300)),
        ("toys under 5", ["toy", "under", "5"], (0, math.inf)),
        ("desk under 40 inches", ["desk", "under", "40inch"], (0, math.inf)),
    ],
)
def test_price_limit_is_separated_from_terms(text, expected_terms, expected_range):
    query = parse_query(text, TermStatistics(), None)
    assert ([term.term for term in query.terms], (query.min_price, query.max_price)) == (expected_terms, expected_range)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("19.99 USD", 19.99), ("1.299,50 €", 1299.5), ("$1,299", 1299), ("12500", 12500), ("ask", None)],
)
def test_parse_amount_reads_either_decimal_mark(text, expected):
    assert parse_amount(text) == expected


def test_statistics_do_not_depend_on_order():
    ads = [analyze_ad(Ad(id="a", title=title)) for title in ("Red boxes", "Blue box", "Hoodies", "Red hoodie")]
    assert TermStatistics.from_ads(ads).to_bytes() == TermStatistics.from_ads(ads[::-1]).to_bytes()


FRAGMENTS = [
    *"-./,'\"$&#+ \n0½é靴٣🔥\u0301",
    "no",
    "free",
    "for",
    "under",
    "a",
    "or",
    "of",
    "x",
    "in",
    "12",
    "non",
    "tent",
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.sampled_from(FRAGMENTS).map(" {} ".format)).map("".join) | st.text())
def test_any_text_gives_valid_rank_features_and_plan(text):
    ad = Ad(id="a", title=text, body=text, price=text, attributes={"brand": (text,), "mpn": (text,)})
    ad_terms = analyze_ad(ad)
    features = compute_term_features(ad, ad_terms) | compute_priors(ad)
    assert all(name and "." not in name and weight > 0 for name, weight in features.items())
    statistics = TermStatistics.from_ads([ad_terms])
    plan = compile_query(parse_query(text, statistics, None), statistics, None)
    assert all(abs(value) < 2**31 for value in plan.program)
    assert not any("." in clause.term for clause in plan.first_pass_terms)
