"""Mutual exclusion for rebuilds and learners. The holder renews a document, so an unrenewed lease has expired."""

import os
import secrets
import socket
import threading
import time
from contextlib import suppress
from typing import Self

from indexer.client.bulk import build_version_condition
from indexer.client.engine import build_path
from indexer.domain.errors import EngineError, RefusedError
from indexer.domain.types import Json
from indexer.storage.store import Store

RENEW_SECONDS = 1.0
EXPIRY_SECONDS = 10.0
"""The time without a renewal, by the waiting process's clock, after which a lease is taken over."""
_ACTIVE_HOLDER_EXPIRY_SECONDS = 120.0
"""The same for a holder that was seen renewing, since a long computation can delay its renewals."""


class Lease:
    """A context manager that holds the lease `kind`.

    If another process is renewing it, entering raises `RefusedError`, or with `blocking` waits for its release.
    """

    def __init__(self, store: Store, kind: str, *, blocking: bool = False) -> None:
        self._store, self._kind, self._blocking = store, kind, blocking
        self._path = build_path(store.get_name("leases"), "_doc", kind)
        self._claim = {"token": secrets.token_hex(8), "holder": f"process {os.getpid()} on {socket.gethostname()}"}
        self._released = threading.Event()
        self._renew_lock = threading.Lock()
        self._renew_thread = threading.Thread(target=self._renew_until_released, daemon=True)

    def __enter__(self) -> Self:
        self._store.ensure_index("leases", "leases")
        while not self._is_owned(document := self._get_document()):
            self._store.put_if_unchanged(self._path, self._claim, document and self._wait_for_expiry(document))
        self._renew_thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renew_thread.join()
        with suppress(EngineError):  # The lease then expires.
            if (document := self._get_document()) and self._is_owned(document):
                self._store.engine.request(
                    "DELETE", self._path, params=build_version_condition(document), ignore_statuses=(404, 409)
                )

    def is_held(self) -> bool:
        """Return whether any process holds the lease, even one that has died."""
        return self._get_document() is not None

    def renew(self) -> None:
        """Renew the lease. Raises `RefusedError` if it expired and another process took it."""
        with self._renew_lock:
            while self._is_owned(document := self._get_document()):
                if self._store.put_if_unchanged(self._path, self._claim, document):
                    return
        raise RefusedError(f"This run stalled, and another rebuild of the {self._kind} took over.")

    def _renew_until_released(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(EngineError, RefusedError):  # The holder detects a lost lease in its own `renew`.
                self.renew()

    def _wait_for_expiry(self, document: Json) -> Json | None:
        """Return the lease's document once it has expired, or None once it is released."""
        deadline = time.monotonic() + EXPIRY_SECONDS
        while time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 4)
            if (latest := self._get_document()) is None:
                return None
            if latest["_seq_no"] == document["_seq_no"]:
                continue
            if not self._blocking:
                holder = latest["_source"]["holder"]
                raise RefusedError(f"The {self._kind} can't change while being rebuilt by {holder}. Try again later.")
            document, deadline = latest, time.monotonic() + _ACTIVE_HOLDER_EXPIRY_SECONDS
        return document

    def _get_document(self) -> Json | None:
        document: Json | None = self._store.engine.request("GET", self._path, ignore_statuses=(404,))
        return document

    def _is_owned(self, document: Json | None) -> bool:
        return document is not None and document["_source"] == self._claim
