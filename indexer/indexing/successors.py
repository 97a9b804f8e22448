"""Pairs edited campaign ads with their old versions. An id derived from an ad's text changes with each edit."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import batched

from indexer.domain.records import Ad
from indexer.enrichment.ad_text import get_ad_text
from indexer.indexing.archive import iter_ads
from indexer.indexing.overrides import HAS_OVERRIDES_QUERY, is_retired
from indexer.indexing.ownership import has_same_owner
from indexer.indexing.spool import MAX_BATCH_RECORDS, Spool
from indexer.readers import Entry
from indexer.storage.store import Store

_MAX_PAIR_COUNT = 2_500
"""Per ad group. Vendors allow 50 running ads in one, so a larger group holds unrelated ads."""


def find_successors(store: Store, live_index: str, spool: Spool[Ad]) -> Iterator[tuple[Entry[Ad], Ad]]:
    """Yield each new campaign ad of `spool` that replaces an overridden ad of its ad group, with that ad.

    Within an ad group, the ads that leave are paired with those that arrive, the most similar texts first.
    """
    query = {"bool": {"filter": [HAS_OVERRIDES_QUERY, {"exists": {"field": "loaded_from"}}]}}
    overridden = (ad for page in iter_ads(store, live_index, query) for ad in page if ad.id not in spool)
    groups = {group for ad in overridden if (group := _get_ad_group(ad)) and not is_retired(ad)}
    stored, incoming = defaultdict(list), defaultdict(list)
    for batch in batched(sorted(groups), MAX_BATCH_RECORDS):
        for page in iter_ads(store, live_index, {"terms": {"family": batch}}):
            for ad in page:
                if (group := _get_ad_group(ad)) and not is_retired(ad):
                    stored[group].append(ad)
    for entries in spool.iter_batches() if groups else ():
        for entry in entries:
            if (group := _get_ad_group(entry.record)) and group in groups:
                incoming[group].append(entry)
    for group, entries in incoming.items():
        stored_ids = {ad.id for ad in stored[group]}
        arrivals = [entry for entry in entries if entry.record.id not in stored_ids]
        yield from _pair_by_text(arrivals, [ad for ad in stored[group] if ad.id not in spool])


def _pair_by_text(arrivals: list[Entry[Ad]], departures: list[Ad]) -> Iterator[tuple[Entry[Ad], Ad]]:
    def compute_similarity(pair: tuple[Entry[Ad], Ad]) -> float:
        return SequenceMatcher(None, get_ad_text(pair[0].record).split(), get_ad_text(pair[1]).split()).ratio()

    if len(arrivals) * len(departures) > _MAX_PAIR_COUNT:
        return
    pairs = [(entry, old) for entry in arrivals for old in departures if has_same_owner(entry.record, old)]
    paired_ids: set[str] = set()
    for entry, old in sorted(pairs, key=compute_similarity, reverse=True):
        if paired_ids.isdisjoint({entry.record.id, old.id}):
            paired_ids |= {entry.record.id, old.id}
            if old.overrides:
                yield entry, old


def _get_ad_group(ad: Ad) -> str | None:
    """Return the `family` of a campaign ad, which names its campaign and ad group."""
    return ad.family if (ad.loaded_from or "").startswith("campaign:") else None
