"""`MatchOptions`, from which the Python keyword arguments, the command's options and the HTTP schema derive."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta
from msgspec.structs import astuple, fields, force_setattr

from indexer.domain.constraints import validate_argument
from indexer.domain.errors import InputError
from indexer.domain.limits import MAX_BID, MAX_LABEL_BYTES
from indexer.domain.normalization import normalize_advertiser
from indexer.domain.template_params import Condition, TemplateParams
from indexer.domain.values import format_value, parse_text
from indexer.storage.template_defaults import get_default, get_window_size

MAX_SIZE = 100
MAX_WINDOW = 2_000
MAX_CONDITIONS = 200
"""Applies to each of `filters`, `context` and `blocked`. Together they stay under the engines' clause limit."""
MAX_VALUES = 10_000
"""Applies to the total over all `filters`, and to the total over all `context`."""
MAX_CONDITION_BYTES = 480_000
"""The part of Elasticsearch's limit of 1 MB for a rendered template that filters, context and blocked may take."""
_LANGUAGE_RENDER_COUNT = 6
"""A context name is rendered by two checks for each of a page's language codes, of which there are at most three."""

Ranker = Literal["hybrid", "bm25", "lm", "tfidf"]
RANKERS: tuple[Ranker, ...] = get_args(Ranker)
Label = Annotated[str, Meta(max_length=MAX_LABEL_BYTES)]
AttributeValue = Label | int | float | bool
Attributes = Annotated[
    dict[Label, AttributeValue | Annotated[list[AttributeValue], Meta(max_length=MAX_VALUES)]],
    Meta(max_length=MAX_CONDITIONS),
]
MatchArguments = dict[str, Any]
"""Keyword arguments for `MatchOptions`, and so for `Plugin.match`."""


class MatchOptions(msgspec.Struct, frozen=True):
    """The options of a match, for a page, a query or a text. None selects the search template's default.

    Each annotation holds the option's constraints and its help text. Construction raises `InputError` if a constraint
    is violated. From Python, any mapping or collection may replace a dict or a list; their values become strings.
    """

    size: Annotated[int, Meta(ge=1, le=MAX_SIZE, description="The maximum number of ads.")] = 3
    ranker: Annotated[Ranker, Meta(description="The relevance model. All but hybrid are lexical.")] = "hybrid"
    floor: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Meta(description="The minimum relevance. Default: 0.3 for hybrid, else 0."),
    ] = None
    window: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_WINDOW)] | None,
        Meta(description="The number of candidates in the auction. Default: 100, or 200 for a query."),
    ] = None
    reserve: Annotated[
        Annotated[float, Meta(ge=0, le=MAX_BID)] | None, Meta(description="The minimum bid and price. Default: 0.01.")
    ] = None
    per_advertiser: Annotated[
        int, Meta(ge=1, le=MAX_SIZE, description="The maximum number of ads from one advertiser.")
    ] = 2
    filters: Annotated[Attributes, Meta(description="Attributes that an ad must have: one value of each name.")] = {}
    context: Annotated[Attributes, Meta(description="Attributes of this request, for the ads' targeting.")] = {}
    blocked: Annotated[
        list[Label], Meta(max_length=MAX_CONDITIONS, description="Advertisers to exclude, besides the blocklist.")
    ] = []
    require_phrase: Annotated[bool, Meta(description="An ad with keywords needs one of them on the page.")] = False
    user: Annotated[str | None, Meta(description="Boost the ads that suit this user's segments.")] = None
    spelling: Annotated[bool, Meta(description="Correct the spelling of a query.")] = True
    topic_only: Annotated[
        bool, Meta(description="Ignore a page's intentions and complaints, and whether it is sensitive.")
    ] = False

    def __post_init__(self) -> None:
        if self.filters != {} or self.context != {} or self.blocked != []:
            force_setattr(self, "filters", _parse_attributes("filters", self.filters))
            force_setattr(self, "context", _parse_attributes("context", self.context))
            force_setattr(self, "blocked", _parse_advertisers(self.blocked))
        for field, value in zip(OPTION_FIELDS, astuple(self), strict=True):
            is_empty_default = field.default_factory is not msgspec.NODEFAULT and not value
            if value is not field.default and not is_empty_default:
                force_setattr(self, field.name, validate_argument(field.name, value, field.type))
        if self.window is not None and self.window < self.size:
            raise InputError(f"window must be an integer from size ({self.size}) to {MAX_WINDOW:,}, got {self.window}.")

    @property
    def template_name(self) -> str:
        """The ranker's stored template, without the prefix."""
        return "match" if self.ranker == "hybrid" else f"match-{self.ranker}"

    @property
    def reserve_price(self) -> float:
        """`reserve`, or the template's default."""
        return get_default("reserve") if self.reserve is None else self.reserve

    def get_window_size(self, params: TemplateParams) -> int:
        """Return the number of ads that a search with `params` rescores."""
        return self.window or get_window_size(self.template_name, params)

    def to_params(self) -> TemplateParams:
        """Return the template parameters. Raise `InputError` if the conditions exceed `MAX_CONDITION_BYTES`."""
        params = TemplateParams(
            floor=self.floor, window=self.window, reserve=self.reserve, topic_only=self.topic_only or None
        )
        if not (self.filters or self.context or self.blocked):
            return params
        filters = _build_conditions(self.filters)
        # An empty filter matches no ad, but an empty context attribute is the same as none.
        context = [_add_base_languages(condition) for condition in _build_conditions(self.context) if condition.values]
        blocked = [normalize_advertiser(advertiser) for advertiser in self.blocked]
        _validate_rendered_size(filters, context, blocked)
        return params.replace(filters=filters or None, context=context or None, blocked=blocked or None)


