"""Shortens a command's start-up and exit. It affects the whole process, so the Python API does not call it."""

import atexit
import gc

_ALLOCATIONS_PER_COLLECTION = 20_000


def configure_garbage_collector() -> None:
    """Reduce garbage collection, which would traverse the loaded modules repeatedly at import, and again at exit."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
