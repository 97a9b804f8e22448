"""The features of a query and an ad, for training. `mappings/scripts/query.painless` computes the same."""

import math
from typing import NamedTuple

from indexer.models.relevance.query import Constraint, ParsedQuery, QueryTerm
from indexer.models.relevance.signature import (
    ACCESSORY_MARKER,
    IN_ATTRIBUTES,
    IN_PRODUCT_PHRASE,
    IN_TARGET,
    IN_TITLE,
    IS_HEAD,
    IS_PAIR,
    MAX_LENGTH,
    PROMINENT,
    AdTerms,
)

_K1, _B = 1.2, 0.75
_IS_PRESENT = 128
_STOCKED_FACTOR = 0.25
_UNSTATED_STRENGTH = 0.7
"""The strength with which an ad that does not mention sugar matches `no sugar`."""


class Features(NamedTuple):
    """A coverage is a fraction of the query's weight. "Title" includes attributes, keywords and headlines.

    A term matches with strength 1, or with the strength of its best alternative.
    """

    exact_title_coverage: float
    title_coverage: float
    text_coverage: float
    attribute_coverage: float
    bm25: float
    """With the query's weights in place of idf, so that it is below 1."""
    pair_coverage: float
    """The fraction of the query's adjacent pairs that the title has."""
    title_precision: float
    """The fraction of the title's terms that the query has."""
    same_head: float
    """The strength with which the query's head noun matches the title's."""
    ad_head_in_query: float
    other_product: float
    """1 if the ad and the query lack each other's head noun. It is less if some title has the query's."""
    accessory: float
    """1 if the title has the query's head noun only after `for`, or before a noun such as `case`."""
    other_variant: float
    """1 if the ad states another colour, brand or number than the query."""
    missing_terms: float
    """`ln(1 + n)` for the `n` terms that the whole ad lacks."""
    missing_title_terms: float
    cosine: float
    keyword_match: float
    """1 if a keyword matches the query, or half if the ad then lacks the query's head noun."""
    contradiction: float
    """1 if the ad violates a negation, a gender or a price range."""
    single_term: float
    intercept: float = 1.0


class _Match(NamedTuple):
    flags: int
    title_strength: float
    text_strength: float
    head_strength: float
    frequency: float


def compute_features(query: ParsedQuery, ad: AdTerms, cosine: float, *, has_keyword_match: bool = False) -> Features:
    """Return the features of `ad` for `query`. `cosine` is that of their vectors, or 0."""
    matches, compound_flags, pair_count = [], 0, 0
    is_variant, is_contradiction = False, ad.price is not None and not query.min_price <= ad.price <= query.max_price
    for term in query.terms:
        pair_flags = _get_flags(ad, term.pair)
        pair_count += bool(pair_flags & PROMINENT)
        previous_flags, compound_flags = compound_flags, 0 if pair_flags & IS_PAIR else pair_flags
        match = _match_term(term, ad, previous_flags | (compound_flags & ~IS_HEAD))
        if not match.flags & PROMINENT:
            rival_flags = _get_flags(ad, term.rival)
            if term.constraint is Constraint.EXCLUSION:
                strength = 1.0 if match.flags else 0.0 if rival_flags else _UNSTATED_STRENGTH
                match = match._replace(title_strength=strength, text_strength=strength)
                is_contradiction |= strength == 0
            elif rival_flags & PROMINENT:
                is_contradiction |= term.constraint is Constraint.CONTRADICTION
                is_variant |= term.constraint is Constraint.VARIANT and not match.flags
        matches.append(match)

    pairs = list(zip(query.terms, matches, strict=True))
    saturation = _K1 * (1 - _B + _B * ad.length / query.mean_ad_length)
    bm25 = sum(term.weight * match.frequency / (match.frequency + saturation) for term, match in pairs)
    head = next((match for term, match in pairs if term.is_head), _Match(0, 0, 1, 0, 0))
    ad_head_strength = max((match.head_strength for match in matches), default=0.0)
    head_as_modifier = bool(head.flags & IN_TITLE) * (1 - ad_head_strength)
    is_target = head.flags & (IN_TARGET | IN_PRODUCT_PHRASE) == IN_TARGET
    title_length = min(max(1, len(ad.title)), MAX_LENGTH)
    return Features(
        exact_title_coverage=sum(term.weight for term, match in pairs if match.flags & PROMINENT),
        title_coverage=sum(term.weight * match.title_strength for term, match in pairs),
        text_coverage=sum(term.weight * match.text_strength for term, match in pairs),
        attribute_coverage=sum(term.weight for term, match in pairs if match.flags & IN_ATTRIBUTES),
        bm25=bm25,
        pair_coverage=pair_count / max(1, len(matches) - 1),
        title_precision=min(1, sum(bool(match.flags & IN_TITLE) for match in matches) / title_length),
        same_head=head.head_strength,
        ad_head_in_query=ad_head_strength,
        other_product=(1 - head.text_strength)
        * (1 - ad_head_strength)
        * (1 if query.is_head_unknown else _STOCKED_FACTOR),
        accessory=1.0 if is_target else head_as_modifier * (ACCESSORY_MARKER in ad.flags),
        other_variant=is_variant,
        missing_terms=math.log1p(sum(1 - match.text_strength for match in matches)),
        missing_title_terms=math.log1p(sum(1 - match.title_strength for match in matches)),
        cosine=cosine,
        keyword_match=has_keyword_match * (1 + head.text_strength) / 2,
        contradiction=is_contradiction,
        single_term=len(matches) == 1,
    )


def _match_term(term: QueryTerm, ad: AdTerms, compound_flags: int) -> _Match:
    flags = _get_flags(ad, term.term) | compound_flags
    title, text, head = float(bool(flags & PROMINENT)), float(bool(flags)), float(bool(flags & IS_HEAD))
    frequency = max(text, ad.get_frequency(term.term))
    for alternative, strength in term.alternatives:
        if other_flags := _get_flags(ad, alternative):
            flags |= other_flags if strength == 1 else 0
            text = max(text, strength)
            title = max(title, strength if other_flags & PROMINENT else 0)
            head = max(head, strength if other_flags & IS_HEAD else 0)
            frequency += strength * strength * max(1, ad.get_frequency(alternative))
    return _Match(flags, title, text, head, frequency)


def _get_flags(ad: AdTerms, term: str) -> int:
    return ad.flags.get(term, 0) | _IS_PRESENT if term in ad.flags or term in ad.frequencies else 0
