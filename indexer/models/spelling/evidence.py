"""The speller's training data: counts from the logs and from the ads. They contain no user id."""

import hashlib
import zlib
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from indexer.models.spelling.counting import (
    MIN_USER_COUNT,
    WORD_PATTERN,
    GroupedSum,
    NgramCounter,
    drop_rare_service_rows,
    partition_by_user,
    tokenize_column,
)
from indexer.numeric.serialization import Buffer, deserialize_arrays, serialize_arrays

_MAX_REWRITE_INTERVAL = timedelta(minutes=2)
_MAX_SEARCHES_PER_CALLER = 100
"""The most that one user of the events index adds to `search_count`, by which a log is judged large enough to replace
the previous one. Without a cap, one caller's queries could replace a real log with no evidence at all."""
_BATCH_SIZE = 250_000
_STORED_TABLES = {
    "words": "words",
    "bigrams": "pairs",
    "public_words": "public_words",
    "queries": "queries",
    "rewrites": "rewrites",
    "user_hashes": "marks",
}
"""The name in a saved model of each table of `LogEvidence`."""
_STORED_COLUMNS = {"misspelling": "typed", "correction": "meant", "user_hash": "mark"}
"""The columns whose name in a saved model differs."""


class LogEvidence(NamedTuple):
    """The counts from a log. `count` and `weight` are as in `NgramCounter`."""

    words: pl.DataFrame
    """word, count, weight"""
    bigrams: pl.DataFrame
    """first, second, count, weight"""
    public_words: pl.DataFrame
    """word: those that at least MIN_USER_COUNT users typed."""
    queries: pl.DataFrame
    """query, count: those that at least MIN_USER_COUNT users typed."""
    rewrites: pl.DataFrame
    """misspelling, correction, count: the users who promptly repeated a query with only this word changed."""
    search_count: int
    user_hashes: pl.DataFrame
    """word, user_hash: a short hash of each non-public word with each user who typed it, for erasure. The hashes of
    one user's different words are unrelated."""

    def find_rare_words(self, user: str) -> list[str]:
        """Return the non-public words that `user` typed."""
        return [word for word, user_hash in self.user_hashes.iter_rows() if user_hash == _hash_user_word(user, word)]

    def remove_words(self, words: Collection[str]) -> Self:
        """Return a copy without the rows that contain any of the non-public `words`."""

        def filter_table(table: pl.DataFrame, *columns: str) -> pl.DataFrame:
            return table.filter(~pl.any_horizontal(pl.col(*columns).is_in(list(words))))

        return self._replace(
            words=filter_table(self.words, "word"),
            bigrams=filter_table(self.bigrams, "first", "second"),
            rewrites=filter_table(self.rewrites, "misspelling", "correction"),
            user_hashes=filter_table(self.user_hashes, "word"),
        )

    def to_bytes(self) -> bytes:
        """Serialize the counts. The result does not depend on row order."""
        arrays = {}
        for field, key in _STORED_TABLES.items():
            table = getattr(self, field).rename(_STORED_COLUMNS, strict=False)
            arrays[key] = np.frombuffer(zlib.compress(table.sort(table.columns).write_csv().encode(), 1), np.uint8)
        return serialize_arrays(arrays, self.search_count)

    @classmethod
    def from_bytes(cls, buffer: Buffer) -> Self:
        """Deserialize the output of `to_bytes`."""
        arrays, search_count = deserialize_arrays(buffer)
        column_names = {stored: name for name, stored in _STORED_COLUMNS.items()}
        tables = {
            field: pl.read_csv(zlib.decompress(arrays[key].data), infer_schema=False)
            .rename(column_names, strict=False)
            .with_columns(pl.col("^(count|weight)$").cast(pl.Int64))
            for field, key in _STORED_TABLES.items()
        }
        return cls(**tables, search_count=search_count)


class AdEvidence(NamedTuple):
    """The counts from the ads. `words` and `bigrams` are as in `LogEvidence`."""

    words: pl.DataFrame
    bigrams: pl.DataFrame
    protected_words: pl.DataFrame
    """word: brands, part numbers, advertiser names and the user's custom words."""
    ad_count: int


