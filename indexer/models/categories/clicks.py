"""The clicks of a log, dictionary-encoded as integers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from indexer.models.categories.matrices import UNKNOWN
from indexer.numeric.matrices import IntArray

_SCHEMA = {"user": pl.String, "query": pl.String, "item": pl.String}
_MAX_QUERY_CHARACTERS = 200


@dataclass(frozen=True)
class Clicks:
    """Distinct (user, query, item) triples. Repeated clicks count once, so that no one user can sway a page's label."""

    rows: IntArray
    """Sorted rows of indices into `users`, `queries` and `items`. The first two may be `UNKNOWN`."""
    queries: list[str]
    items: list[str]
    users: Sequence[str] = ()
    """The user ids, which are never stored."""

    @classmethod
    def from_frames(cls, frames: Iterable[pl.DataFrame]) -> Self:
        """Collect the clicks that have an item from event `frames`. The result is independent of event order."""
        query = pl.col("query").str.slice(0, _MAX_QUERY_CHARACTERS).str.to_lowercase().str.replace_all(r"\s+", " ")
        clicks = (
            frame.filter(pl.col("action") == "click", pl.col("item").is_not_null())
            .select("user", query.str.strip_chars().replace("", None), "item")
            .unique()
            for frame in frames
        )
        table = pl.concat([pl.DataFrame(schema=_SCHEMA), *clicks])
        distinct = {column: table[column].drop_nulls().unique().sort() for column in _SCHEMA}
        codes = table.select(pl.col(column).cast(pl.Enum(values)).to_physical() for column, values in distinct.items())
        rows = codes.cast(pl.Int32).fill_null(UNKNOWN).unique().sort(*_SCHEMA).to_numpy()
        return cls(rows, distinct["query"].to_list(), distinct["item"].to_list(), distinct["user"].to_list())

    def __len__(self) -> int:
        return len(self.rows)

    def exclude_users(self, user_indices: NDArray[np.intp]) -> Self:
        """Return a copy without these users' clicks, and without the queries and items that only they used."""
        rows, retained = self.rows[~np.isin(self.rows[:, 0], user_indices)], []
        for column, values in ((1, self.queries), (2, self.items)):
            is_known = rows[:, column] != UNKNOWN
            used_indices, rows[is_known, column] = np.unique(rows[is_known, column], return_inverse=True)
            retained.append([values[index] for index in used_indices])
        return type(self)(rows, retained[0], retained[1])

    def compute_search_indices(self) -> IntArray:
        """Return the index of each click's search, a (user, query) pair, or `UNKNOWN` if either is missing."""
        searches = self.rows[:, :2]
        starts_search = np.diff(searches, axis=0, prepend=searches[:1]).any(axis=1)
        return np.where((searches != UNKNOWN).all(axis=1), starts_search.cumsum(dtype=np.int32), UNKNOWN)
