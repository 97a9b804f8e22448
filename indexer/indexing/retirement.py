"""Finds the live ads that have left the campaigns and feeds that an update covers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import batched

import msgspec

from indexer.client.engine import build_path
from indexer.client.search import get_sources, iter_pages
from indexer.domain.errors import InputError, RefusedError
from indexer.domain.normalization import normalize_advertiser
from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.enrichment.documents import parse_record
from indexer.indexing.overrides import is_retired, retire_ad
from indexer.indexing.ownership import Owner, get_file_id
from indexer.indexing.reconciliation import SharedSource
from indexer.indexing.rejects import RejectWriter
from indexer.indexing.sources import RecordSource
from indexer.indexing.spool import MAX_BATCH_RECORDS, Spool
from indexer.readers.ads.provenance import normalize_name
from indexer.storage.store import Store

MIN_GUARDED_COUNT = 100
MIN_RETAINED_FRACTION = 0.5
"""An input smaller than this fraction of the one that it replaces is presumed to be truncated."""
_SUMMARY_FIELDS = (
    "id",
    "original_id",
    "title",
    "url",
    "advertiser",
    "family",
    "loaded_from",
    "status",
    "overrides",
    "extra.why_paused",
)
_SCAN_PAGE_SIZE = 2_000
_VERSION_PATTERN = re.compile(r"(?:\d\d[-_.]){0,2}\d{4}(?:[-_.t:]?\d)*|(?<![a-z])v\d+|\(\d+\)")
_CELL_SEPARATORS = re.compile(r"""[\t\r\n,;|"'<>]""")


def is_sharp_shrink(old_count: int, new_count: int) -> bool:
    """Return whether going from `old_count` records to `new_count` more likely means a truncated file than intent."""
    return old_count >= MIN_GUARDED_COUNT and new_count < old_count * MIN_RETAINED_FRACTION


def count_retired_ads(store: Store) -> int:
    """Return the number of live ads that are retired."""
    query = {"bool": {"filter": [{"term": {"status": "paused"}}, {"exists": {"field": "loaded_from"}}]}}
    return sum(map(is_retired, _iter_summaries(store, query)))


def iter_retired_ads(store: Store, ids: Sequence[str]) -> Iterator[dict[str, Ad]]:
    """Yield batches that map each of `ids` that is still live to its retired version."""
    for batch in batched(ids, MAX_BATCH_RECORDS):
        if documents := get_sources(store.engine, store.get_name("ads"), batch):
            yield {ad_id: retire_ad(parse_record(document, Ad)) for ad_id, document in documents.items()}


@dataclass
class _Scope:
    """What the input has of one campaign or feed."""

    ad_count: int = 0
    has_active_ad: bool = False
    owners: set[Owner] = field(default_factory=set)
    files: set[str] = field(default_factory=set)


