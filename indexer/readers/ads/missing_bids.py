"""Ads with no bid. The default of 1 never fills a blank among real bids, and never outbids all of them."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

from msgspec.structs import replace

from indexer.domain.limits import MIN_BID
from indexer.domain.records import Ad
from indexer.readers.ads.supplement import DEFAULT_BID, OMITTED_BID, is_bid_missing
from indexer.readers.deferred import DeferredEntries
from indexer.readers.export import convert_to_row
from indexer.readers.notes import NoteCollector
from indexer.readers.rows import Entry, Reject, SourceLocation


@dataclass
class BidSummary:
    """What the bids of some ads imply for those that have none."""

    has_missing: bool = False
    first_location: SourceLocation | None = None
    """That of the first ad with a bid."""
    reaches_default: bool = False
    """Whether an ad bids at least `DEFAULT_BID`."""

    def add(self, ad: Ad, location: SourceLocation) -> None:
        """Include `ad`, which was read at `location`."""
        if is_bid_missing(ad):
            self.has_missing = True
        else:
            self.first_location = self.first_location or location
            self.reaches_default |= ad.bid >= DEFAULT_BID


def resolve_missing_bids(entries: Iterable[Entry[Ad] | Reject], notes: NoteCollector) -> Iterator[Entry[Ad] | Reject]:
    """Yield `entries` in order, with every missing bid replaced or rejected.

    From the first missing bid, entries are buffered on disk until no later bid can change the result.
    """
    entries, bids = iter(entries), BidSummary()
    with closing(DeferredEntries()) as deferred:
        for entry in entries:
            if isinstance(entry, Entry):
                bids.add(entry.record, entry.location)
            if bids.has_missing:
                deferred.append(entry)
            else:
                yield entry
            if bids.reaches_default:
                break
        for entry in chain(deferred, entries):
            if isinstance(entry, Entry) and is_bid_missing(entry.record):
                yield resolve_missing_bid(entry, bids, notes)
            else:
                yield entry


def resolve_missing_bid(entry: Entry[Ad], bids: BidSummary, notes: NoteCollector) -> Entry[Ad] | Reject:
    """Return `entry` with a bid, or a reject if it is active and the `bids` of the other ads rule out the default."""
    ad = entry.record
    if bids.first_location is None or (ad.bid == OMITTED_BID and bids.reaches_default):
        if ad.loaded_from or bids.first_location:
            notes.add("Ads with no bid, which bid 1 unless --bids or --default-bid is given")
        return Entry(entry.location, replace(ad, bid=DEFAULT_BID))
    if ad.status == "paused":
        notes.add("Paused ads with no bid, which get the minimum bid", ad.id)
        return Entry(entry.location, replace(ad, bid=MIN_BID))
    reason = f"bid is missing, but other ads have one ({bids.first_location}); fill it in, or pass --default-bid"
    return Reject(entry.location, reason, convert_to_row(ad) | {"bid": None})
