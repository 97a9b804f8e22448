"""Users as rows of a sparse matrix, whose columns are queries, query words, clicked items and those items' sites."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from indexer.models.segments.activity import IS_CLICK, Activity
from indexer.models.segments.options import MIN_USER_COUNT
from indexer.numeric.matrices import build_incidence_matrix
from indexer.text.tokenization import extract_content_words, tokenize_words

FloatArray = NDArray[np.float32]

QUERY_PREFIX, WORD_PREFIX, ITEM_PREFIX, SITE_PREFIX = "q:", "w:", "i:", "s:"
"""A feature's name starts with the prefix of its type."""
HALF_LIFE = timedelta(days=90)
MIN_TIME_DECAY = 0.125
"""Old interactions are still informative, so their weight decays no further than this."""
MAX_FEATURES_PER_USER = 2_000
"""Only a user's most recent features are used."""
MAX_FEATURES = 100_000
_MAX_QUERY_LENGTH = 200


def extract_features(activity: Activity) -> pl.DataFrame:
    """Return `row`, `feature` and the latest `time`, with one row for each user and feature."""
    interactions = activity.interactions.with_columns(pl.col("query").str.head(_MAX_QUERY_LENGTH))
    site = pl.col("item").str.extract(r"^https?://([^/]+)/.")
    frames = [
        interactions.join(_extract_query_features(interactions["query"].drop_nulls().unique()), on="query"),
        interactions.filter(IS_CLICK).with_columns(feature=ITEM_PREFIX + pl.col("item")),
        interactions.filter(IS_CLICK).with_columns(feature=SITE_PREFIX + site),
    ]
    return (
        pl.concat(frame.select("row", "feature", "time") for frame in frames)
        .drop_nulls("feature")
        .group_by("row", "feature")
        .agg(pl.col("time").max())
    )


def _extract_query_features(queries: pl.Series) -> pl.DataFrame:
    """Return a row of `query` and `feature` for each normalized query, and for each of its content words."""
    normalized = pl.Series([" ".join(tokenize_words(query)) for query in queries], dtype=pl.String)
    query_rows = pl.DataFrame({"query": queries, "text": normalized}).filter(pl.col("text") != "")
    word_rows = query_rows.with_columns(pl.col("text").str.split(" ")).explode("text")
    word_rows = word_rows.filter(pl.col("text").is_in(extract_content_words(" ".join(word_rows["text"].unique()))))
    frames = {QUERY_PREFIX: query_rows, WORD_PREFIX: word_rows}
    return pl.concat(frame.select("query", feature=prefix + pl.col("text")) for prefix, frame in frames.items())


def build_vocabulary(features: pl.DataFrame) -> pl.Series:
    """Return, sorted, the MAX_FEATURES most frequent features among those that MIN_USER_COUNT users share."""
    shared = features["feature"].value_counts().filter(pl.col("count") >= MIN_USER_COUNT)
    return shared.top_k(MAX_FEATURES, by=["count", "feature"])["feature"].sort()


def compute_time_decay(age: pl.Expr) -> pl.Expr:
    """Return the weight of an interaction of this `age`, which is 1 if `age` is null."""
    return (0.5 ** (age / HALF_LIFE)).clip(MIN_TIME_DECAY, 1).fill_null(1)


def build_sparse_matrix(cells: pl.DataFrame, value_column: str, shape: tuple[int, int]) -> csr_array:
    """Return the matrix whose entries are the `row`, `column` and `value_column` of `cells`."""
    return build_incidence_matrix(
        cells["row"].to_numpy(), cells["column"].to_numpy(), shape, cells[value_column].to_numpy()
    )


def normalize_row_sums(matrix: FloatArray) -> FloatArray:
    """Return `matrix` with each row scaled to sum to 1. A zero row stays zero."""
    totals = matrix.sum(axis=1, keepdims=True)
    return (matrix / np.where(totals > 0, totals, 1)).astype(np.float32, copy=False)


@dataclass(frozen=True)
class UserFeatures:
    """Time-decayed feature weights, as matrices of users by features."""

    matrix: csr_array
    """Each user's most recent feature has weight 1."""
    early_matrix: csr_array
    """The entries of `matrix` that are in the earlier half of each user's history."""

    @classmethod
    def from_frame(cls, features: pl.DataFrame, vocabulary: pl.Series, user_count: int) -> Self:
        """Convert an `extract_features` result, ignoring the features that are not in `vocabulary`."""
        time, recency_rank = pl.col("time"), pl.int_range(pl.len()).over("row")
        cells = (
            features.join(vocabulary.to_frame("feature").with_row_index("column"), on="feature")
            .sort("row", "time", pl.col("feature").hash(), descending=[False, True, False], nulls_last=True)
            .filter(recency_rank < MAX_FEATURES_PER_USER)
        )
        # Features with equal times, as from one search, stay in one half. Without distinct times, features alternate.
        first, median, last = time.min().over("row"), time.median().over("row"), time.max().over("row")
        is_early = pl.when(first < last).then((time < median) | (time == first)).otherwise(recency_rank % 2 == 1)
        cells = cells.with_columns(weight=compute_time_decay(last - time), is_early=is_early)
        shape = user_count, len(vocabulary)
        return cls(*(build_sparse_matrix(frame, "weight", shape) for frame in (cells, cells.filter("is_early"))))

    def compute_idf(self) -> FloatArray:
        """Return each feature's inverse document frequency, with users as the documents."""
        user_count, feature_count = self.matrix.shape
        document_frequencies = np.bincount(self.matrix.indices, minlength=feature_count).clip(1)
        idf: FloatArray = np.log((user_count + 1) / document_frequencies, dtype="f4")
        return idf
