"""Detects the typos in the log and the ads themselves, to train the edit costs and to discount their counts."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import polars as pl

from indexer.models.spelling import weights
from indexer.models.spelling.bigrams import BigramCounts
from indexer.models.spelling.candidates import MAX_CANDIDATES
from indexer.models.spelling.kernels import Array
from indexer.models.spelling.model import IN_ADS, IN_LEXICON, SUGGESTIBLE, WORD_ID_MASK, split_candidates
from indexer.models.spelling.vocabulary import Vocabulary

_MAX_TYPO_RATE = 0.2
"""The maximum assumed ratio of one misspelling's count to its correction's."""
_TYPO_RATE_BONUS, _NON_LEXICON_TYPO_RATE_BONUS = 4.0, 3.0
"""In nats. Popular misspellings are far more frequent than their edit costs imply, especially long non-lexicon ones."""
_MIN_COUNT_RATIO = 10
"""A typo trains the edit costs only if its correction is this many times as frequent."""
_RARE_ENGLISH_FREQUENCY, _MIN_TYPO_RATE = 1e-7, 1e-3
_MIN_AD_COUNT_RATIO, _MAX_AD_TYPO_COST = 15, 10.0
"""An ad word is a typo only if the ads use a correction within this edit cost this many times as often."""
_MAX_SUSPECTS, _BATCH_SIZE = 500_000, 500_000
_MIN_REWRITE_USERS, _MIN_REWRITE_SIMILARITY, _MAX_REWRITES = 2, 0.6, 100_000


class Typos(NamedTuple):
    """Possible typos, as parallel arrays."""

    misspellings: Array
    """Word ids."""
    corrections: Array
    """Encoded as candidates."""
    costs: Array

    def select_rows(self, selector: Array) -> Typos:
        """Return the typos that the mask or indices in `selector` select."""
        return Typos(*(column[selector] for column in self))

    def iter_texts(self, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
        """Yield each (misspelling, correction) as text. All corrections must be single words."""
        return zip(vocabulary.words.gather(self.misspellings), vocabulary.words.gather(self.corrections), strict=True)


def select_log_only_words(vocabulary: Vocabulary, word_ids: Array) -> Array:
    """Return those of `word_ids` that have over four letters, are rare in English, and occur only in the log."""
    is_log_only = ~vocabulary.has_flags(IN_LEXICON | IN_ADS) & (vocabulary.lengths > 4)
    is_log_only &= vocabulary.english_frequencies < _RARE_ENGLISH_FREQUENCY
    selected: Array = word_ids[is_log_only[word_ids]]
    return selected


def iter_confident_typos(vocabulary: Vocabulary, typos: Typos) -> Iterator[tuple[str, str]]:
    """Yield (misspelling, correction) where the best correction is a single, much more frequent word.

    `typos` must list each misspelling's corrections best first.
    """
    best = typos.select_rows(np.unique(typos.misspellings, return_index=True)[1])
    best = best.select_rows(best.corrections <= WORD_ID_MASK)
    counts = vocabulary.counts
    confident = best.select_rows(counts[best.corrections] >= _MIN_COUNT_RATIO * counts[best.misspellings])
    return (pair for pair in confident.iter_texts(vocabulary) if not _differ_by_plural(*pair))


def extract_rewrite_typos(vocabulary: Vocabulary, rewrites: pl.DataFrame) -> Typos:
    """Return the words that several users replaced with a similar word, and few users the other way round.

    The costs come from the observed rate, not from the edits.
    """
    reverse = rewrites.select(misspelling="correction", correction="misspelling", reverse_count="count")
    table = (
        rewrites.join(reverse, on=["misspelling", "correction"], how="left")
        .filter(pl.col("count") >= _MIN_REWRITE_USERS + 3 * pl.col("reverse_count").fill_null(0))
        .sort("count", "misspelling", "correction", descending=True)
        .head(_MAX_REWRITES)
    )
    is_similar = [
        not _differ_by_plural(*pair) and SequenceMatcher(None, *pair).ratio() >= _MIN_REWRITE_SIMILARITY
        for pair in zip(table["misspelling"], table["correction"], strict=True)
    ]
    misspellings, corrections = vocabulary.get_ids(table["misspelling"]), vocabulary.get_ids(table["correction"])
    is_usable = np.array(is_similar, bool) & (misspellings >= 0) & (corrections >= 0)
    is_usable &= vocabulary.is_alphabetic[misspellings] & ~vocabulary.has_flags(IN_LEXICON)[misspellings]
    is_usable &= vocabulary.has_flags(SUGGESTIBLE)[corrections]
    costs = np.log1p(vocabulary.counts[corrections[is_usable]] / table["count"].to_numpy()[is_usable])
    return Typos(misspellings[is_usable], corrections[is_usable], costs)


def estimate_intended_word_fractions(vocabulary: Vocabulary, bigrams: BigramCounts, typos: Typos) -> Array:
    """Return the fraction of each word's count that `typos` don't explain. It is 1 for a lexicon word."""
    counts = vocabulary.counts
    first_ids, second_ids = split_candidates(typos.corrections)
    correction_counts = np.where(second_ids < 0, counts[first_ids], bigrams.get_counts(first_ids, second_ids))
    explained = np.bincount(
        typos.misspellings, _estimate_typo_rates(vocabulary, typos) * correction_counts, len(counts)
    )
    return np.where(vocabulary.has_flags(IN_LEXICON), 1, np.maximum(1 - explained / np.maximum(counts, 1), 0))


def estimate_intended_bigram_fractions(vocabulary: Vocabulary, bigrams: BigramCounts, typos: Typos) -> Array:
    """Return the fraction of each bigram's count that neither a typo in one word nor a wrong split explains."""
    rates = _estimate_typo_rates(vocabulary, typos)
    word_typos = (
        pl.DataFrame({"misspelling": typos.misspellings, "correction": typos.corrections, "rate": rates})
        .filter(pl.col("correction") <= WORD_ID_MASK, pl.col("rate") > _MIN_TYPO_RATE)
        .with_columns(max_count=np.inf)
    )
    table = pl.DataFrame({"first": bigrams.first_ids, "second": bigrams.second_ids, "count": bigrams.counts})
    compound_ids = vocabulary.get_ids(vocabulary.join_words(bigrams.first_ids, bigrams.second_ids, ""))
    explained = _MAX_TYPO_RATE * np.where(compound_ids >= 0, vocabulary.counts[compound_ids], 0)
    split_compounds = table.with_columns(correction=compound_ids).filter(explained >= bigrams.counts)
    for side, other_side in (("first", "second"), ("second", "first")):
        # In `cheese cake factory`, the `cake` of `cake factory` is a misspelling of `cheesecake`.
        fragments = split_compounds.select(
            misspelling=other_side,
            correction="correction",
            rate=_MAX_TYPO_RATE,
            max_count=pl.col("count").cast(pl.Float64),
        )
        top_fragments = fragments.sort("max_count", "correction").group_by("misspelling", maintain_order=True)
        all_typos = pl.concat([word_typos, top_fragments.tail(MAX_CANDIDATES)])
        for batch in table.with_row_index("index").iter_slices(_BATCH_SIZE):
            matches = batch.join(all_typos, left_on=side, right_on="misspelling", maintain_order="left_right")
            corrected = matches.with_columns(pl.col("correction").alias(side))
            corrected_counts = bigrams.get_counts(corrected["first"].to_numpy(), corrected["second"].to_numpy())
            typo_counts = np.minimum(matches["rate"].to_numpy() * corrected_counts, matches["max_count"].to_numpy())
            explained += np.bincount(matches["index"].to_numpy(), typo_counts, len(table))
    fractions: Array = np.maximum(1 - explained / bigrams.counts, 0)
    return fractions


