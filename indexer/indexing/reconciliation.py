"""Matches the input's ads with the stored ones, so that each retains its id and overrides and replaces no other's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from indexer.client.search import iter_pages
from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.indexing.archive import AdArchive, iter_ads
from indexer.indexing.overrides import HAS_OVERRIDES_QUERY, inherit_overrides, is_retired, remove_overrides
from indexer.indexing.ownership import Owner, get_file_id, has_same_owner, is_same_ad, qualify_id
from indexer.indexing.rejects import RejectWriter
from indexer.indexing.spool import MAX_BATCH_RECORDS, Spool
from indexer.indexing.successors import find_successors
from indexer.indexing.writer import resolve_change
from indexer.readers import Entry
from indexer.readers.ads.supplement import is_bid_missing
from indexer.storage.generations import Generations
from indexer.storage.journal import Journal
from indexer.storage.store import Store

_HAS_STATE_QUERY: Json = {
    "bool": {"should": [HAS_OVERRIDES_QUERY, {"exists": {"field": "original_id"}}, {"term": {"deleted": True}}]}
}
"""The stored ads from which a rebuild inherits anything."""


class StoredAd(NamedTuple):
    """The latest version of an ad, and where it was found. `deleted` and `omitted` ads are in the archive."""

    ad: Ad
    state: Literal["live", "previous", "deleted", "omitted"]


class SharedSource(NamedTuple):
    """A campaign or feed of the input, and a stored one that has some of the same ads."""

    loaded_from: str
    stored_loaded_from: str
    stored_advertiser_key: str


class Reconciler:
    """Rewrites a spool of ads against what is stored, and records the differences for the load's result.

    An ad's identity is its advertiser and the id in its file. It is looked up in the live generation, then in the
    previous one, then in the archive.
    """

    def __init__(self, store: Store, *, update: bool, partial: bool = False) -> None:
        self._store, self._update, self._partial = store, update, partial
        self._generations, self._journal = Generations(store, "ads"), Journal(store, "ads")
        self._advertiser_names: defaultdict[str, set[str]] = defaultdict(set)
        self.archive = AdArchive(store)
        self.qualified_ids: dict[str, str] = {}
        self.restored_ids: list[str] = []
        self.unarchived_ids: list[str] = []
        self.expired_override_ids: list[str] = []
        self.overridden_count = 0
        self.shared_counts: Counter[SharedSource] = Counter()

    def reconcile(self, spool: Spool[Ad], rejects: RejectWriter) -> None:
        """Give each ad of `spool` its final id and its overrides. A row of unclear ownership goes to `rejects`."""
        if live := self._generations.get_live():
            self._store.refresh_index(live.name)
        file_ids = spool.iter_file_ids() if self._update else self._find_stateful_file_ids(spool)
        for batch in batched(file_ids, MAX_BATCH_RECORDS):
            stored = self._find_stored_ads(batch)
            for file_id in batch:
                self._reconcile_group(spool, spool.get_entries(file_id), stored[file_id], rejects)
        self._inherit_advertiser_names(spool)
        for entry, old in find_successors(self._store, live.name, spool) if live and not self._partial else ():
            ad, has_expired = inherit_overrides(entry.record, old)
            if has_expired:
                self.expired_override_ids.append(ad.id)
            self.overridden_count += bool(ad.overrides) - bool(entry.record.overrides)
            spool.replace(Entry(entry.location, ad))

    def record_qualified_ids(self, qualified_ids: Mapping[str, str]) -> None:
        """Record that each id in `qualified_ids` was qualified later, because of a concurrent update."""
        for old_id, new_id in qualified_ids.items():
            self.qualified_ids[new_id] = self.qualified_ids.pop(old_id, old_id)

    def _find_stateful_file_ids(self, spool: Spool[Ad]) -> list[str]:
        """Return the only file ids that a rebuild has to look up, so that its cost doesn't grow with the others."""
        file_ids = spool.get_original_ids()
        indices = [generation.name for generation in self._generations.find_by_role("live", "previous")]
        if self.archive.exists:
            indices.append(self.archive.name)
        for index in indices:
            for hits in iter_pages(
                self._store.engine, index, {"query": _HAS_STATE_QUERY, "_source": ["id", "original_id"]}
            ):
                file_ids.update(value for hit in hits for value in hit["_source"].values())
        for changes in self._journal.iter_changes(-1, only_patched=True):
            file_ids.update(change.id for change in changes)
        return sorted(file_ids)

    def _find_stored_ads(self, file_ids: Sequence[str]) -> defaultdict[str, list[StoredAd]]:
        """Return the stored ads that have each of `file_ids` as their id or original id, the most recent first."""
        query = {"bool": {"should": [{"terms": {"id": file_ids}}, {"terms": {"original_id": file_ids}}]}}
        versions: list[StoredAd] = []
        for generation in sorted(self._generations.find_by_role("live", "previous"), key=attrgetter("role")):
            with self._generations.suppress_errors_if_deleted(generation):
                ads = {ad.id: ad for page in iter_ads(self._store, generation.name, query) for ad in page}
                # The journal has the changes that are in flight, or that a write block kept out of the generation.
                changes = self._journal.get_changes(sorted({*ads, *file_ids}))
                current = {
                    ad_id: resolve_change(change.filter_after(generation.position), ads.get(ad_id), Ad)
                    for ad_id, change in changes.items()
                }
                state: Literal["live", "previous"] = "live" if generation.role == "live" else "previous"
                versions += [StoredAd(ad, state) for ad in (ads | current).values() if ad]
        for page in iter_ads(self._store, self.archive.name, query) if self.archive.exists else ():
            deleted_ids = self.archive.get_deleted_ids([ad.id for ad in page])
            versions += [StoredAd(ad, "deleted" if ad.id in deleted_ids else "omitted") for ad in page]
        stored = defaultdict(list)
        for item in versions:
            for key in {item.ad.id, get_file_id(item.ad)}:
                stored[key].append(item)
        return stored

    def _reconcile_group(
        self, spool: Spool[Ad], entries: list[Entry[Ad]], stored: list[StoredAd], rejects: RejectWriter
    ) -> None:
        """Reconcile the entries that share one file id."""
        live = {item.ad.id: item.ad for item in stored if item.state == "live"}
        matches = self._match_ads([entry.record for entry in entries], stored)
        has_plain_id = any(entry.record.original_id is None for entry in entries)
        matched_ids = {match.ad.id for match in matches if match and match.state == "live"}
        taken_ids = set(live) if self._update else set(matched_ids)
        reconciled = []
        for entry, match in sorted(zip(entries, matches, strict=True), key=lambda pair: pair[1] is None):
            ad = entry.record
            if match and self._update and (reason := _get_ambiguity(ad, match, live.values())):
                rejects.add_entry(entry, reason)
                continue
            if match:
                ad = self._inherit_state(ad, match)
            elif has_plain_id:  # The qualified id that it got in the spool was provisional.
                ad = replace(ad, id=get_file_id(ad), original_id=None)
            while ad.id in taken_ids and not (match and match.state == "live"):
                ad = qualify_id(ad)
            taken_ids.add(ad.id)
            if ad.original_id and has_plain_id and not (match and match.ad.id == ad.id):
                self.qualified_ids[ad.id] = ad.original_id
            self.overridden_count += bool(ad.overrides)
            reconciled.append(Entry(entry.location, ad))
        _replace_entries(spool, entries, reconciled, rejects)

    def _match_ads(self, ads: Sequence[Ad], stored: Sequence[StoredAd]) -> list[StoredAd | None]:
        """Return the stored version of each of `ads`. No stored ad is matched twice, and exact names go first."""

        def has_same_key(first: Ad, second: Ad) -> bool:
            return Owner.from_ad(first).key == Owner.from_ad(second).key and has_same_owner(first, second)

        matches: list[StoredAd | None] = [None] * len(ads)
        # A rebuild replaces every ad anyway, so it may also follow an advertiser's change of name.
        predicates = [has_same_key, has_same_owner, *([] if self._update else [is_same_ad])]
        for candidates in ([item for item in stored if item.state == "live"], stored):
            for predicate in predicates:
                for index, ad in enumerate(ads):
                    claimed = {(match.ad.id, match.ad.advertiser) for match in matches if match}
                    unclaimed = (item for item in candidates if (item.ad.id, item.ad.advertiser) not in claimed)
                    matches[index] = matches[index] or next(
                        (item for item in unclaimed if predicate(item.ad, ad)), None
                    )
        return matches

    def _inherit_state(self, ad: Ad, match: StoredAd) -> Ad:
        """Return `ad` with the id and overrides of its stored version and, in an update, what its row omits."""
        stored = match.ad
        if is_bid_missing(ad) and match.state == "live":
            ad = replace(ad, bid=remove_overrides(stored).bid)
        ad, has_expired = inherit_overrides(replace(ad, id=stored.id, original_id=stored.original_id), stored)
        if has_expired:
            self.expired_override_ids.append(ad.id)
        if match.state == "deleted":
            self.restored_ids.append(ad.id)
        if match.state in ("deleted", "omitted"):
            self.unarchived_ids.append(ad.id)
        if not self._update or match.state != "live":
            return ad
        owner, stored_owner = Owner.from_ad(ad), Owner.from_ad(stored)
        if ad.loaded_from and stored.loaded_from and not is_retired(stored):
            self.shared_counts[SharedSource(ad.loaded_from, stored.loaded_from, stored_owner.key)] += 1
        if stored.loaded_from and (self._partial or not ad.loaded_from):
            ad = replace(ad, loaded_from=stored.loaded_from)
        if stored.advertiser and not owner.is_named and (stored_owner.is_named or not owner.key):
            self._advertiser_names[owner.key].add(stored.advertiser)
            ad = replace(ad, advertiser=stored.advertiser)
        return ad

    def _inherit_advertiser_names(self, spool: Spool[Ad]) -> None:
        """Give the new ads of a feed that is named after its host the advertiser that its stored ads have."""
        names_by_key = {key: min(names) for key, names in self._advertiser_names.items() if key and len(names) == 1}
        for batch in spool.iter_batches() if names_by_key else ():
            for entry in batch:
                if name := names_by_key.get(Owner.from_ad(entry.record).key):
                    spool.replace(Entry(entry.location, replace(entry.record, advertiser=name)))


