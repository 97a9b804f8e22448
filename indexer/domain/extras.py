"""Reports a missing optional dependency with its install command."""

from collections.abc import Iterator
from contextlib import contextmanager

from indexer.domain.errors import InputError


@contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Convert a failed import in the block to an `InputError` that names `feature` and the `extra` to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{feature} requires the module {error.name}, from the extra `{extra}`. "
            f"In esplugin's checkout, run: pip install '.[{extra}]'"
        ) from error