def find_repeated_typos(vocabulary: Vocabulary, typos: Typos) -> Array:
    """Return a mask of the non-lexicon words that are close to an ad word and occur in one or two repeated queries.

    Their counts are no evidence of correctness, because a link or a bot can repeat any typo.
    """
    counts, log_weights = vocabulary.counts, vocabulary.log_weights
    first_ids, second_ids = split_candidates(typos.corrections)
    in_ads, is_near_ad_word = vocabulary.has_flags(IN_ADS), np.zeros(len(counts), bool)
    is_near_ad_word[typos.misspellings[in_ads[first_ids] & ((second_ids < 0) | in_ads[second_ids])]] = True
    is_repeated = (log_weights > 1) & (log_weights < counts)
    fits_two_queries = counts >= _compute_min_count(log_weights // 2) + _compute_min_count((log_weights + 1) // 2)
    mask: Array = is_near_ad_word & is_repeated & fits_two_queries & ~vocabulary.has_flags(IN_LEXICON | IN_ADS)
    return mask


def find_trusted_ad_words(vocabulary: Vocabulary, typos: Typos) -> Array:
    """Return a mask of the ads' non-lexicon words, except those that the ads far more often spell another way."""
    close = typos.select_rows((typos.corrections <= WORD_ID_MASK) & (typos.costs < _MAX_AD_TYPO_COST))
    ad_weights = vocabulary.ad_weights
    is_ad_typo = ad_weights[close.corrections] >= _MIN_AD_COUNT_RATIO * ad_weights[close.misspellings]
    is_trusted = vocabulary.has_flags(IN_ADS) & ~vocabulary.has_flags(IN_LEXICON)
    is_trusted[close.misspellings[is_ad_typo]] = False
    return is_trusted


def list_suspected_typos(
    vocabulary: Vocabulary, bigrams: BigramCounts, word_ids: Array, intended_bigram_fractions: Array
) -> list[str]:
    """Return the log's non-lexicon words among `word_ids`, and its mostly unintended bigrams, most frequent first."""
    word_ids = word_ids[~vocabulary.has_flags(IN_LEXICON)[word_ids] & (vocabulary.log_weights[word_ids] > 0)]
    indices = np.flatnonzero((intended_bigram_fractions < 0.5) & (bigrams.log_weights > 0))
    bigram_texts = vocabulary.join_words(bigrams.first_ids[indices], bigrams.second_ids[indices])
    order = np.argsort(-np.concatenate([vocabulary.counts[word_ids], bigrams.counts[indices]]), kind="stable")
    return pl.concat([vocabulary.words.gather(word_ids), bigram_texts]).gather(order[:_MAX_SUSPECTS]).to_list()


def _differ_by_plural(misspelling: str, correction: str) -> bool:
    return misspelling.rstrip("s") == correction.rstrip("s")


def _compute_min_count(weight: Array) -> Array:
    """Return the smallest count of one query whose rounded square root is `weight`."""
    count: Array = weight**2 - weight + 1
    return count


def _estimate_typo_rates(vocabulary: Vocabulary, typos: Typos) -> Array:
    """Return the expected ratio of each misspelling's count to its correction's."""
    relative_lengths = vocabulary.lengths[typos.misspellings] / weights.TYPICAL_WORD_LENGTH
    length_bonus = weights.LENGTH_WEIGHT * np.log(relative_lengths).clip(0)
    is_non_lexicon = ~vocabulary.has_flags(IN_LEXICON)[typos.misspellings]
    bonus = _TYPO_RATE_BONUS + (_NON_LEXICON_TYPO_RATE_BONUS + length_bonus) * is_non_lexicon
    rates: Array = np.minimum(np.exp(bonus - typos.costs), _MAX_TYPO_RATE)
    return rates