class Coverage:
    """The campaigns, ad groups and feeds that a reconciled spool describes completely."""

    def __init__(self, store: Store, spool: Spool[Ad], input_source: RecordSource, rejects: RejectWriter) -> None:
        self._store, self._spool, self._input, self._rejects = store, spool, input_source, rejects
        sources = sorted(input_source.covered | {source for source, _ in input_source.covered_ad_groups})
        scopes = {source: _Scope() for source in sources}
        for batch in spool.iter_batches() if scopes else ():
            for entry in batch:
                if scope := scopes.get(entry.record.loaded_from or ""):
                    scope.ad_count += 1
                    scope.has_active_ad |= entry.record.status == "active"
                    scope.owners.add(Owner.from_ad(entry.record))
                    scope.files.add(entry.location.source)
        self._feeds = {source: scope for source, scope in scopes.items() if _is_feed(source)}
        self._campaigns = {source: scope for source, scope in scopes.items() if not _is_feed(source)}

    def find_departed_ids(self, shared_counts: Mapping[SharedSource, int], *, force: bool) -> list[str]:
        """Return the ids of the live ads to retire, sorted.

        `shared_counts` has the number of ads that each stored source shares with the input. Unless `force` is set,
        raise `RefusedError` if a feed, or the campaigns together, would shrink as a truncated file would make them.
        """
        groups = [("the campaigns", sum(scope.ad_count for scope in self._campaigns.values()), self._scan_campaigns())]
        for source, scope in self._feeds.items():
            groups.append((_describe_source(source), scope.ad_count, self._scan_feed(source, shared_counts)))
        rejected_cells = {cell for row in self._rejects.iter_rows() for cell in _iter_cells(row)}
        departed_ids: set[str] = set()
        for description, new_count, stored_ads in groups:
            old_count, group_ids, is_feed = 0, [], False
            for ad in stored_ads:
                old_count, is_feed = old_count + 1, _is_feed(ad.loaded_from or "")
                if ad.id in self._spool:
                    continue
                if is_feed and not rejected_cells.isdisjoint({get_file_id(ad), ad.url}):
                    new_count += 1
                else:
                    group_ids.append(ad.id)
            if group_ids and not force and (is_sharp_shrink(old_count, new_count) or (is_feed and not new_count)):
                raise RefusedError(
                    f"This would shrink {description} from {old_count:,} ads to {new_count:,}, and retire the others. "
                    "Nothing was changed. Use --force if that is meant, or --partial if the input has only some ads."
                )
            departed_ids.update(group_ids)
        return sorted(departed_ids)

    def _scan_campaigns(self) -> Iterator[Ad]:
        """Yield the unretired ads of the covered campaigns and ad groups.

        A campaign is matched by its name and its owner, since it may have been loaded with or without `--advertiser`.
        """
        sources_by_name = defaultdict(list)
        for source, scope in self._campaigns.items():
            may_lack_ads = scope.files & self._rejects.sources if scope.ad_count else self._rejects.count
            if may_lack_ads and (scope.has_active_ad or not scope.ad_count):
                self._input.notes.append(f"No ad of {_describe_source(source)} was retired, since rows were skipped")
            else:
                sources_by_name[_split_campaign(source)[1]].append(source)
        for stored_source in self._iter_stored_sources() if sources_by_name else ():
            if not _is_feed(stored_source):
                for source in sources_by_name.get(_split_campaign(stored_source)[1], ()):
                    yield from self._scan_campaign(source, stored_source)

    def _scan_campaign(self, source: str, stored_source: str) -> Iterator[Ad]:
        """Yield the unretired ads of `stored_source` that the campaign `source`, of the same name, covers."""
        advertiser, stored_advertiser = _split_campaign(source)[0], _split_campaign(stored_source)[0]
        if advertiser and stored_advertiser and advertiser != stored_advertiser:
            return
        is_complete, ad_groups = source in self._input.covered, self._input.covered_ad_groups
        ads = [
            ad
            for ad in self._scan_source(stored_source)
            if is_complete or (source, normalize_name(ad.family or "")) in ad_groups
        ]
        owners = self._campaigns[source].owners or {
            owner
            for other, scope in self._campaigns.items()
            if _split_campaign(other)[0] == advertiser
            for owner in scope.owners
        }
        if source != stored_source or (owners and not advertiser):
            yield from (ad for ad in ads if _is_owned(ad, owners))
        elif advertiser or len(names := {ad.advertiser or "" for ad in ads}) <= 1:
            yield from ads
        else:
            raise InputError(
                f"{' and '.join(map(repr, sorted(names)))} each have {_describe_source(source)}, and the input has no "
                "ad that shows which is meant. Nothing was changed. "
                "Load the campaign with its ads, or pause them by id."
            )

    def _scan_feed(self, source: str, shared_counts: Mapping[SharedSource, int]) -> Iterator[Ad]:
        """Yield the unretired ads of the stored feed that the feed `source` succeeds.

        That is its advertiser's feed of the same name or, if there is none, one with which it shares most of its own
        ads or at least half of the other's. One shared ad is enough if the names differ only by a date or a version.
        Otherwise a product that moves between two feeds doesn't make them one.
        """
        scope, advertiser = self._feeds[source], self._input.supplement.advertiser
        owners = scope.owners or ({Owner(normalize_advertiser(advertiser), "", True)} if advertiser else set())
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for shared, count in shared_counts.items():
            if shared.loaded_from == source and _is_feed(shared.stored_loaded_from):
                counts[shared.stored_loaded_from][shared.stored_advertiser_key] += count

        def scan_owned_ads(stored_source: str) -> Iterator[Ad]:
            keys = counts.get(stored_source, {}).keys() - {""}
            return (
                ad for ad in self._scan_source(stored_source) if Owner.from_ad(ad).key in keys or _is_owned(ad, owners)
            )

        if any(scan_owned_ads(source)):
            yield from scan_owned_ads(source)
            return
        for stored_source, by_advertiser in counts.items():
            shared_count = by_advertiser.total()
            if (
                _strip_version(stored_source) == _strip_version(source)
                or 2 * shared_count > scope.ad_count
                or 2 * shared_count >= sum(1 for _ in scan_owned_ads(stored_source))
            ):
                yield from scan_owned_ads(stored_source)

    def _iter_stored_sources(self) -> Iterator[str]:
        composite: Json = {"size": _SCAN_PAGE_SIZE, "sources": [{"source": {"terms": {"field": "loaded_from"}}}]}
        target = build_path(self._store.get_name("ads"), "_search")
        body = {"size": 0, "aggs": {"all": {"composite": composite}}}
        while (page := self._store.engine.request("POST", target, body)["aggregations"]["all"])["buckets"]:
            yield from (bucket["key"]["source"] for bucket in page["buckets"])
            composite["after"] = page["after_key"]

    def _scan_source(self, stored_source: str) -> Iterator[Ad]:
        ads = _iter_summaries(self._store, {"term": {"loaded_from": stored_source}})
        return (ad for ad in ads if not is_retired(ad))


