"""Each segment's observed response to each item and query word, and the response expected without any preference."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from indexer.models.segments.activity import IS_CLICK, IS_IMPRESSION, Activity
from indexer.models.segments.features import (
    ITEM_PREFIX,
    WORD_PREFIX,
    FloatArray,
    build_sparse_matrix,
    build_vocabulary,
    normalize_row_sums,
)
from indexer.models.segments.options import MIN_USER_COUNT
from indexer.numeric.serialization import Buffer, deserialize_arrays, serialize_arrays

MAX_IMPRESSIONS_PER_USER = 10
"""A user's impressions of one item are capped, because their clicks on it count only once."""


@dataclass(frozen=True)
class Responses:
    """User counts, as matrices of `keys` by segments. Each user is divided among their segments."""

    keys: list[str]
    """Feature names of items and words."""
    observed: FloatArray
    """The users who clicked the item or typed the word."""
    expected: FloatArray

    def to_bytes(self) -> bytes:
        """Serialize the counts."""
        return serialize_arrays({"observed": self.observed, "expected": self.expected}, self.keys)

    @classmethod
    def from_bytes(cls, buffer: Buffer) -> Self:
        """Deserialize the output of `to_bytes`."""
        arrays, keys = deserialize_arrays(buffer)
        return cls(keys, arrays["observed"], arrays["expected"])


class ResponseCounter:
    """Accumulates the responses of a log's users, one batch at a time. Robots are ignored."""

    def __init__(self, activity: Activity, vocabulary: pl.Series, segment_count: int) -> None:
        clicks = activity.get_human_interactions().filter(IS_CLICK).select("row", feature=ITEM_PREFIX + pl.col("item"))
        item_keys = build_vocabulary(clicks.drop_nulls().unique())
        keys = pl.concat([item_keys, vocabulary.filter(vocabulary.str.starts_with(WORD_PREFIX))])
        self._keys = keys.to_frame("feature").with_row_index("column")
        counts = np.zeros((3, len(keys), segment_count), np.float32)
        self._responses, self._clicks_with_impression, self._impressions = counts

    def add_batch(self, batch: Activity, feature_rows: pl.DataFrame, memberships: FloatArray) -> None:
        """Count the users of `batch`. `memberships` has each user's fraction in each segment that tags them."""
        memberships = memberships * ~batch.users["is_robot"].to_numpy()[:, None]
        response_cells = feature_rows.join(self._keys, on="feature").with_columns(count=1)
        impression_cells = (
            batch.interactions.filter(IS_IMPRESSION)
            .with_columns(
                pl.col("count").clip(upper_bound=MAX_IMPRESSIONS_PER_USER), feature=ITEM_PREFIX + pl.col("item")
            )
            .join(self._keys, on="feature")
        )
        shape = len(batch), len(self._keys)
        responses, impressions = (
            build_sparse_matrix(cells, "count", shape) for cells in (response_cells, impression_cells)
        )
        self._responses += responses.T @ memberships
        self._clicks_with_impression += (responses * impressions.sign()).T @ memberships
        self._impressions += impressions.T @ memberships

    def compute_responses(self) -> Responses:
        """Return the totals.

        An item's expected counts follow its impressions if MIN_USER_COUNT users both saw and clicked it. Otherwise
        they follow each segment's fraction of all clicks, and a word's follow its fraction of all words.
        """
        keys = self._keys["feature"]
        is_item = keys.str.starts_with(ITEM_PREFIX).to_numpy()[:, None]
        has_impressions = self._clicks_with_impression.sum(axis=1, keepdims=True).round() >= MIN_USER_COUNT
        # A segment's overall click rate is factored out, because clicking everything is no preference for one item.
        clicks, impressions = self._clicks_with_impression.sum(axis=0) + 1, self._impressions.sum(axis=0)
        click_rates = clicks / (impressions + (impressions.sum() + 1) / clicks.sum())
        totals = np.where(is_item, (self._responses * is_item).sum(axis=0), (self._responses * ~is_item).sum(axis=0))
        observed = np.where(has_impressions, self._clicks_with_impression, self._responses)
        fractions = normalize_row_sums(np.where(has_impressions, self._impressions * click_rates, totals))
        return Responses(keys.to_list(), observed, fractions * observed.sum(axis=1, keepdims=True))
