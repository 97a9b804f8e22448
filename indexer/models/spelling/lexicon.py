"""The built-in English lexicon and word frequencies."""

import gzip
from functools import cache
from importlib.resources import files

import polars as pl

from indexer.models.spelling.counting import WORD_PATTERN


def load_english(*, empty: bool = False) -> pl.DataFrame:
    """Return each `word` with its `size` in SCOWL and its `zipf` frequency in wordfreq, either null if absent.

    SCOWL is the trusted lexicon; its sizes run from 10, for the most frequent words, to 70. wordfreq adds names, but
    also common typos. With `empty`, the frame has no rows.
    """
    if empty:
        return pl.DataFrame(schema={"word": pl.String, "size": pl.Int64, "zipf": pl.Float64})
    return _read_english()


@cache
def _read_english() -> pl.DataFrame:
    from wordfreq import get_frequency_list

    scowl_tsv = gzip.decompress(files(__package__).joinpath("english.tsv.gz").read_bytes())
    sizes = pl.read_csv(scowl_tsv, separator="\t", has_header=False, schema={"word": pl.String, "size": pl.Int64})
    bands = pl.DataFrame({"word": get_frequency_list("en", "large")}).with_row_index("centibels")
    frequencies = (
        bands.filter(pl.col("word").list.len() > 0)
        .explode("word")
        .group_by(pl.col("word").str.replace_all("'", ""))
        .agg(zipf=9 - pl.col("centibels").min() / 100)
        .filter(pl.col("word").str.contains(WORD_PATTERN))
    )
    return sizes.join(frequencies, on="word", how="full", coalesce=True)
