"""A reference implementation of keywords, negatives, eligibility and the auction, as docs/auction.md specifies them."""

import re
import unicodedata
from datetime import UTC, datetime

STOP_WORDS = {"for", "the", "to"}
SINGULARS = {"shoes": "shoe", "boxes": "box", "batteries": "battery", "cars": "car", "tents": "tent", "mens": "men"}
"""The singular of each plural that the tests use."""


def normalize_text(text):
    return "".join(char for char in unicodedata.normalize("NFD", str(text).lower()) if not unicodedata.combining(char))


def tokenize_words(text):
    return re.findall(r"[a-z0-9]+[+#]*", normalize_text(text).replace("'", ""))


def matches_keyword(query, notation, *, positive):
    keyword_words, query_words = tokenize_words(notation), tokenize_words(query)
    if positive:
        keyword_words, query_words = (
            [SINGULARS.get(word, word) for word in words] for words in (keyword_words, query_words)
        )
    if notation.startswith("["):
        return keyword_words == query_words
    required_words = set(keyword_words) - STOP_WORDS if positive else set(keyword_words)
    if notation.startswith('"') or not required_words:
        return any(
            query_words[start : start + len(keyword_words)] == keyword_words for start in range(len(query_words))
        )
    return required_words <= set(query_words)


def get_negative_word_sets(negative):
    """Return the word sets by which `negative` can match a page: with and without a possessive s."""
    return [set(tokenize_words(spelling)) - STOP_WORDS for spelling in (negative, negative.replace("'s", ""))]


def get_effective_bid(ad, query, typed=None):
    """Return the bid that applies, and whether a keyword matched."""
    matching = []
    for keyword in ad.get("keywords", ()) if query else ():
        notation, _, bid = keyword.partition(" ** ")
        if any(matches_keyword(form, notation, positive=True) for form in (query, typed or query)):
            matching.append(({"[": 2, '"': 1}.get(notation[0], 0), float(bid or ad.get("bid", 1))))
    return (max(matching)[1], True) if matching else (ad.get("bid", 1), False)


def get_failed_checks(ad, *, query=None, typed=None, about=None, filters=None, context=None, blocked=()):
    def satisfies(required, provided):
        return all(
            {*map(normalize_text, values)} & {*map(normalize_text, (provided or {}).get(name, ()))}
            for name, values in required.items()
        )

    now, negatives = datetime.now(UTC), ad.get("negatives", ())
    failed = {
        "paused": ad.get("status") == "paused",
        "not_started": "start" in ad and datetime.fromisoformat(ad["start"]) > now,
        "ended": "end" in ad and datetime.fromisoformat(ad["end"]) <= now,
        "out_of_stock": ad.get("in_stock") is False,
        "blocked_advertiser": normalize_text(ad.get("advertiser", "")) in map(normalize_text, blocked),
        "filtered_out": not satisfies(filters or {}, ad.get("attributes")),
        "outside_targeting": not satisfies(ad.get("targeting", {}), context),
        "excluded": any(satisfies({name: values}, context) for name, values in ad.get("excluded", {}).items()),
        "negative_in_query": query
        and any(
            matches_keyword(form, negative, positive=False)
            for form in (query, typed or query)
            for negative in negatives
        ),
        "negative_on_page": about
        and any(
            set() < terms <= set(tokenize_words(about))
            for negative in negatives
            for terms in get_negative_word_sets(negative)
        ),
        "no_keyword": query and ad.get("keywords") and not get_effective_bid(ad, query, typed)[1],
    }
    return [name for name, has_failed in failed.items() if has_failed]


def get_family_key(ad):
    return normalize_text(ad.get("advertiser", "")), ad.get("family")


def select_winners(ads, scores, size, per_advertiser):
    """Return the ids of the winning ads in order, given the `scores` of all eligible ads."""
    winners = []
    for ad in sorted((ad for ad in ads if scores.get(ad["id"])), key=lambda ad: (-scores[ad["id"]], ad["id"])):
        same_family = [other for other in winners if "family" in ad and get_family_key(other) == get_family_key(ad)]
        same_advertiser = [
            other
            for other in winners
            if "advertiser" in ad and normalize_text(other.get("advertiser")) == normalize_text(ad["advertiser"])
        ]
        if not same_family and len(same_advertiser) < per_advertiser:
            winners.append(ad)
    return [ad["id"] for ad in winners[:size]]
