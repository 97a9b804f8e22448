"""Converts an ad's keywords, negatives and targeting into the fields that the template's checks query."""

from collections.abc import Mapping, Sequence

from indexer.client.engine import build_path
from indexer.domain.errors import EngineError, InputError
from indexer.domain.normalization import build_family_key, normalize_advertiser
from indexer.domain.records import Ad, Keyword
from indexer.domain.types import Json
from indexer.models.profiles.subjects import extract_negative_subjects
from indexer.storage.ad_search import compute_key_digest
from indexer.storage.store import Store
from indexer.text.tokenization import MAX_PHRASE_WORDS, STOP_WORDS, tokenize_rule, tokenize_words
from mappings import CONSTANTS

DEFAULT_NESTED_LIMIT = 10_000
"""The engines' default for `index.mapping.nested_objects.limit`."""
_RAISED_NESTED_LIMIT = 100_000
"""Above the maximum number of nested documents that the readers' limits allow for one ad."""
_NESTED_FIELDS = ("keyword_rules", "negative_rules", "targeting_rules")
_RANK_FACTORS = {
    "exact": CONSTANTS["keyword_rank_factor"],
    "phrase": 1.0,
    "broad": 1 / CONSTANTS["keyword_rank_factor"],
}
"""`mappings/scripts/bid.painless` recovers the bid from the rank."""
_MAX_NGRAM_WORDS = 3
"""The longest n-gram that the `word_ngrams` character filter emits. Each length costs a clause per word."""
_BROAD_MATCH_IGNORED_WORDS = frozenset({"and", "at", "by", "for", "in", "of", "on", "or", "the", "to", "with"})


def build_rule_fields(ad: Ad) -> Json:
    """Return the non-empty index fields that are derived from `ad` for the template's checks."""
    keywords = [Keyword.parse(notation) for notation in ad.keywords]
    negatives = [Keyword.parse(notation) for notation in ad.negatives]
    advertiser_key, family_key = normalize_advertiser(ad.advertiser or ""), build_family_key(ad.advertiser, ad.family)
    digests = compute_key_digest("advertisers", advertiser_key), compute_key_digest("families", family_key or "")
    fields = {
        "keyword_rules": [_build_keyword_rule(keyword, ad.bid) for keyword in keywords],
        "bid_phrases": [" ".join(tokenize_words(keyword.words)[:MAX_PHRASE_WORDS]) for keyword in keywords],
        "negative_rules": [rule for negative in negatives for rule in _build_negative_rules(negative)],
        "overflow_marker": "_" if any(negative.match_type != "exact" for negative in negatives) else None,
        "advertiser_key": advertiser_key,
        "family_key": family_key,
        "key_digests": [digest for digest in digests if digest],
        "attribute_pairs": [f"{name}={value}" for name, values in ad.attributes.items() for value in values],
        "targeting_rules": [_build_targeting_rule(pairs, ad) for pairs in _build_context_pairs(ad.targeting)],
        "excluded_pairs": [pair for pairs in _build_context_pairs(ad.excluded) for pair in pairs],
    }
    return {name: value for name, value in fields.items() if value}


def ensure_nested_limit(store: Store, index: str, documents: Sequence[Json]) -> None:
    """Raise the nested document limit of `index` if one of `documents` exceeds the default.

    Elastic Serverless refuses the setting, so it is no part of the index definition. Raise InputError there.
    """
    for document in documents:
        if (rule_count := sum(len(document.get(name, ())) for name in _NESTED_FIELDS)) > DEFAULT_NESTED_LIMIT:
            settings = {"index": {"mapping": {"nested_objects": {"limit": _RAISED_NESTED_LIMIT}}}}
            try:
                store.engine.request("PUT", build_path(index, "_settings"), settings)
            except EngineError as error:
                if error.status != 400:
                    raise
                raise InputError(
                    f"Ad {document['id']!r} has {rule_count:,} keyword, negative and targeting rules, and this cluster "
                    f"allows {DEFAULT_NESTED_LIMIT:,} for one ad: {error}"
                ) from error
            return


def _build_rule(keyword: Keyword, tokens: Sequence[str], match_type: str) -> Json:
    """A phrase or broad rule matches a query that has all its `terms`: its word n-grams, or its words."""
    if match_type == "exact":
        return {"written": keyword.notation, "exact": keyword.words}
    length = _MAX_NGRAM_WORDS if match_type == "phrase" else 1
    ngrams = (" ".join(tokens[start : start + length]) for start in range(max(1, len(tokens) - length + 1)))
    return {"written": keyword.notation, "terms": "|".join(ngrams)}


def _build_negative_rules(negative: Keyword) -> list[Json]:
    """`words` is tested against pages. Each further spelling of it needs a nested document of its own."""
    subjects, *alternatives = extract_negative_subjects(negative.words)
    rule = _build_rule(negative, tokenize_rule(negative.words), negative.match_type) | {"words": subjects}
    return [rule, *({"written": negative.notation, "words": alternative} for alternative in alternatives)]


def _build_keyword_rule(keyword: Keyword, ad_bid: float) -> Json:
    tokens, match_type = tokenize_rule(keyword.words), keyword.match_type
    if match_type == "broad" and STOP_WORDS.issuperset(map(str.lower, tokens)):
        match_type = "phrase"  # A broad match skips stop words, which would leave no terms.
    elif match_type == "broad":
        tokens = [word for word in tokens if word.lower() not in _BROAD_MATCH_IGNORED_WORDS]
    bid = keyword.bid or ad_bid
    fields = {"words": keyword.words, "bid": bid, "rank": bid * _RANK_FACTORS[keyword.match_type]}
    return _build_rule(keyword, tokens, match_type) | fields


def _build_targeting_rule(pairs: list[str], ad: Ad) -> Json:
    """`mappings/templates/checks/outside_targeting.mustache` reads the marker `english_keywords`."""
    has_english_keywords = bool(ad.keywords) and "language=en" in map(str.lower, pairs)
    return {"pairs": [*pairs, "english_keywords"] if has_english_keywords else pairs}


def _build_context_pairs(attributes: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """`mappings/templates/parts/unless-language.mustache` reads the marker `language?`."""
    return [
        [f"{name}={value}" for value in values] + (["language?"] if name.lower() == "language" else [])
        for name, values in attributes.items()
    ]
