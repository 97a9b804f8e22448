"""Tombstones of erased users, stored as salted hashes, so that no log can restore a user."""

import hashlib
import secrets
from collections.abc import Iterable

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.engine import build_path
from indexer.client.search import get_sources, iter_pages
from indexer.domain.errors import InputError
from indexer.domain.limits import MAX_ID_BYTES
from indexer.domain.types import Json
from indexer.storage.store import Store

_INDEX_SUFFIX = "erased"
_SALT_ID = "salt"
_PAGE_SIZE = 5_000


class ErasedUsers:
    """The index `<prefix>-erased`, which is created with its first tombstone."""

    def __init__(self, store: Store) -> None:
        self._store, self._index = store, store.get_name(_INDEX_SUFFIX)

    def add(self, user: str) -> None:
        """Record that `user`, a normalized id, is erased."""
        if not 0 < (size := len(user.encode())) <= MAX_ID_BYTES:
            raise InputError(f"A user's id must have from 1 to {MAX_ID_BYTES} bytes without its padding, got {size}.")
        self._store.ensure_index(_INDEX_SUFFIX, _INDEX_SUFFIX)
        self._store.put_if_unchanged(build_path(self._index, "_doc", _SALT_ID), {"salt": secrets.token_hex(16)}, None)
        tombstone = _compute_tombstone(user, self._get_salt())
        write_bulk_or_raise(self._store.engine, self._index, [BulkOperation(tombstone, {"id": tombstone})])

    def find_erased(self, users: Iterable[str]) -> set[str]:
        """Return those of `users`, which are normalized ids, who had been erased when this was called."""
        if not (salt := self._get_salt()):
            return set()
        engine, users_by_tombstone = self._store.engine, {_compute_tombstone(user, salt): user for user in users}
        if len(users_by_tombstone) <= _PAGE_SIZE:
            return {
                users_by_tombstone[tombstone]
                for tombstone in get_sources(engine, self._index, list(users_by_tombstone))
            }
        self._store.refresh_index(self._index)
        pages = iter_pages(engine, self._index, {"query": {"exists": {"field": "id"}}, "_source": False}, _PAGE_SIZE)
        return {users_by_tombstone[hit["_id"]] for hits in pages for hit in hits if hit["_id"] in users_by_tombstone}

    def _get_salt(self) -> bytes:
        """Return the salt, which is empty until the first erasure."""
        response: Json | None = self._store.engine.request(
            "GET", build_path(self._index, "_doc", _SALT_ID), ignore_statuses=(404,)
        )
        return bytes.fromhex(response["_source"]["salt"]) if response else b""


def _compute_tombstone(user: str, salt: bytes) -> str:
    return hashlib.blake2b(user.encode(), digest_size=16, key=salt).hexdigest()
