"""Removes the learners' output from exported rows, so that a reload does not treat it as user input."""

from collections.abc import Mapping
from typing import Any

LEARNED_COLUMNS = frozenset(
    {"learned", "misspellings", "corrected", "segments", "category_confidence", "category_source"}
)
"""The columns that hold learned values, in a row whose `learned` is true."""


def strip_learned_fields(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the row `fields` without its learned columns, and without `category` if that was predicted."""
    if "learned" not in fields and "category_source" not in fields:
        return fields
    learned = LEARNED_COLUMNS if str(fields.get("learned")).strip().lower() == "true" else frozenset()
    source = fields.get("category_source")
    if source in ("learned", "taxonomy") or (learned and source and source != "given"):
        learned |= {"category"}
    return {name: value for name, value in fields.items() if name not in learned}
