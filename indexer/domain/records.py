"""The input records. `indexer.readers` validates and normalizes them."""

from datetime import datetime
from typing import Any, Literal, Self

from msgspec import UNSET, Struct, UnsetType


class Keyword(Struct, frozen=True):
    """A keyword or a negative. An ad stores each as `[exact]`, `"phrase"` or broad, with an optional `** BID`."""

    notation: str
    bid: float | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse the form that `str` returns."""
        notation, _, bid = text.partition(" ** ")
        return cls(notation, float(bid) if bid else None)

    def __str__(self) -> str:
        return self.notation if self.bid is None else f"{self.notation} ** {self.bid!r}"

    @property
    def match_type(self) -> Literal["exact", "phrase", "broad"]:
        """The match type that the notation specifies."""
        return "exact" if self.notation.startswith("[") else "phrase" if self.notation.startswith('"') else "broad"

    @property
    def words(self) -> str:
        """The text without brackets or quotes."""
        return self.notation if self.match_type == "broad" else self.notation[1:-1]


class Asset(Struct, frozen=True, omit_defaults=True):
    """One of a responsive ad's headlines or descriptions."""

    text: str
    pin: int | None = None
    """The only position, from 1, at which it may appear."""


class Override(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A value set by `pause`, `resume` or `bid`, which takes precedence while the file's value stays the same."""

    field: Literal["status", "bid", "keyword_bid"]
    keyword: str | None = None
    """The keyword of a `keyword_bid`, in match-type notation."""
    value: Literal["active", "paused"] | float
    file_value: Literal["active", "paused"] | float | UnsetType | None = UNSET
    """None for a keyword with no bid of its own. If unset, it is unknown, and the next file's value is adopted."""


class Ad(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An ad, with its creative, bids and eligibility rules."""

    id: str
    title: str
    body: str = ""
    headlines: tuple[Asset, ...] = ()
    descriptions: tuple[Asset, ...] = ()
    """A responsive ad is matched on all of these, and served with those that best match the request."""
    url: str | None = None
    image: str | None = None
    price: str | None = None
    """For display, such as `19.99 USD`."""
    advertiser: str | None = None
    family: str | None = None
    bid: float = 1.0
    keywords: tuple[str, ...] = ()
    negatives: tuple[str, ...] = ()
    status: Literal["active", "paused"] = "active"
    start: datetime | None = None
    """The start of the ad's schedule, inclusive."""
    end: datetime | None = None
    """The end of the ad's schedule, exclusive."""
    in_stock: bool = True
    category: str | None = None
    attributes: dict[str, tuple[str, ...]] = {}
    """The values that a request's `filters` are tested against."""
    targeting: dict[str, tuple[str, ...]] = {}
    """For each name, the request must have one of these values."""
    excluded: dict[str, tuple[str, ...]] = {}
    """The request must have none of these."""
    loaded_from: str | None = None
    """The campaign or product feed that contains the ad, as `campaign:NAME` or `feed:NAME`."""
    original_id: str | None = None
    """The id in the advertiser's file, if another advertiser's ad already had it and `id` therefore differs."""
    overrides: tuple[Override, ...] = ()
    """`status`, `bid` and `keywords` already contain these values."""
    extra: dict[str, Any] = {}
    """Unrecognized columns, which are stored but not indexed."""


def build_item_name(kind: str, key: str) -> str:
    """Return an event's `item` for `key`, qualified by `kind` because ads and pages often share numeric ids."""
    return f"{kind}\t{key}"  # No id contains a tab.


def get_item_key(kind: str, item: str) -> str:
    """Return the id or URL of `item` among the `ads` or `pages`. For an item of the other kind, no record has it."""
    return item.removeprefix(build_item_name(kind, ""))


def get_item_label(item: str) -> str:
    """Return `item` as it appears in the log, without its kind."""
    return item.rpartition("\t")[2]


class Link(Struct, frozen=True, omit_defaults=True, gc=False):
    """A hyperlink on a page."""

    url: str
    anchor: str = ""
    context: str = ""
    """The words around the link."""


class Page(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A publisher's page."""

    id: str
    url: str | None = None
    title: str = ""
    text: str = ""
    author: str | None = None
    links: tuple[Link, ...] = ()
    category: str | None = None
    sensitive: bool | None = None
    """The publisher's label, which overrides the classifier."""
    extra: dict[str, Any] = {}


class Query(Struct, frozen=True, kw_only=True):
    """A search query."""

    id: str
    text: str


class Qrel(Struct, frozen=True, kw_only=True):
    """A relevance judgment of an ad for a query or page. Grade 0 is irrelevant."""

    query_id: str
    ad_id: str
    grade: int