OPTION_FIELDS = fields(MatchOptions)
"""The name, annotated type and default of each option, in order."""


def _parse_attributes(parameter: str, attributes: object) -> dict[str, list[str]]:
    if not isinstance(attributes, Mapping):
        raise InputError(f"{parameter} must be a dict of names and values, got {format_value(attributes)}.")
    parsed: dict[str, list[str]] = {}
    value_count = 0
    for name, value in attributes.items():
        is_collection = isinstance(value, Iterable) and not isinstance(value, str)
        values = [*value] if is_collection else [] if value is None else [value]
        if (value_count := value_count + len(values)) > MAX_VALUES:
            raise InputError(f"{parameter} may have at most {MAX_VALUES:,} values, got {value_count:,} or more.")
        # `_build_conditions` trims the name: two names that differ only in padding remain two conditions.
        key = name if isinstance(name, str) else _parse_label(parameter, name)
        parsed[key] = [_parse_label(parameter, item) for item in values]
    return parsed


def _parse_advertisers(advertisers: object) -> list[str]:
    if isinstance(advertisers, str) or not isinstance(advertisers, Iterable):
        raise InputError(f"blocked must be a list of advertisers, got {format_value(advertisers)}.")
    return [_parse_label("blocked", advertiser) for advertiser in advertisers]


def _parse_label(parameter: str, value: object) -> str:
    """Return `value` in the form in which the readers store an ad's attributes."""
    try:
        return parse_text(value, limit=MAX_LABEL_BYTES)
    except ValueError as error:
        raise InputError(f"An item of {parameter} {error}.") from None


def _build_conditions(attributes: Mapping[str, Any]) -> list[Condition]:
    return [Condition(parse_text(name), values) for name, values in attributes.items()]


def _add_base_languages(condition: Condition) -> Condition:
    """Return a `language` condition with `fr` added for `fr-CA`. Return any other condition unchanged."""
    if condition.name.lower() != "language":
        return condition
    base_languages = (re.split("[-_]", tag)[0] for tag in condition.values)
    return Condition(condition.name, [*dict.fromkeys([*condition.values, *base_languages])])


def _validate_rendered_size(filters: list[Condition], context: list[Condition], blocked: list[str]) -> None:
    byte_count = (
        _count_pair_bytes(filters)
        + 2 * _count_pair_bytes(context)
        + _LANGUAGE_RENDER_COUNT * _count_list_bytes([condition.name for condition in context])
        + _count_list_bytes(blocked)
    )
    if byte_count > MAX_CONDITION_BYTES:
        raise InputError(
            f"filters, context and blocked may take at most {MAX_CONDITION_BYTES:,} bytes together, as JSON strings "
            f"of name=value and with context counted twice, got {byte_count:,}."
        )


def _count_pair_bytes(conditions: list[Condition]) -> int:
    """Return an upper bound on the size of the rendered `"name=value", ` strings."""
    return sum(
        _count_list_bytes(condition.values) + len(condition.values) * (len(msgspec.json.encode(condition.name)) - 1)
        for condition in conditions
    )


def _count_list_bytes(strings: list[str]) -> int:
    return len(msgspec.json.encode(strings)) + len(strings)
