"""Inventories with labelled queries."""

from dataclasses import dataclass

from indexer.domain.records import Ad

PARTIAL_LABEL = 0.12
"""The label of a partial match, where an exact one has 1."""


@dataclass(frozen=True)
class JudgedQuery:
    """A query and the label of each ad, from 0 to 1. An ad that is not listed has 0."""

    key: str
    """Queries with the same key are in the same cross-validation fold."""
    text: str
    verbose_text: str
    """The same request as a sentence, or an empty string."""
    labels: dict[str, float]


@dataclass(frozen=True)
class JudgedSet:
    """An inventory and its queries."""

    ads: list[Ad]
    queries: list[JudgedQuery]
