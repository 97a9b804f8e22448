"""Compiles a parsed query to the template's `plan` parameter.

Its `program` is a list of integers, with real numbers in millionths: a weight per feature; the reciprocal of the mean
ad length; the vector's step, in 1e-12; the hash of the accessory marker; `is_head_unknown`; the term count; the terms;
and the intercept. A term is its hash, weight, pair's hash or -1, rival's hash and properties, and then the hash and
strength of each alternative.
"""

import math
from collections.abc import Iterator

import numpy as np

from indexer.domain.template_params import PriceRange, QueryPlan, WeightedTerm
from indexer.models.relevance.features import Features
from indexer.models.relevance.first_pass import build_first_pass_query
from indexer.models.relevance.model import load_weights, select_model
from indexer.models.relevance.query import ParsedQuery, QueryTerm
from indexer.models.relevance.signature import ACCESSORY_MARKER, MAX_AMOUNT, hash_term
from indexer.models.relevance.statistics import TermStatistics
from indexer.numeric.vectors import Vector
from mappings import CONSTANTS

_UNITS = 1_000_000
_MAX_CHARACTER_OFFSET = 45
_MAX_SCANNED_AD_COUNT = 1_000
"""In an inventory up to this size, ads that share no term with the query fill the window."""


def compile_query(query: ParsedQuery, statistics: TermStatistics, vector: Vector | None) -> QueryPlan:
    """Return the plan with which the engine retrieves and scores ads for `query`, whose unit vector is `vector`."""
    *weights, intercept = load_weights()[select_model(query, has_vector=vector is not None)]
    embedding, step = ("", 0.0) if vector is None else _encode_vector(vector)
    program = [round(value * _UNITS) for value in (*weights, 1 / query.mean_ad_length, step * _UNITS)]
    program += [hash_term(ACCESSORY_MARKER), int(query.is_head_unknown), len(query.terms)]
    program += [value for term in query.terms for value in _encode_term(term)]
    has_price_range = query.min_price > 0 or math.isfinite(query.max_price)
    terms, words = (
        [WeightedTerm(term, round(weight, 5)) for term, weight in clauses.items()]
        for clauses in build_first_pass_query(query, statistics)
    )
    return QueryPlan(
        terms,
        words,
        [*program, round(intercept * _UNITS)],
        embedding,
        PriceRange(query.min_price, min(query.max_price, MAX_AMOUNT)) if has_price_range else None,
        scan=vector is not None and statistics.ad_count <= _MAX_SCANNED_AD_COUNT,
    )


def get_feature_weights(plan: QueryPlan) -> dict[str, float]:
    """Return the weight of each feature that the script computes, in its order. The intercept is not among them."""
    return {name: value / _UNITS for name, value in zip(Features._fields[:-1], plan.program, strict=False)}


def _encode_term(term: QueryTerm) -> Iterator[int]:
    yield from (hash_term(term.term), round(term.weight * _UNITS), hash_term(term.pair) if term.pair else -1)
    yield from (hash_term(term.rival), len(term.alternatives) << 3 | term.constraint << 1 | term.is_head)
    for alternative, strength in term.alternatives:
        yield from (hash_term(alternative), round(strength * _UNITS))


def _encode_vector(vector: Vector) -> tuple[str, float]:
    """Return one printable character per dimension, and the cosine that one unit of the script's dot product is."""
    scale = _MAX_CHARACTER_OFFSET / float(np.abs(vector).max())
    characters = np.rint(vector * scale + CONSTANTS["query_vector_offset"]).astype(np.uint8)
    return characters.tobytes().decode("ascii"), 1 / (scale * CONSTANTS["stored_vector_scale"])
