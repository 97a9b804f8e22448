"""The readers' data types: a format yields a `Row`, which is parsed into an `Entry` or a `Reject`."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from indexer.domain.errors import InputError


class SourceLocation(Struct, frozen=True, gc=False):
    """The file or sheet, and the line, that a row came from."""

    source: str
    line: int | None = None
    """The physical line on which the row starts, from 1."""

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}, line {self.line}"


class Row(Struct, frozen=True):
    """Unparsed values by column name."""

    location: SourceLocation
    fields: Mapping[str, Any]


class Entry[T](Struct, frozen=True):
    """A valid record and its location."""

    location: SourceLocation
    record: T


class Reject(Struct, frozen=True):
    """An invalid row, its location and the reason."""

    location: SourceLocation
    reason: str
    row: Any
    """The row's fields, or its raw text if it couldn't be split into any. JSON can encode either."""

    def __str__(self) -> str:
        return f"{self.location}: {self.reason}"


def raise_if_rejected[T](item: T | Reject) -> T:
    """Return `item`, or raise `InputError` if it is a `Reject`. For sources that would mislead if read in part."""
    if isinstance(item, Reject):
        raise InputError(str(item))
    return item


class SourceSummary(Struct):
    """The format and counts of one file or sheet, before it is joined with others."""

    source: str
    format: str
    records: int = 0
    keywords: int = 0
    negatives: int = 0
    unread: list[str] = []
    """The non-empty columns that map to no field."""