def _iter_summaries(store: Store, query: Json) -> Iterator[Ad]:
    body = {"query": query, "_source": _SUMMARY_FIELDS}
    for hits in iter_pages(store.engine, store.get_name("ads"), body, _SCAN_PAGE_SIZE):
        yield from (msgspec.convert(hit["_source"], Ad) for hit in hits)


def _is_feed(source: str) -> bool:
    return source.startswith("feed:")


def _strip_version(source: str) -> str:
    """Return the feed `source` without the date, version or download number in its name. `feed-2` may be a shard."""
    return re.sub(r"[\W_]", "", _VERSION_PATTERN.sub("", source.casefold()))


def _split_campaign(source: str) -> tuple[str, str]:
    """Return the advertiser key, which is empty if the file named none, and the name of the campaign `source`."""
    advertiser, _, name = source.removeprefix("campaign:").partition("/")
    return advertiser, name


def _describe_source(source: str) -> str:
    if _is_feed(source):
        return f"the feed {source.removeprefix('feed:')!r}"
    return f"the campaign {_split_campaign(source)[1]!r}"


def _is_owned(ad: Ad, owners: set[Owner]) -> bool:
    """Return whether `ad` is known to belong to one of `owners`: a missing URL is no evidence."""
    stored = Owner.from_ad(ad)
    return any(stored.matches(owner) and (stored.key == owner.key or stored.shares_site(owner)) for owner in owners)


def _iter_cells(row: object) -> Iterator[str]:
    """Yield each value of a rejected row, since the column that holds its id may be unknown or shifted."""
    if isinstance(row, dict | list):
        for value in row.values() if isinstance(row, dict) else row:
            yield from _iter_cells(value)
    else:
        yield from (cell.strip() for cell in (str(row), *_CELL_SEPARATORS.split(str(row))))
