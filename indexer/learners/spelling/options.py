"""The options and the result of learning spelling."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec


@dataclass(frozen=True, kw_only=True)
class SpellingOptions:
    """The options of `learn spelling`."""

    words: os.PathLike[str] | str | Iterable[str] = ()
    """A custom lexicon, or the path of one."""
    without: Iterable[str] = ()
    """The names of the `COMPONENTS` to disable."""


class SpellingResult(msgspec.Struct, frozen=True):
    """The result of learning spelling. Every field is a count."""

    searches: int
    """A user's repeats of a query count once. A caller in the events index counts for at most 100 searches."""
    ads: int
    queries: int
    """The queries that enough users typed to be indexed."""
    corrected: int
    """The indexed queries that have a correction."""
    misspellings: int

    def __str__(self) -> str:
        return (
            f"Learned spelling from {self.searches:,} searches and {self.ads:,} ads: {self.misspellings:,} "
            f"misspellings, and corrections for {self.corrected:,} of {self.queries:,} frequent queries."
        )
