"""The changes to a collection since its last rebuild began, so that a running rebuild can't lose them.

A writer records a change here first, then applies it to every generation. The builder replays the journal before its
generation goes live. The sequence numbers of the journal's single shard order the changes, independently of any clock.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.engine import build_path
from indexer.client.search import iter_pages, multi_get
from indexer.domain.types import Json
from indexer.storage.generations import Generation, IndexKind
from indexer.storage.store import Store

_POSITION_MARKER_ID, _LAST_REPLACEMENT_ID = "\x01", "\x02"
"""Ids that no record can have."""
_RECORD_KEY = ""
"""The key in `Change.positions` of the replacement or deletion."""
_ENTRIES_QUERY: Json = {"exists": {"field": "id"}}


@dataclass(frozen=True)
class Change:
    """The accumulated changes to one id, so a generation needs only the latest entry."""

    id: str
    position: int
    deleted: bool = False
    record: Json | None = None
    """The replacement record. If None, the patch applies to the record that each generation has."""
    patch: Json = field(default_factory=dict)
    subject: Json | None = None
    """Identifies the record that was patched, since another generation may use the id for another."""
    positions: dict[str, int] = field(default_factory=dict)
    """The positions of the record and the patch keys that were written before `position`."""

    def filter_after(self, position: int) -> Change:
        """Return the part of this change that was written after `position`."""
        patch = {key: value for key, value in self.patch.items() if self.positions.get(key, self.position) > position}
        if self.positions.get(_RECORD_KEY, self.position) > position:
            return dataclasses.replace(self, patch=patch)
        return dataclasses.replace(self, deleted=False, record=None, patch=patch)


class Journal:
    """The index `<prefix>-journal-<kind>`, which is created on first use."""

    def __init__(self, store: Store, kind: IndexKind) -> None:
        self._store, self._engine, self._suffix = store, store.engine, f"journal-{kind}"

    def get_position(self) -> int:
        """Return a position that is lower than that of every later entry."""
        return write_bulk_or_raise(self._engine, self._index, [BulkOperation(_POSITION_MARKER_ID, None)])[0].seq_no

    def record_replacements(
        self, records: Mapping[str, Json | None], since: int, may_replace: Callable[[Json, Json], bool]
    ) -> list[Change]:
        """Record replacements, or deletions for None, and return the changes.

        A patch is retained only if it was written after the position `since`. An id is omitted if another record was
        written for it after `since`, and `may_replace(other, new)` is false.
        """

        def build_change(current: Change) -> Change | None:
            concurrent, record = current.filter_after(since), records[current.id]
            if record and concurrent.record and not may_replace(concurrent.record, record):
                return None
            patch = concurrent.patch if record else {}
            positions = {key: current.positions.get(key, current.position) for key in patch}
            return Change(current.id, -1, record is None, record, patch, current.subject if patch else None, positions)

        return self._update_entries(list(records), build_change, [BulkOperation(_LAST_REPLACEMENT_ID, {})])

    def record_patches(self, patches: Mapping[str, Json], subjects: Mapping[str, Json]) -> list[Change]:
        """Merge each id's patch into its entry, and return the changes."""

        def build_change(current: Change) -> Change:
            patch = patches[current.id]
            older_keys = (key for key in (_RECORD_KEY, *current.patch) if key not in patch)
            positions = {key: current.positions.get(key, current.position) for key in older_keys}
            return dataclasses.replace(
                current, patch=current.patch | patch, subject=subjects[current.id], positions=positions
            )

        return self._update_entries(list(patches), build_change, [])

    def get_changes(self, ids: Sequence[str]) -> dict[str, Change]:
        """Return the current change of each of `ids` that has one."""
        return {
            entry["_id"]: _parse_change(entry) for entry in multi_get(self._engine, self._index, ids) if entry["found"]
        }

    def get_latest_changes(self, changes: Sequence[Change]) -> list[Change]:
        """Return each of `changes`, or the change that has superseded it."""
        current = self.get_changes([change.id for change in changes])
        return [current.get(change.id, change) for change in changes]

    def iter_changes(self, since: int, *, only_patched: bool = False) -> Iterator[list[Change]]:
        """Yield, in pages, the changes that were last written after the position `since`."""
        self._store.refresh_index(self._index)
        filters = [
            {"term": {"patched": True}} if only_patched else _ENTRIES_QUERY,
            {"range": {"_seq_no": {"gte": since + 1}}},
        ]
        body = {"query": {"bool": {"filter": filters}}, "seq_no_primary_term": True}
        for hits in iter_pages(self._engine, self._index, body):
            yield [*map(_parse_change, hits)]

    def clear(self, position: int) -> None:
        """Delete the entries that were last written at or before `position`."""
        earlier = {"range": {"_seq_no": {"lte": position}}}
        self._store.delete_by_query(self._index, {"bool": {"filter": [_ENTRIES_QUERY, earlier]}})

    def _update_entries(
        self, ids: list[str], build_change: Callable[[Change], Change | None], markers: list[BulkOperation]
    ) -> list[Change]:
        """Replace each id's entry by compare-and-set, until none conflicts. `markers` follow each attempt."""
        written = []
        while ids:
            attempts = [
                (change, BulkOperation(change.id, _build_entry(change), expected_version=entry))
                for entry in multi_get(self._engine, self._index, ids)
                if (change := build_change(_parse_change(entry) if entry["found"] else Change(entry["_id"], -1)))
            ]
            item_results = write_bulk_or_raise(
                self._engine, self._index, [*(operation for _, operation in attempts), *markers]
            )
            results = [(change, result) for (change, _), result in zip(attempts, item_results, strict=False)]
            written += [
                dataclasses.replace(change, position=result.seq_no)
                for change, result in results
                if not result.is_conflict
            ]
            ids = [change.id for change, result in results if result.is_conflict]
        return written

    @cached_property
    def _index(self) -> str:
        return self._store.ensure_index(self._suffix, "journal").name


def get_content_version(store: Store, live: Generation | None) -> str:
    """Return a string that changes with the records of `live`, to detect stale derived data. Patches don't count."""
    if live is None:
        return "none"
    target = build_path(store.get_name(f"journal-{live.meta['kind']}"), "_doc", _LAST_REPLACEMENT_ID)
    last_replacement = store.engine.request("GET", target, ignore_statuses=(404,))
    loaded_version, load_position = f"{live.meta['texts']}-{live.meta['encoder']}", live.meta.get("position", -1)
    return (
        f"{loaded_version}-{load_position}-{last_replacement['_seq_no']}"
        if last_replacement and last_replacement["_seq_no"] > load_position
        else loaded_version
    )


def _build_entry(change: Change) -> Json:
    return {name: value for name, value in vars(change).items() if name != "position"} | {"patched": bool(change.patch)}


def _parse_change(entry: Json) -> Change:
    return Change(
        position=entry["_seq_no"], **{name: value for name, value in entry["_source"].items() if name != "patched"}
    )
