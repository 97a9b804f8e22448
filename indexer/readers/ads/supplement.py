"""Builds ads from parsed fields, with the bids, advertiser and negatives that the user supplies beside the files."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from indexer.domain.errors import InputError
from indexer.domain.limits import MIN_BID
from indexer.domain.records import Ad, Keyword
from indexer.domain.values import parse_label
from indexer.readers.ads.bids import BidTable
from indexer.readers.ads.restrictions import get_pause_reason
from indexer.readers.dialect import Dialect
from indexer.readers.fields.amounts import parse_bid
from indexer.readers.fields.keywords import merge_negatives
from indexer.readers.notes import NoteCollector
from indexer.readers.schemas import build_ad

MISSING_BID = 0.0
"""The bid of an ad that has none, until `resolve_missing_bids` has seen the other ads. Valid bids are positive."""
OMITTED_BID = -1.0
"""The same for a row in the native format that has no bid field at all, and so asks for the default."""
DEFAULT_BID = 1.0


def is_bid_missing(ad: Ad) -> bool:
    """Return whether the bid of `ad` is still `MISSING_BID` or `OMITTED_BID`."""
    return ad.bid <= MISSING_BID


@dataclass(frozen=True)
class Supplement:
    """The values that advertisers' files omit, from the options of `index`."""

    bids: str | os.PathLike[str] | None = None
    """A table of bids by id, family, brand or category, which override the ads' bids."""
    default_bid: float | str | None = None
    """The bid of the ads that have none."""
    advertiser: str | None = None
    """The advertiser of the ads that have none."""
    negatives: Sequence[str | os.PathLike[str]] | str | os.PathLike[str] = ()
    """One or more files whose keywords are all negatives."""

    def get_negative_paths(self) -> list[Path]:
        """Return `negatives` as a list of paths."""
        paths = self.negatives or ()
        return [Path(paths)] if isinstance(paths, str | os.PathLike) else [*map(Path, paths)]


class AdBuilder:
    """Builds each ad of a load, from any format. An invalid `supplement` raises `InputError`."""

    def __init__(
        self, supplement: Supplement, dialect: Dialect, waived_restrictions: frozenset[str], notes: NoteCollector
    ) -> None:
        self.waived_restrictions, self._notes = waived_restrictions, notes
        self._bid_table = None if supplement.bids is None else BidTable(Path(supplement.bids), dialect)
        try:
            self.advertiser = parse_label(supplement.advertiser)
        except ValueError as error:
            raise InputError(f"--advertiser {error}") from None
        try:
            self.default_bid = None if supplement.default_bid is None else parse_bid(dialect, supplement.default_bid)
        except ValueError as error:
            raise InputError(f"--default-bid {error}") from None
        self.negatives: tuple[str, ...] = ()
        """The negatives to add to every ad. The caller sets them after reading the `--negatives` files."""

    def build_native_ad(self, fields: dict[str, Any]) -> Ad:
        """Return the ad for a row in the native format, or raise `ValueError`. `fields` is modified."""
        is_bid_omitted = "bid" not in fields
        self._apply_supplement(fields)
        if is_bid_omitted and fields["bid"] == MISSING_BID:
            fields["bid"] = OMITTED_BID
        return build_ad(fields)

    def build_vendor_ad(
        self, fields: dict[str, Any], restrictions: Iterable[str] = (), pause_reasons: Sequence[str] = ()
    ) -> Ad:
        """Return the ad for a feed item or campaign row, or raise `ValueError`. `fields` is modified.

        The ad is paused if it has `pause_reasons`, or unenforceable `restrictions` that are not waived.
        """
        if restrictions:
            enforced = sorted(set(restrictions) - self.waived_restrictions)
            pause_reasons = [*pause_reasons, *map(get_pause_reason, enforced)]
        if pause_reasons:
            self._pause_ad(fields, pause_reasons)
        self._apply_supplement(fields)
        return build_ad(fields)

    def note_unused_bids(self) -> None:
        """Add a note for each row of the bid table that matched no ad. Call it after the last ad."""
        if self._bid_table:
            for key in self._bid_table.iter_unused_keys():
                self._notes.add("Rows of --bids that set no ad's bid", key)

    def _apply_supplement(self, fields: dict[str, Any]) -> None:
        if fields.get("bid") is None:
            fields.pop("bid", None)
        if self.advertiser:
            fields.setdefault("advertiser", self.advertiser)
        if self.negatives:
            ad_negatives = fields.get("negatives")
            fields["negatives"] = merge_negatives(ad_negatives, self.negatives) if ad_negatives else self.negatives
        if self._bid_table and (bid := self._bid_table.find_bid(fields)):
            fields["bid"] = bid
        elif self.default_bid:
            fields.setdefault("bid", self.default_bid)
        elif self._bid_table and "bid" not in fields:
            self._pause_ad(fields, ["for want of a row in --bids, or a --default-bid"])
            fields["bid"] = MIN_BID
        elif "bid" not in fields:
            fields["bid"] = _get_min_keyword_bid(fields["keywords"]) if "keywords" in fields else MISSING_BID

    def _pause_ad(self, fields: dict[str, Any], reasons: Sequence[str]) -> None:
        extra = fields.setdefault("extra", {})
        for reason in reasons:
            self._notes.add(f"Ads paused {reason}", extra.get("campaign") or fields["id"])
        extra.setdefault("why_paused", "; ".join(reasons))
        fields["status"] = "paused"


def _get_min_keyword_bid(keywords: Iterable[str]) -> float:
    return min(filter(None, (Keyword.parse(keyword).bid for keyword in keywords)), default=MISSING_BID)
