"""The ads that no generation holds any more but that a later load must recognize: deleted or overridden ones."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import msgspec

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.search import get_sources, iter_pages
from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.enrichment.documents import parse_record
from indexer.indexing.overrides import HAS_OVERRIDES_QUERY
from indexer.storage.generations import Generation, Generations
from indexer.storage.store import Store

AD_FIELDS = (*Ad.__struct_fields__, "category_source")
"""The `_source` fields that `parse_record` needs."""
_SUFFIX = "removed-ads"


def iter_ads(store: Store, index: str, query: Json) -> Iterator[list[Ad]]:
    """Yield the ads of `index` that match `query`, in pages ordered by id."""
    for hits in iter_pages(store.engine, index, {"query": query, "_source": {"includes": AD_FIELDS}}):
        yield [parse_record(hit["_source"], Ad) for hit in hits]


class AdArchive:
    """The index `<prefix>-removed-ads`, which is created with its first ad."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.name = store.get_name(_SUFFIX)

    @cached_property
    def exists(self) -> bool:
        """Whether the index existed when this was first read, or has been written through this object."""
        return any(index.name == self.name for index in self._store.find_indices(_SUFFIX))

    def add(self, ads: Iterable[Ad], *, deleted: bool) -> None:
        """Store `ads`, replacing by id. `deleted` distinguishes `delete` from omission by a rebuild."""
        if writes := [BulkOperation(ad.id, msgspec.to_builtins(ad) | {"deleted": deleted}) for ad in ads]:
            self._store.ensure_index(_SUFFIX, "removed")
            self.exists = True
            self._write_operations(writes)

    def get_deleted_ids(self, ids: list[str]) -> set[str]:
        """Return those of `ids` that `delete` removed."""
        documents = get_sources(self._store.engine, self.name, ids) if self.exists else {}
        return {ad_id for ad_id, document in documents.items() if document["deleted"]}

    def remove(self, ids: Iterable[str]) -> None:
        """Remove the ads with these ids, if there are any."""
        if (writes := [BulkOperation(ad_id, None) for ad_id in ids]) and self.exists:
            self._write_operations(writes)

    def retain_previous_ads(self) -> None:
        """Store the overridden ads that only the previous generation has, which a swap is about to drop.

        Archived ads that either generation has again are removed, since the generation's version is newer.
        """
        generations = Generations(self._store, "ads")
        live, previous = generations.find_by_role("live"), generations.find_by_role("previous")
        for ads in iter_ads(self._store, self.name, {"match_all": {}}) if self.exists else ():
            ids = [ad.id for ad in ads]
            outdated_ids = self._get_present_ids(previous, ids) - self.get_deleted_ids(ids)
            self.remove(outdated_ids | self._get_present_ids(live, ids))
        for generation in previous:
            for ads in iter_ads(self._store, generation.name, HAS_OVERRIDES_QUERY):
                ids = [ad.id for ad in ads]
                excluded_ids = self._get_present_ids(live, ids) | self.get_deleted_ids(ids)
                self.add((ad for ad in ads if ad.id not in excluded_ids), deleted=False)

    def clear_overrides(self) -> None:
        """Remove the overrides of all archived ads."""
        for ads in iter_ads(self._store, self.name, HAS_OVERRIDES_QUERY) if self.exists else ():
            deleted_ids = self.get_deleted_ids([ad.id for ad in ads])
            self.add((msgspec.structs.replace(ad, overrides=()) for ad in ads if ad.id in deleted_ids), deleted=True)
            self.remove(ad.id for ad in ads if ad.id not in deleted_ids)

    def _get_present_ids(self, generations: list[Generation], ids: list[str]) -> set[str]:
        return {ad_id for generation in generations for ad_id in get_sources(self._store.engine, generation.name, ids)}

    def _write_operations(self, writes: list[BulkOperation]) -> None:
        write_bulk_or_raise(self._store.engine, self.name, writes)
        self._store.refresh_index(self.name)
