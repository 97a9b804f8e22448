"""Request and response bodies. Their constraints are validated during decoding, and published in the OpenAPI schema."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, defstruct
from msgspec.structs import astuple

from esplugin.serving.decision import Decision
from esplugin.serving.options import OPTION_FIELDS
from esplugin.tracking.schemas import ClientId, DecisionContext, Event, EventResult, Id, Name, PageKey, RequestSchema
from indexer.domain.limits import MAX_BID, MIN_BID

MAX_TEXT_CHARACTERS = 200_000
MAX_BATCH_SIZE = 1_000

Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARACTERS, description="Any text, analyzed as a page")]

if TYPE_CHECKING:
    _OptionsBase = DecisionContext
else:
    # Every option is nullable and defaults to None, so that `PublicPolicy` can tell which ones the caller provided.
    _OptionsBase = defstruct(
        "_OptionsBase",
        [
            (field.name, field.type | None, None)
            for field in OPTION_FIELDS
            if field.name not in DecisionContext.__struct_fields__
        ],
        bases=(DecisionContext,),
        frozen=True,
        kw_only=True,
    )


class BaseMatchRequest(_OptionsBase, frozen=True, kw_only=True):
    """The arguments of `Plugin.match`: a query, a page or a text, and the fields of `MatchOptions`."""

    text: Text | None = None

    def to_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments for `Plugin.match` that the caller provided."""
        fields = zip(BaseMatchRequest.__struct_fields__, astuple(self), strict=False)  # A subclass's fields come last.
        return {name: value for name, value in fields if value is not None}


class MatchRequest(BaseMatchRequest, frozen=True, kw_only=True):
    """A request for ads. Exactly one of `query`, `page` and `text` is required."""

    log: Annotated[bool, Meta(description="If false, the decision is not logged and has no id")] = True
    client: ClientId | None = None


class ExplainRequest(BaseMatchRequest, frozen=True, kw_only=True):
    """A request to explain one ad's outcome. Exactly one of `query`, `page` and `text` is required."""

    ad: Id


class MatchResponse(Decision, frozen=True, kw_only=True):
    """The matched ads, or the reason why there are none."""

    decision: Annotated[str | None, Meta(description="The id to send with impressions and clicks")]


class ProfileRequest(RequestSchema, frozen=True):
    """A request for a page's profile. Exactly one of `page` and `text` is required."""

    page: PageKey | None = None
    text: Text | None = None
    title: Name = ""


class DecisionResponse(Struct, frozen=True):
    """The id to send with the impressions and clicks of a logged decision."""

    decision: str


class EventsRequest(RequestSchema, frozen=True):
    """A batch of impressions and clicks."""

    events: Annotated[list[Event], Meta(max_length=MAX_BATCH_SIZE)]


class EventsResponse(Struct, frozen=True):
    """One result for each event, in the order of the request."""

    outcomes: list[EventResult]


class PagesRequest(RequestSchema, frozen=True):
    """A batch of page records, each with its text or HTML."""

    pages: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=MAX_BATCH_SIZE)]


class AdRequest(RequestSchema, frozen=True, kw_only=True):
    """Identifies one ad."""

    ad: Id
    advertiser: Annotated[Name | None, Meta(description="If set, `ad` may be the id in the advertiser's file")] = None


class BidRequest(AdRequest, frozen=True):
    """A new bid for an ad, or for one of its keywords."""

    amount: Annotated[float, Meta(ge=MIN_BID, le=MAX_BID)]
    keyword: Name | None = None


class DeleteRequest(RequestSchema, frozen=True):
    """Identifies the ad, page or user to delete."""

    kind: Literal["ad", "page", "user"]
    id: Id


class HealthResponse(Struct, frozen=True):
    """The availability of the engine."""

    status: Literal["ok", "engine_unavailable"]
    trusted: Annotated[bool, Meta(description="Whether this caller may use every route")]


class EmptyResponse(Struct, frozen=True):
    """The change has taken effect."""


class ErrorResponse(Struct, frozen=True):
    """The body of every error."""

    error: str
