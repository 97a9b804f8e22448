"""Tuning for glibc's allocator, which otherwise retains the memory of each model download. A no-op without glibc."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MMAP_THRESHOLD_BYTES = 1 << 20


def set_malloc_thresholds() -> None:
    """Fix the mmap and trim thresholds.

    By default glibc raises both whenever a large block is freed, and `malloc_trim` doesn't shrink a thread's arena.
    """
    _call_libc("mallopt", _M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)
    _call_libc("mallopt", _M_TRIM_THRESHOLD, 2 * _MMAP_THRESHOLD_BYTES)


def release_free_memory() -> None:
    """Return free heap memory to the operating system."""
    _call_libc("malloc_trim", 0)


def _call_libc(function_name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), function_name, None)):
        function(*arguments)