def _get_ambiguity(ad: Ad, match: StoredAd, live_ads: Iterable[Ad]) -> str | None:
    """Return why a row with no advertiser can't be taken for a new version of `match`, or None if it can."""
    if ad.advertiser or not match.ad.advertiser or match.state != "live":
        return None
    owner = Owner.from_ad(ad)
    candidates = [other for other in live_ads if has_same_owner(ad, other)]
    if len(candidates) == 1 and (ad.title == match.ad.title or owner.shares_site(Owner.from_ad(match.ad))):
        return None
    names = " and ".join(sorted(repr(other.advertiser) for other in candidates))
    return (
        f"the id {ad.id!r} belongs to the advertiser {names}, and the row names none; "
        "pass --advertiser with that name to replace the ad, or with another to keep both"
    )


def _replace_entries(spool: Spool[Ad], old: list[Entry[Ad]], new: list[Entry[Ad]], rejects: RejectWriter) -> None:
    get_ids = attrgetter("record.id", "record.original_id")
    if [*map(get_ids, old)] == [*map(get_ids, new)]:
        for entry in (entry for entry in new if entry not in old):
            spool.replace(entry)
        return
    for entry in old:
        spool.remove(entry.record.id)
    for entry in new:
        if existing := spool.add(entry):
            rejects.add_entry(entry, f"the id {entry.record.id!r} is already used at {existing.location}")
