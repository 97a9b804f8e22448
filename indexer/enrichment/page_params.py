"""Builds a page's `match_params`. `mappings/scripts/page.painless` decodes the packed strings."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from indexer.domain.records import Page
from indexer.domain.types import Json
from indexer.models.profiles.cascade import CascadeResult
from indexer.models.profiles.feedback import Ranking
from indexer.models.profiles.subjects import extract_page_subjects
from indexer.models.relevance.signature import hash_term
from indexer.numeric.vectors import STORED_VECTOR_SCALE, Vector
from mappings import CONSTANTS

MAX_CANDIDATE_COUNT = 80
"""Less than the default window, which leaves room for ads that were added after the page was profiled."""
_DIGIT_BITS, _ZERO_DIGIT = 6, 48
"""A packed integer has one character per six bits, most significant first."""
_HASH_DIGITS, _NUMBER_DIGITS, _NUMBER_SCALE = 5, 3, 4096
"""A weight or a difference of log odds is a fixed-point number under 64."""
_ZERO_COMPONENT, _MAX_COMPONENT = CONSTANTS["query_vector_offset"], 45
_MAX_SUBJECT_TERMS = 12
"""The number of a page's top terms that negatives are tested against. All its words would exclude most ads."""
_MAX_SUBJECT_CHARACTERS = 50_000
_ISO_639_1_CODES = {"und": [], "nb": ["nb", "no"], "fil": ["tl"], "sh": ["bs", "hr", "sr"]}
"""For the detected languages whose wordfreq code differs from the codes that ads target."""


def build_match_params(page: Page, result: CascadeResult, is_sensitive: bool, language: str) -> Json:
    """Return the template parameters of `page`. A rule that does not apply is omitted, and so renders no clause."""
    rules = {
        "avoid": msgspec.to_builtins(result.exclusions),
        "sensitive": is_sensitive,
        "thin": result.stage == "category",
        "languages": _ISO_639_1_CODES.get(language, [language]),
    }
    params = _build_topic_params(page, result.ranking, result.source_terms)
    return params | {name: value for name, value in rules.items() if value}


def build_topic_overrides(page: Page, result: CascadeResult, match_params: Json) -> Json:
    """Return the parameters that replace those in `match_params` to match `page` by its topic alone."""
    if result.ranking is result.baseline_ranking and result.stage != "category":
        return {}
    params = _build_topic_params(page, result.baseline_ranking, result.baseline_terms) | {"thin": False}
    return {name: value for name, value in params.items() if value != match_params.get(name, False)}


def _format_terms(weights: Mapping[str, float]) -> list[Json]:
    """Return `weights` in the form of the template parameter `terms`."""
    return [{"term": term, "weight": round(weight, 3)} for term, weight in weights.items()]


def encode_ranking(ranking: Ranking) -> Json:
    """Return the template parameters from which the script computes the relevance of any ad."""
    count = MAX_CANDIDATE_COUNT
    keys = [ad.key for ad in ranking.neighbours[:count]]
    deficits = _encode_numbers([ranking.top_score - score for score in ranking.scores[:count]])
    hashes = _encode_integers([*map(hash_term, ranking.term_weights)], _HASH_DIGITS)
    term_weights = _encode_numbers([*ranking.term_weights.values()])
    return _encode_vector(ranking.vector) | {
        "terms": _format_terms(ranking.terms),
        "leads": _format_terms(ranking.retrieval_terms),
        "confidence": round(ranking.confidence, 4),
        "top_score": round(ranking.top_score, 4),
        "term_weights": "".join(sorted(map(str.__add__, hashes, term_weights, strict=True))),
        "mean_length": round(ranking.mean_length, 2),
        "candidate_keys": keys,
        "candidate_scores": "".join(f" {key}{deficit}" for key, deficit in zip(keys, deficits, strict=True)),
        "cutoff": round(min(map(ranking.compute_relevance, ranking.scores[: count + 1][-1:]), default=0), 4),
    }


def _build_topic_params(page: Page, ranking: Ranking, terms: Sequence[str]) -> Json:
    text = page.text[:_MAX_SUBJECT_CHARACTERS]
    subjects = extract_page_subjects(page.title, text, tuple(terms[:_MAX_SUBJECT_TERMS]))
    return encode_ranking(ranking) | {"about": " ".join(subjects)}


def _encode_vector(vector: Vector | None) -> Json:
    """One character per dimension, which a template renders much faster than a list of numbers."""
    if vector is None:
        return {"vector": "", "vector_weight": 0}
    step = float(np.abs(vector).max()) / _MAX_COMPONENT
    characters = (np.rint(vector / step) + _ZERO_COMPONENT).astype(np.uint8).tobytes().decode("ascii")
    return {"vector": characters, "vector_weight": float(f"{step / STORED_VECTOR_SCALE:.4g}")}


def _encode_numbers(values: Sequence[float]) -> list[str]:
    maximum = (1 << _DIGIT_BITS * _NUMBER_DIGITS) - 1
    return _encode_integers([min(maximum, round(value * _NUMBER_SCALE)) for value in values], _NUMBER_DIGITS)


def _encode_integers(values: Sequence[int], digit_count: int) -> list[str]:
    shifts = _DIGIT_BITS * np.arange(digit_count)[::-1]
    digits = np.array(values, np.int64)[:, None] >> shifts & (1 << _DIGIT_BITS) - 1
    text = (digits + _ZERO_DIGIT).astype(np.uint8).tobytes().decode("ascii")
    return [text[start : start + digit_count] for start in range(0, len(text), digit_count)]
