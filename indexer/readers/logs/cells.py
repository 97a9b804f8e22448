"""Batches of a log's rows, as one text column per field."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from indexer.domain.errors import InputError
from indexer.readers.rows import SourceLocation

BATCH_CHARACTERS = 4_000_000
BATCH_LINES = 250_000
"""A batch is large enough to amortize each Polars call, and small enough to fit in tens of megabytes."""


@dataclass(frozen=True)
class CellBatch:
    """Unparsed rows of a log, and their source locations."""

    frame: pl.DataFrame
    get_location: Callable[[int], SourceLocation]
    """Returns the source location of the row at an index of `frame`."""
    is_ubi: bool = False

    def parse_column(self, field: str, parsed: pl.Series, parse_value: Callable[[str], Any]) -> pl.Series:
        """Return `parsed`, a vectorized parse of `field`, with each value that it missed filled in by `parse_value`.

        `parse_value` is called once per distinct value. Its `ValueError` becomes an `InputError` that names the row.
        """
        texts = self.frame[field]
        unparsed_indices = (parsed.is_null() & texts.is_not_null()).arg_true()
        if unparsed_indices.is_empty():
            return parsed
        unparsed, replacements = texts.gather(unparsed_indices), {}
        for value in unparsed.unique(maintain_order=True):
            try:
                replacements[value] = parse_value(value)
            except ValueError as error:
                raise InputError(f"{self.get_location(texts.index_of(value) or 0)}: {field} {error}") from None
        return parsed.scatter(unparsed_indices, unparsed.replace_strict(replacements, return_dtype=parsed.dtype))


def iter_line_batches(lines: Iterator[str], first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Yield batches of `lines`, each with the number of its first line, counting from `first_line`."""
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= BATCH_CHARACTERS or len(batch) == BATCH_LINES:
            yield first_line, batch
            first_line, batch, size = first_line + len(batch), [], 0
    if batch:
        yield first_line, batch


def create_line_locator(source: str, line_numbers: pl.Series | range) -> Callable[[int], SourceLocation]:
    """Return a function that maps a row's index to its location, given each row's line number."""
    return lambda index: SourceLocation(source, line_numbers[index])
