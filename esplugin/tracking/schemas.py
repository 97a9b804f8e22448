"""What callers report to the event logger, and its results. The stored documents are in `indexer.domain.events`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from esplugin.serving.decision import NoFillReason
from esplugin.serving.options import MAX_SIZE
from esplugin.serving.params import MAX_QUERY_CHARACTERS
from indexer.domain.limits import MAX_BID, MAX_ID_BYTES, MAX_LABEL_BYTES

MAX_NAME_CHARACTERS = MAX_LABEL_BYTES // 4  # A character takes up to four bytes.

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_BYTES)]
Name = Annotated[str, Meta(max_length=MAX_NAME_CHARACTERS)]
Query = Annotated[str, Meta(max_length=MAX_QUERY_CHARACTERS, description="A search query")]
PageKey = Annotated[str, Meta(min_length=1, max_length=2_000, description="An indexed page's id or URL, never fetched")]
ClientId = Annotated[
    str,
    Meta(
        max_length=MAX_ID_BYTES, description="The session id or IP address of a visitor with no `user`. Stored hashed"
    ),
]
IgnoreReason = Literal["forged", "expired", "not_in_decision", "repeated"]


class RequestSchema(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of the structs that are decoded from a caller's input. An unknown field is an error."""


class DecisionContext(RequestSchema, frozen=True, kw_only=True):
    """The fields of a request that are logged with its decision."""

    query: Query | None = None
    page: PageKey | None = None
    user: Id | None = None

    def __post_init__(self) -> None:
        if self.user and (byte_count := len(self.user.encode())) > MAX_ID_BYTES:
            raise ValueError(f"user must be at most {MAX_ID_BYTES} bytes, got {byte_count}")


class ServedAd(RequestSchema, frozen=True):
    """An ad that the caller selected with the search template."""

    id: Id
    advertiser: Name | None = None
    second_price: Annotated[float, Meta(ge=0, le=MAX_BID, description="The cost of a click")] = 0


class DecisionRequest(DecisionContext, frozen=True, kw_only=True):
    """A decision that the caller made with the search template."""

    ads: Annotated[list[ServedAd], Meta(max_length=MAX_SIZE)]
    reason: NoFillReason | None = None
    client: ClientId | None = None


class Event(RequestSchema, frozen=True):
    """An impression or a click on one ad of a decision."""

    decision: str
    action: Literal["impression", "click"]
    ad: Id


class EventResult(Struct, frozen=True):
    """Whether an event was counted, and the reason if it was ignored."""

    accepted: bool
    reason: IgnoreReason | None
