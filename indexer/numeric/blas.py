"""Keeps small matrix products on the calling thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_LIMIT_LOCK = threading.Lock()
"""The limit is process-wide, so setting and restoring it must be serialized."""


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread within the block. Not reentrant.

    After each product, BLAS's worker threads would busy-wait on the cores that the encoder needs.
    """
    with _LIMIT_LOCK, _get_controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()
