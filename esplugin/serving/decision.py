"""The result of a match."""

from typing import Any, Literal

import msgspec

NoFillReason = Literal["no_candidates", "below_floor", "sensitive_page", "engine_unavailable"]
NO_FILL_MESSAGES: dict[NoFillReason, str] = {
    "no_candidates": "no eligible ad was found for its words",
    "below_floor": "no eligible ad is relevant enough, or those that are bid too little",
    "sensitive_page": "the page is about death, disaster, violent crime or grave illness",
    "engine_unavailable": "the engine didn't answer in time",
}


class MatchedAd(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An ad that won a position, with its scores and its price per click."""

    id: str
    relevance: float
    """In (0, 1]."""
    score: float
    """`relevance` times `bid`."""
    bid: float
    """The matched keyword's bid if it has one, else the ad's."""
    second_price: float
    """The minimum bid that would have retained the position, which is the cost of a click."""
    keyword: str | None = None
    title: str
    body: str = ""
    url: str | None = None
    image: str | None = None
    price: str | None = None
    """The product's price, for display."""
    advertiser: str | None = None
    family: str | None = None
    category: str | None = None
    attributes: dict[str, tuple[str, ...]] = {}
    extra: dict[str, Any] = {}


class Decision(msgspec.Struct, frozen=True, omit_defaults=True):
    """The winning ads for one request, best first."""

    id: str | None
    """The id of the page or query, if it has one."""
    ads: list[MatchedAd]
    reason: NoFillReason | None
    """Set if `ads` is empty."""
    typed: str | None = None
    """The original query, if its spelling was corrected."""
    corrected: str | None = None
    """The correction of `typed`."""
