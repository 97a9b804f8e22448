"""The documents of the events index: one tagged union, whose tag is the field `action`."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from indexer.domain.normalization import normalize_advertiser, normalize_user

type RequestSource = Literal["query", "page", "text"]

PERSONAL_FIELDS = ("user", "client", "query", "page")
"""The fields that erasure and retention remove from an event. Billing doesn't depend on them."""


class _BaseEvent(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="action"):
    id: str
    """Derived from what happened, so that the engine stores a resent event only once."""
    time: int
    """Unix time in milliseconds."""
    decision: str
    """The key that joins a decision to its impressions and clicks."""
    source: RequestSource
    user: str | None = None
    client: str | None = None
    """A keyed hash of an untrusted caller's address, or of the `client` that a trusted caller named."""
    trusted: bool | None = None
    """Whether the caller who requested the decision was trusted, if that is known."""
    query: str | None = None
    page: str | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "user", normalize_user(self.user or "") or None)


class DecisionEvent(_BaseEvent, frozen=True, kw_only=True, tag="decision"):
    """A request for ads, and its result."""

    ads: list[str]
    filled: int
    """1 if `ads` is not empty, else 0."""
    ranker: str | None = None
    reason: str | None = None


class _AdEvent(_BaseEvent, frozen=True, kw_only=True):
    ad: str
    advertiser: str | None = None
    advertiser_key: str | None = None
    """Always derived from `advertiser`."""
    place: int
    """The ad's position in the decision, from 1."""
    clicked: int
    """1 for a click and 0 for an impression, so that the mean is a rate."""

    def __post_init__(self) -> None:
        super().__post_init__()
        force_setattr(self, "advertiser_key", normalize_advertiser(self.advertiser or "") or None)


class ImpressionEvent(_AdEvent, frozen=True, kw_only=True, tag="impression"):
    """An ad of a decision was seen."""


class ClickEvent(_AdEvent, frozen=True, kw_only=True, tag="click"):
    """An ad of a decision was clicked, and is billed."""

    cost: float
    cost_micros: int
    """`cost` in millionths, which sum exactly."""


type StoredEvent = DecisionEvent | ImpressionEvent | ClickEvent
