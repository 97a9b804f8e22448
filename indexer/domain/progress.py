"""The callbacks through which long operations report progress."""

from collections.abc import Callable

ProgressCallback = Callable[[int], None]
"""Called with the number of units completed since the previous call."""
ProgressReporter = Callable[[str, int | None], ProgressCallback]
"""Called with each step's name and its total, if known. Returns the callback for that step."""


def ignore_progress(step: str, total: int | None) -> ProgressCallback:
    """Return a callback that does nothing. This is the default `ProgressReporter`."""
    return lambda completed_count: None
