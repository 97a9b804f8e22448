"""The options and the result of learning categories."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec


@dataclass(frozen=True, kw_only=True)
class CategoryOptions:
    """The options of `learn categories`."""

    taxonomy: str | os.PathLike[str] | Iterable[str] | None = None
    """The category names, or the path of a file of them."""


class CategoryReport(msgspec.Struct, frozen=True):
    """The result of `learn categories`. The field names are its JSON keys."""

    clicks: int
    """The number of distinct (user, query, item) clicks."""
    page_clicks: int = 0
    """The number of those whose item is an indexed page."""
    pages: int = 0
    given: int = 0
    """The number of pages with a provided category."""
    links: int = 0
    """The number of links between indexed pages."""
    categories: dict[str, int] = {}
    """The page count of each category, in descending order."""
    accuracy: float | None = None
    """The accuracy on held-out provided labels, or None if none could be held out."""
    signals: dict[str, float] = {}
    """Each signal's fraction of the total importance, in descending order."""

    def __str__(self) -> str:
        if not self.pages:
            return f"No pages are indexed yet. They will be labelled when they are, with these {self.clicks:,} clicks."
        return (
            f"Labelled {self.pages - self.given:,} pages from {self.given:,} given labels, "
            f"{self.links:,} links and {self.page_clicks:,} clicks."
        )
