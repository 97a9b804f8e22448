"""The facts that a row of a campaign file states, and the entity that they apply to."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from indexer.domain.records import Asset, Keyword

EntityLevel = Literal["account", "campaign", "group", "list"]
FactKind = Literal[
    "defined", "invalid", "note", "paused", "paused by default", "bid", "max bid", "start", "end",
    "ad", "removed ad", "keyword", "removed keyword", "negative", "list",
    "location", "excluded location", "language", "network", "excluded network", "default excluded network",
    "restriction", "criterion", "targeting mode", "observation mode",
]  # fmt: skip


class EntityPath(Struct, frozen=True, kw_only=True):
    """The entity that a row refers to, by names, ids or both. A missing component is empty."""

    source: str
    account: str = ""
    campaign: str = ""
    campaign_id: str = ""
    group: str = ""
    group_id: str = ""
    shared_list: str = ""

    @property
    def level(self) -> EntityLevel:
        """The most specific level that the path identifies."""
        if self.group or self.group_id:
            return "group"
        if self.campaign or self.campaign_id:
            return "campaign"
        return "list" if self.shared_list else "account"


class Fact(Struct, frozen=True):
    """One property of the entity at `level` of a row's path.

    A `restriction` always restricts the entity's ads. A `criterion`, such as an audience, does so only if it is in
    `targeting mode` and not in `observation mode`. `invalid` marks an entity that has a rejected row.
    """

    level: EntityLevel
    kind: FactKind
    value: Any = True


Facts = Iterator[Fact]


class KeywordEntry(Struct, frozen=True):
    """A positive keyword, with the status, final URL and vendor's id from its row."""

    keyword: Keyword
    paused: bool = False
    url: str | None = None
    id: str = ""


class KeywordRemoval(Struct, frozen=True):
    """The removal of a keyword that another row may list as active. Any field that the row omits is empty."""

    id: str
    words: str
    match_type: str


class Creative(Struct, frozen=True, kw_only=True):
    """The fields of an ad's own row, without those that it inherits."""

    id: str = ""
    headlines: tuple[Asset, ...]
    descriptions: tuple[Asset, ...]
    responsive: bool
    url: str | None = None
    path: str = ""
    paused: bool = False
