"""Resolves the bids of an update's new ads whose rows have none. A guessed bid could outbid the live ads."""

from indexer.client.search import search_hits
from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.indexing.rejects import RejectWriter
from indexer.indexing.sources import RecordSource
from indexer.indexing.spool import Spool
from indexer.readers import Reject, SourceLocation
from indexer.readers.ads.missing_bids import BidSummary, resolve_missing_bid
from indexer.readers.ads.supplement import DEFAULT_BID, is_bid_missing
from indexer.readers.notes import NoteCollector
from indexer.storage.store import Store


def resolve_new_ad_bids(store: Store, spool: Spool[Ad], source: RecordSource, rejects: RejectWriter) -> None:
    """Replace or reject every missing bid in `spool`, which has been reconciled with the live ads.

    The rule is that of a rebuild, except that the bids of the live ads count as well as those of `source`.
    """
    if not source.bids.has_missing:
        return
    higher_bid_count = store.count_documents(store.get_name("ads"), {"range": {"bid": {"gt": DEFAULT_BID}}})
    bids = BidSummary(
        first_location=source.bids.first_location or _find_live_bid(store),
        reaches_default=source.bids.reaches_default or higher_bid_count > 0,
    )
    notes, rejected_ids = NoteCollector(), []
    for batch in spool.iter_batches():
        for entry in batch:
            if not is_bid_missing(entry.record):
                continue
            resolved = resolve_missing_bid(entry, bids, notes)
            if isinstance(resolved, Reject):
                rejects.add(resolved)
                rejected_ids.append(entry.record.id)
            else:
                spool.replace(resolved)
    for ad_id in rejected_ids:
        spool.remove(ad_id)
    source.notes.extend(notes)


def _find_live_bid(store: Store) -> SourceLocation | None:
    """Return the location of a live ad whose bid is not the default, or None if there is no such ad.

    An override counts only if no ad has the default bid: otherwise the files have no bids, as a rebuild would accept.
    """
    alias, has_default_bid = store.get_name("ads"), {"term": {"bid": DEFAULT_BID}}
    excluded: list[Json] = [has_default_bid]
    if store.count_documents(alias, has_default_bid):
        excluded.append({"term": {"overrides.field": "bid"}})
    hits = search_hits(store.engine, alias, {"query": {"bool": {"must_not": excluded}}, "size": 1, "_source": False})
    return SourceLocation(f"the live ad {hits[0]['_id']!r}") if hits else None
