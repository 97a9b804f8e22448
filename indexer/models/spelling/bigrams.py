"""The bigram model: how much more often two words are adjacent, in the log and the ads, than by chance."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from indexer.models.spelling import weights
from indexer.models.spelling.kernels import Array, make_read_only
from indexer.models.spelling.model import IN_LEXICON, WORD_ID_BITS, WORD_ID_MASK, BigramTable
from indexer.models.spelling.vocabulary import Vocabulary

_AD_COUNT_EXPONENT, _AD_COUNT_FACTOR = 0.7, 0.6
"""These damp the ads' counts, because a catalogue repeats its phrases for every size and colour."""


@dataclass(frozen=True)
class BigramCounts:
    """Parallel arrays with an element for each bigram, sorted by `first_ids` and then `second_ids`."""

    first_ids: Array
    second_ids: Array
    counts: Array
    log_weights: Array
    ad_weights: Array

    def get_counts(self, first_ids: Array, second_ids: Array) -> Array:
        """Return the count of each given bigram, or 0 if it never occurred."""
        keys = self.first_ids << WORD_ID_BITS | self.second_ids
        return _get_values(keys, self.counts, first_ids << WORD_ID_BITS | second_ids)

    def build_table(self, stem_ids: Array, intended_fractions: Array | float) -> BigramTable:
        """Return the bigrams' lifts, given the fraction of each one's occurrences that are not typos.

        As for words, the lift of an unchanged bigram leaves one occurrence out.
        """
        keys, key_indices = np.unique(_encode_stems(stem_ids, self.first_ids, self.second_ids), return_inverse=True)
        first_ids, second_ids = keys >> WORD_ID_BITS, keys & WORD_ID_MASK
        ad_weights = self.ad_weights**_AD_COUNT_EXPONENT
        totals = np.bincount(key_indices, self.log_weights + ad_weights)
        expected = np.bincount(first_ids, totals)[first_ids] * np.bincount(second_ids, totals)[second_ids]
        expected = expected / (totals.sum() + weights.SMOOTHING_WORD_COUNT) + weights.MIN_EXPECTED_BIGRAM_COUNT
        as_suggestion = np.maximum(self.log_weights - 0.5, 0) + _AD_COUNT_FACTOR * ad_weights
        as_unchanged = np.maximum(self.log_weights * intended_fractions - 1, 0)
        as_unchanged = as_unchanged + _AD_COUNT_FACTOR * ad_weights * intended_fractions
        lifts = np.column_stack(
            [np.log1p(np.bincount(key_indices, observed) / expected) for observed in (as_suggestion, as_unchanged)]
        )
        repeats = np.bincount(key_indices, (self.counts - self.log_weights - self.ad_weights) * intended_fractions)
        popularity = np.minimum(weights.POPULARITY_WEIGHT * np.log1p(repeats / totals), weights.MAX_POPULARITY_BONUS)
        lifts = weights.BIGRAM_WEIGHT * lifts + popularity[:, None]
        offsets = np.searchsorted(first_ids, np.arange(len(stem_ids) + 1))
        stem_ids, offsets, second_ids = (
            make_read_only(ids.astype(np.int32)) for ids in (stem_ids, offsets, second_ids)
        )
        return BigramTable(stem_ids, offsets, second_ids, make_read_only(lifts.astype(np.float32)))


def merge_bigram_counts(vocabulary: Vocabulary, log_bigrams: pl.DataFrame, ad_bigrams: pl.DataFrame) -> BigramCounts:
    """Merge the bigrams of the log and the ads, dropping those with a word that is not in `vocabulary`."""
    sources = [log_bigrams.rename({"weight": "log_weight"}), ad_bigrams.rename({"weight": "ad_weight"})]
    bigrams = pl.concat(sources, how="diagonal")
    table = (
        bigrams.with_columns(first=vocabulary.get_ids(bigrams["first"]), second=vocabulary.get_ids(bigrams["second"]))
        .filter(pl.col("first") >= 0, pl.col("second") >= 0)
        .group_by("first", "second")
        .sum()
        .sort("first", "second")
    )
    return BigramCounts(*(table[name].to_numpy() for name in ("first", "second", "count", "log_weight", "ad_weight")))


def compute_stem_ids(vocabulary: Vocabulary) -> Array:
    """Return for each word the id of its singular, if that is in the lexicon, and otherwise its own id."""
    singular_ids = vocabulary.get_ids(vocabulary.words.str.replace("^(.{3,})s$", "$1"))
    has_singular = (singular_ids >= 0) & vocabulary.has_flags(IN_LEXICON)[singular_ids]
    return np.where(has_singular, singular_ids, np.arange(len(singular_ids)))


def get_suggestion_lifts(bigrams: BigramTable, first_ids: Array, second_ids: Array) -> Array:
    """Return `model.get_bigram_lift` for each suggested bigram, vectorized."""
    rows = np.repeat(np.arange(len(bigrams.stem_ids)), np.diff(bigrams.offsets))
    keys = rows << WORD_ID_BITS | bigrams.second_ids
    return _get_values(keys, bigrams.lifts[:, 0], _encode_stems(bigrams.stem_ids, first_ids, second_ids))


def _encode_stems(stem_ids: Array, first_ids: Array, second_ids: Array) -> Array:
    keys: Array = stem_ids[first_ids].astype(np.int64) << WORD_ID_BITS | stem_ids[second_ids]
    return keys


def _get_values(sorted_keys: Array, values: Array, lookup_keys: Array) -> Array:
    """Return the value for each of `lookup_keys`, or 0 if it is not in `sorted_keys`."""
    if not len(sorted_keys):
        return np.zeros(len(lookup_keys))
    indices = np.searchsorted(sorted_keys, lookup_keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[indices] == lookup_keys, values[indices], 0)
