"""Separates a stored document's original record from its learned fields."""

import msgspec

from indexer.domain.records import Ad, Page
from indexer.domain.template_params import TemplateParams
from indexer.domain.types import Json

CATEGORY_FIELDS = ("category", "category_confidence", "category_source", "category_path")
LEARNED_FIELDS = (*CATEGORY_FIELDS, "misspellings", "corrected", "segments", "affinities")
"""The fields that the learners write."""


def parse_record[R: (Ad, Page)](document: Json, record_type: type[R]) -> R:
    """Return the record from which `document` was built. It excludes a predicted category."""
    return msgspec.convert(document | {"category": None} if has_predicted_category(document) else document, record_type)


def has_predicted_category(document: Json) -> bool:
    """Return whether the category of `document` comes from a model, not from its record."""
    return bool(document.get("category_source", "given") != "given")


def get_learned_fields(document: Json) -> Json:
    """Return the `LEARNED_FIELDS` that `document` has."""
    return {name: document[name] for name in LEARNED_FIELDS if name in document}


def build_category_path(category: str) -> list[str]:
    """Return the prefixes and segments of `category`: `sports`, `sports > golf` and `golf` for `Sports > Golf`."""
    segments = [segment.strip() for segment in category.lower().split(" > ")]
    prefixes = (" > ".join(segments[:depth]) for depth in range(1, len(segments) + 1))
    return [*dict.fromkeys([*prefixes, *segments])]


def merge_category_params(match_params: Json, document: Json) -> Json:
    """Return a page's stored `match_params` with the current category of its `document`."""
    params = TemplateParams.from_json(match_params).replace(
        category_path=document.get("category_path"), category_confidence=document.get("category_confidence")
    )
    return params.to_json()
