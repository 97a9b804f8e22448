"""The first pass of a typed query: a weighted sum of `rank_features`, which depends on no statistic of Lucene's.

An ad's score rises slightly with its bid, so that of many equally relevant ads the highest bidders are rescored.
"""

import math
import zlib
from collections import defaultdict
from typing import NamedTuple

from indexer.domain.records import Ad, Keyword
from indexer.models.relevance.analysis import NEGATION_PREFIX, analyze_text
from indexer.models.relevance.query import ParsedQuery
from indexer.models.relevance.signature import CLASS_PREFIX, IN_KEYWORDS, IN_PRODUCT_PHRASE, IN_TITLE, IS_HEAD, AdTerms
from indexer.models.relevance.statistics import TermStatistics
from mappings import CONSTANTS

BID_WEIGHT: float = CONSTANTS["first_pass_bid_weight"]
_KEYWORD_BID_PREFIX = "$"
_KEYWORD_TERM_WEIGHT = 1.3
"""That of a one-word title, the highest, so that an ad whose keyword matches the query enters the window."""
_BID_SCALE = 1e9
"""Makes the logarithm of every bid positive."""
_FEATURE_BITS = 9
"""The engines retain this many significant bits of a rank feature."""
_ID_WEIGHT = 9e-4
"""In ln(bid), and so less than a bid that is higher by 0.1%."""
_MAX_AD_TERM_COUNT = 512
_MAX_QUERY_TERM_COUNT = 12
_MAX_ALTERNATIVE_COUNT = 3
_MAX_KEYWORD_BID_TERM_COUNT = 3


class FirstPassQuery(NamedTuple):
    """The weighted clauses of one query."""

    terms: dict[str, float]
    """Keys of the ads' `query_terms` field."""
    words: dict[str, float]
    """Words of the ads' `text` field, each with a constant score."""


def compute_term_features(ad: Ad, ad_terms: AdTerms) -> dict[str, float]:
    """Return the `query_terms` field of `ad`. A term weighs more as the head noun, and in a short title.

    The terms of a keyword that bids more than the ad's others also share the logarithm of that ratio.
    """
    weight = 0.6 + 2 / (4 + len(ad_terms.title))
    terms = [term for term in ad_terms.flags if not term.startswith(CLASS_PREFIX)]
    features = {term: _compute_term_weight(ad_terms.flags[term], weight) for term in terms[:_MAX_AD_TERM_COUNT]}
    keywords = sorted(map(Keyword.parse, ad.keywords), key=lambda keyword: keyword.bid or ad.bid)
    for keyword in keywords:
        if (ratio := (keyword.bid or ad.bid) / (keywords[0].bid or ad.bid)) > 1:
            terms = [token.term + token.unit for token in analyze_text(keyword.words)]
            features |= {_KEYWORD_BID_PREFIX + term: math.log(ratio) / len(terms) for term in terms}
    return features


def compute_priors(ad: Ad) -> dict[str, float]:
    """Return the `priors` field of `ad`.

    `bid` is its lowest bid, truncated as the engine would, and `bid_remainder` the logarithm of what that loses.
    `id` orders ads with equal bids by a hash. `bid_range` is the logarithm of its highest bid over its lowest.
    """
    bids = [Keyword.parse(written).bid or ad.bid for written in ad.keywords] or [ad.bid]
    mantissa, exponent = math.frexp(min(bids) * _BID_SCALE)
    truncated = math.floor(mantissa * 2**_FEATURE_BITS) / 2**_FEATURE_BITS
    priors = {
        "bid": math.ldexp(truncated, exponent),
        "bid_remainder": round(math.log(mantissa / truncated), 6) + 1e-6,  # A rank feature must be positive.
        "id": _ID_WEIGHT * (zlib.crc32(ad.id.encode()) + 1) / 2**32,
    }
    return priors | {"bid_range": math.log(max(bids) / min(bids))} if max(bids) > min(bids) else priors


def build_first_pass_query(query: ParsedQuery, statistics: TermStatistics) -> FirstPassQuery:
    """Return the clauses for the heaviest terms of `query` that the inventory has, and then for the others."""
    terms: defaultdict[str, float] = defaultdict(float)
    words: defaultdict[str, float] = defaultdict(float)
    frequencies = statistics.document_frequencies
    ranked = sorted(query.terms, key=lambda term: (term.term not in frequencies, -term.weight))
    for term in ranked[:_MAX_QUERY_TERM_COUNT]:
        terms[term.term] += term.weight
        if not term.term.startswith(NEGATION_PREFIX):
            words[term.word] += term.weight * (1.5 if query.is_verbose else 0.5)
        if term.pair in frequencies or (term.pair and not query.is_verbose):
            terms[term.pair] += term.weight * (1.0 if term.pair in frequencies else 0.2)
        for alternative, strength in term.alternatives[: 0 if query.is_verbose else _MAX_ALTERNATIVE_COUNT]:
            terms[alternative] += term.weight * (3.0 if strength == 1 else 0.7 * strength**2)
    for term in ranked[: 0 if query.is_verbose else _MAX_KEYWORD_BID_TERM_COUNT]:
        terms[_KEYWORD_BID_PREFIX + term.term] = BID_WEIGHT
    return FirstPassQuery(dict(terms), dict(words))


def _compute_term_weight(flags: int, title_weight: float) -> float:
    if flags & IN_KEYWORDS:
        return _KEYWORD_TERM_WEIGHT
    role_factor = 1.3 if flags & IS_HEAD else 0.85 if flags & IN_TITLE and not flags & IN_PRODUCT_PHRASE else 1.0
    return round(title_weight * role_factor, 2)
