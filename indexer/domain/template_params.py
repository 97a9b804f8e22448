"""The parameters of the search templates in `mappings/templates`. docs/template.md documents them for users."""

from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from indexer.domain.types import Json


class WeightedTerm(Struct, frozen=True, gc=False):
    """A term of a topic, and its weight."""

    term: str
    weight: float


class Condition(Struct, frozen=True):
    """An attribute name with its accepted values (in `filters`) or its actual values (in `context`)."""

    name: str
    values: list[str]


class AvoidParams(Struct, frozen=True, omit_defaults=True):
    """The brands and product types that a page complains about."""

    brands: list[str] = []
    products: list[str] = []


class SkipParams(Struct, frozen=True):
    """The keys of the families and advertisers that have reached their caps."""

    families: list[str] = []
    advertisers: list[str] = []
    digests: list[str] = []
    """Digests of the keys that are too long to send. `search_ads` computes them."""


class PriceRange(Struct, frozen=True):
    """The inclusive price limits that a query states."""

    min: float
    max: float


class QueryPlan(Struct, frozen=True, omit_defaults=True):
    """A query as `indexer.models.relevance` has analyzed it. Callers of the template treat it as opaque."""

    first_pass_terms: list[WeightedTerm]
    first_pass_words: list[WeightedTerm]
    program: list[int]
    """The model's weights and the query's terms, for the rescoring script."""
    embedding: str = ""
    price_range: PriceRange | None = None
    scan: bool = False
    """Whether ads that share no term with the query are candidates too."""


class TemplateParams(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Any subset of the template parameters. None means absent, so that the template's default applies.

    A page, a query and a user each store a subset as `match_params`. A search merges those with `|`.
    """

    # From a query.
    query: str | None = None
    spelled: bool | None = None
    """Whether spelling was already handled, so that the template ignores the ads' `misspellings`."""
    typed: str | None = None
    """The original query, if `query` is a correction of it."""
    truncated: bool | None = None
    plan: QueryPlan | None = None

    # From a page. A verbose query also has a `confidence`.
    terms: list[WeightedTerm] | None = None
    """The terms that the lexical rankers score by."""
    leads: list[WeightedTerm] | None = None
    """The terms that retrieve ads other than the stored candidates."""
    candidate_keys: list[str] | None = None
    """The `content_key` of each stored candidate, by descending relevance."""
    candidate_scores: str | None = None
    confidence: float | None = None
    """The relevance of the first candidate."""
    cutoff: float | None = None
    """The relevance that an ad may have without being a stored candidate."""
    vector: str | None = None
    vector_weight: float | None = None
    term_weights: str | None = None
    mean_length: float | None = None
    top_score: float | None = None
    about: str | None = None
    """The tokens that negatives are tested against."""
    languages: list[str] | None = None
    avoid: AvoidParams | None = None
    sensitive: bool | None = None
    category_path: list[str] | None = None
    category_confidence: float | None = None
    thin: bool | None = None
    """Whether the page has too little text, and is matched by its category."""
    phrases: list[str] | None = None

    # From a user.
    segments: list[str] | None = None
    interests: str | None = None

    # From the match options and the auction.
    size: int | None = None
    floor: float | None = None
    window: int | None = None
    reserve: float | None = None
    filters: list[Condition] | None = None
    context: list[Condition] | None = None
    blocked: list[str] | None = None
    require_phrase: bool | None = None
    topic_only: bool | None = None
    skip: SkipParams | None = None
    search: bool | None = None
    """Whether to search beyond a page's stored candidates."""

    # For explanations, evaluation and self-tests.
    ignore_bids: bool | None = None
    only: str | None = None
    """The id of the one ad to score, whose failed checks are reported by name."""
    part: str | None = None
    """The component of relevance to return as the score."""
    settings_index: str | None = None

    # For the `neighbours` template.
    title_terms: list[WeightedTerm] | None = None
    """Keys of the ads' `query_terms` field."""
    any_ad: bool | None = None
    """Whether ads that have none of the `terms` are returned too."""
    excluded_keys: list[str] | None = None

    @classmethod
    def from_json(cls, params: Json) -> Self:
        """Convert decoded JSON, such as a document's `match_params`."""
        return msgspec.convert(params, cls)

    def to_json(self) -> Json:
        """Return the parameters that are present, as JSON types."""
        params: Json = msgspec.to_builtins(self)
        return params

    def replace(self, **changes: Any) -> Self:
        """Return a copy with `changes` applied. A value of None removes the parameter."""
        return replace(self, **changes)

    def __or__(self, other: TemplateParams) -> Self:
        """Return the union of both sets of parameters. Those of `other` take precedence."""
        fields = zip(other.__struct_fields__, astuple(other), strict=True)
        return replace(self, **{name: value for name, value in fields if value is not None})
