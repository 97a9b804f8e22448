"""Counts words and bigrams, in memory that depends on the distinct keys and not on the row count."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from indexer.models.spelling.tokens import IGNORED_MARKS_PATTERN, MAX_QUERY_LENGTH, MAX_WORD_LENGTH

WORD_PATTERN = f"^[a-z0-9]{{1,{MAX_WORD_LENGTH}}}$"
MIN_USER_COUNT = 3
"""The privacy threshold: text that fewer users typed is never shown to others."""
_WEIGHT = pl.col("count").sqrt().round().cast(pl.Int64)
_PARTITION_COUNT = 16
_EMPTY_LOG = pl.DataFrame(
    schema={
        "user": pl.String,
        "action": pl.String,
        "time": pl.Datetime("us", "UTC"),
        "query": pl.String,
        "count": pl.UInt32,
        "person": pl.String,
    }
)


class GroupedSum:
    """Sums the other columns of frames by `keys`, in memory proportional to the distinct keys."""

    def __init__(self, *keys: str) -> None:
        self._keys = keys
        self._frames: list[pl.DataFrame] = []

    def add_frame(self, frame: pl.DataFrame) -> None:
        """Add `frame`, which must have the same columns as the earlier ones."""
        self._frames.append(frame.group_by(self._keys).sum())
        if sum(map(len, self._frames[1:])) > len(self._frames[0]):
            self._frames = [self.compute_sums()]

    def compute_sums(self) -> pl.DataFrame:
        """Return a row for each distinct key. At least one frame must have been added."""
        return pl.concat(self._frames).group_by(self._keys).sum()


class NgramCounter:
    """Counts words and bigrams. A `weight` sums the rounded square root of the `count` in each distinct query."""

    def __init__(self) -> None:
        self._words, self._bigrams = GroupedSum("word"), GroupedSum("first", "second")
        self._words_by_query = GroupedSum("word", "query", "from_service")
        self._bigrams_by_query = GroupedSum("first", "second", "query", "from_service")
        self.add_queries(pl.DataFrame(schema={"query": pl.String, "count": pl.Int64}))
        self.add_users(pl.DataFrame(schema={"query": pl.String, "user": pl.UInt64, "from_service": pl.Boolean}))

    def add_queries(self, frame: pl.DataFrame) -> None:
        """Count every occurrence in a frame of `query` and `count`."""
        words, bigrams = _explode_ngrams(frame.select("count", weight=_WEIGHT, word=tokenize_column("query")))
        self._words.add_frame(words)
        self._bigrams.add_frame(bigrams)

    def add_users(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Count each word and bigram once per user, in a frame of `user`, `query` and `from_service`.

        `frame` must hold all the queries of its users. A user's occurrence is attributed to one of their queries that
        contain it, drawn by hash, so that varying the rest of a query adds no weight.
        Return a row of `word`, `user`, `from_service` and a `count` of 1 for each user's distinct words.
        """
        user, draw = pl.col("user"), pl.col("draw")
        queries = frame.select(
            "user", "from_service", draw=pl.col("query").hash() ^ user, word=tokenize_column("query")
        )
        words, bigrams = (
            ngrams.group_by(pl.exclude("draw", "from_service"))
            .agg(draw.min(), pl.col("from_service").all())
            .select(pl.exclude("draw"), query=draw ^ user, count=pl.lit(1, pl.Int64))
            for ngrams in _explode_ngrams(queries)
        )
        self._words_by_query.add_frame(words.drop("user"))
        self._bigrams_by_query.add_frame(bigrams.drop("user"))
        return words.drop("query")

    def compute_counts(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the frames (word, count, weight) and (first, second, count, weight)."""

        def merge_counts(total: GroupedSum, by_query: GroupedSum) -> pl.DataFrame:
            ngram = pl.exclude("count", "weight")
            by_user = by_query.compute_sums().drop("query").with_columns(weight=_WEIGHT).group_by(ngram).sum()
            return pl.concat([total.compute_sums(), drop_rare_service_rows(by_user)]).group_by(ngram).sum()

        return merge_counts(self._words, self._words_by_query), merge_counts(self._bigrams, self._bigrams_by_query)


def drop_rare_service_rows(counts: pl.DataFrame) -> pl.DataFrame:
    """Remove the `from_service` column, and the rows in which it is true and `count` is under `MIN_USER_COUNT`.

    Any caller can write to the events index, so its contents are evidence only once several users agree.
    """
    return counts.filter(~pl.col("from_service") | (pl.col("count") >= MIN_USER_COUNT)).drop("from_service")


def tokenize_column(column: str) -> pl.Expr:
    """Return the equivalent of `tokens.tokenize_folded` for a string column."""
    folded = pl.col(column).str.normalize("NFKD").str.to_lowercase().str.replace_all(IGNORED_MARKS_PATTERN, "")
    return folded.str.extract_all(r"[\p{L}\p{M}\p{N}]+")


def partition_by_user(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Spool a log's queries to disk, and yield them in partitions.

    A partition has all the rows of its users, and all the anonymous rows of its queries. `user` is a hash of the log's
    `person`, or else of its `user`, which is kept as `user_id`. `from_service` is true for the rows that have a
    `person`, which are those of the events index.
    """
    with tempfile.TemporaryDirectory() as directory:
        for index, frame in enumerate(chain([_EMPTY_LOG], frames)):
            _spool_frame(frame, Path(directory, str(index)))
        rows = pl.scan_parquet(list(Path(directory).iterdir()), glob=False)
        for partition in range(_PARTITION_COUNT):
            yield rows.filter(pl.col("partition") == partition).collect()


def _explode_ngrams(queries: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Expand the list column `word` to a frame with a row per `word`, and one with a row per `first` and `second`."""
    row, word = pl.col("row"), pl.col("word")
    words = queries.with_row_index("row").explode("word")
    words = words.with_columns(word=pl.when(word.str.contains(WORD_PATTERN)).then(word))
    next_word = pl.when(row == row.shift(-1)).then(word.shift(-1))
    other_columns = pl.exclude("row", "word")
    bigrams = words.select(word.alias("first"), next_word.alias("second"), other_columns)
    return words.select(word, other_columns).drop_nulls(), bigrams.drop_nulls()


def _spool_frame(frame: pl.DataFrame, path: Path) -> None:
    person = pl.col("person")
    user, query = pl.coalesce(person.str.strip_prefix("user:"), "user"), pl.col("query")
    normalized_query = query.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    (
        frame.filter((pl.col("action") == "query") | user.is_not_null())
        .select(
            "time",
            query=normalized_query,
            count=pl.col("count").cast(pl.Int64),
            user=pl.when(user.is_not_null()).then(user.hash()),
            user_id="user",
            from_service=person.is_not_null(),
            partition=pl.coalesce(user, normalized_query).hash() % _PARTITION_COUNT,
        )
        .filter(query.str.len_chars().is_between(1, MAX_QUERY_LENGTH), pl.col("count") > 0)
        .sort("partition")
        .write_parquet(path, compression="lz4", row_group_size=max(len(frame) // _PARTITION_COUNT, 1_000))
    )