def collect_log_evidence(frames: Iterable[pl.DataFrame]) -> LogEvidence:
    """Count the queries in a log's `frames`.

    A user counts once for a query, a word or a bigram, however often they repeat it. Each anonymous search counts as
    another user. Words, bigrams and rewrites from the events index are dropped unless MIN_USER_COUNT users share them.
    """
    query_users, word_users, counter = GroupedSum("query"), GroupedSum("word"), NgramCounter()
    rewrite_users = GroupedSum("misspelling", "correction", "from_service")
    is_anonymous, from_service, count = pl.col("user").is_null(), pl.col("from_service"), pl.col("count")
    rare_word_users, search_count = [], 0
    for rows in partition_by_user(frames):
        anonymous = rows.filter(is_anonymous).group_by("query").agg(count.sum())
        identified = rows.filter(~is_anonymous).group_by("user", "query").agg(from_service.all())
        query_users.add_frame(
            pl.concat([anonymous, identified.select("query").with_columns(count=pl.lit(1, pl.Int64))])
        )
        is_counted = ~from_service | (pl.int_range(pl.len()).over("user", "from_service") < _MAX_SEARCHES_PER_CALLER)
        search_count += int(anonymous["count"].sum()) + len(identified.filter(is_counted))
        for batch in anonymous.iter_slices(_BATCH_SIZE):
            counter.add_queries(batch)
        anonymous_words = anonymous.select(tokenize_column("query").list.unique().alias("word"), count).explode("word")
        user_words = counter.add_users(identified)
        word_users.add_frame(pl.concat([anonymous_words, user_words.select("word", "count")]))
        rare_words = user_words.filter(pl.len().over("word") < MIN_USER_COUNT, ~from_service)
        user_ids = rows.filter(~from_service).select("user", "user_id").unique("user")
        rare_word_users.append(rare_words.join(user_ids, on="user").select("user_id", "word"))
        rewrite_users.add_frame(_find_rewrites(rows))
    queries, is_public = query_users.compute_sums(), count >= MIN_USER_COUNT
    public_words = word_users.compute_sums().filter(is_public, pl.col("word").str.contains(WORD_PATTERN)).select("word")
    rare_words = pl.concat(rare_word_users).join(public_words, on="word", how="anti")
    hashes = pl.Series([_hash_user_word(*row) for row in rare_words.iter_rows()], dtype=pl.String)
    return LogEvidence(
        *counter.compute_counts(),
        public_words=public_words,
        queries=queries.filter(is_public),
        rewrites=drop_rare_service_rows(rewrite_users.compute_sums()).group_by("misspelling", "correction").sum(),
        search_count=search_count,
        user_hashes=rare_words.select("word", user_hash=hashes),
    )


def collect_ad_evidence(
    batches: Iterable[tuple[Sequence[str], Sequence[str]]], custom_words: Sequence[str] = ()
) -> AdEvidence:
    """Count the words of ads. Each of `batches` has some ads' texts, and the texts whose words are protected."""
    counter, ad_count, protected_texts = NgramCounter(), 0, set(custom_words)
    for texts, names in batches:
        lines = pl.DataFrame({"query": texts}, {"query": pl.String}).select(pl.col("query").str.split("\n"))
        counter.add_queries(lines.explode("query").with_columns(count=pl.lit(1, pl.Int64)))
        protected_texts.update(names)
        ad_count += len(texts)
    protected = pl.DataFrame({"word": [*protected_texts]}, {"word": pl.String}).select(tokenize_column("word"))
    protected_words = protected.explode("word").filter(pl.col("word").str.contains(WORD_PATTERN)).unique()
    return AdEvidence(*counter.compute_counts(), protected_words, ad_count)


def _hash_user_word(user: str, word: str) -> str:
    return hashlib.blake2b(f"{user}\n{word}".encode(), digest_size=4).hexdigest()


def _find_rewrites(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a row with a `count` of 1 for each user and each single-word change between their consecutive queries."""
    user, time, misspelling, correction = map(pl.col, ("user", "time", "misspelling", "correction"))
    interval = time.shift(-1) - time
    query_pairs = (
        rows.drop_nulls(["user", "time"])
        .sort("user", "time", "query")
        .with_columns(next_query=pl.col("query").shift(-1))
        .filter(user == user.shift(-1), interval.is_between(timedelta(0), _MAX_REWRITE_INTERVAL, "right"))
        .select("user", "from_service", misspelling=tokenize_column("query"), correction=tokenize_column("next_query"))
        .filter(misspelling.list.len() == correction.list.len())
    )
    changes = query_pairs.with_row_index("pair").explode("misspelling", "correction").filter(misspelling != correction)
    single_changes = changes.filter(
        pl.col("pair").is_unique(), misspelling.str.contains(WORD_PATTERN), correction.str.contains(WORD_PATTERN)
    )
    distinct = single_changes.group_by("user", "misspelling", "correction").agg(pl.col("from_service").all())
    return distinct.drop("user").with_columns(count=pl.lit(1, pl.Int64))
