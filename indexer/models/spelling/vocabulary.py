"""The unigram model: every word of the log, the ads and the English lexicon, with its flags and its probability."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from indexer.models.spelling import weights
from indexer.models.spelling.character_model import compute_surprisals, fit_character_model
from indexer.models.spelling.evidence import AdEvidence, LogEvidence
from indexer.models.spelling.kernels import Array
from indexer.models.spelling.model import IN_ADS, IN_LEXICON, PROTECTED, STOP_WORD, SUGGESTIBLE
from indexer.models.spelling.terms import PackedStrings, pack_strings
from indexer.models.spelling.tokens import STOP_WORDS

MAX_LOG_WORDS = 2_000_000
"""Only this many of the log's most frequent words are retained."""


@dataclass(frozen=True)
class Vocabulary:
    """Words in alphabetical order. Every array except `character_model` is indexed by word id."""

    words: pl.Series
    strings: PackedStrings
    flags: Array
    is_alphabetic: Array
    counts: Array
    """In the log and the ads together."""
    log_weights: Array
    ad_weights: Array
    english_frequencies: Array
    character_model: Array
    unseen_probabilities: Array
    """The probability that the word would have if it occurred in no source."""

    @property
    def lengths(self) -> Array:
        """The length of each word."""
        return np.diff(self.strings.offsets)

    def has_flags(self, flags: int) -> Array:
        """Return a mask of the words that have any of `flags`."""
        return (self.flags & flags).astype(bool)

    def get_ids(self, words: pl.Series) -> Array:
        """Return the id of each of `words`, or -1 if it is not in the vocabulary."""
        ids = self.words.to_frame("word").with_row_index("id")
        joined = words.to_frame("word").join(ids, on="word", how="left", maintain_order="left")
        return joined["id"].cast(pl.Int64).fill_null(-1).to_numpy()

    def join_words(self, first_ids: Array, second_ids: Array, separator: str = " ") -> pl.Series:
        """Return the text of each bigram."""
        return self.words.gather(first_ids) + separator + self.words.gather(second_ids)

    def compute_suggestion_scores(self) -> Array:
        """Return each word's score as a suggestion."""
        return self._compute_scores(np.maximum(self.log_weights - 0.5, 0), weights.ENGLISH_SUGGESTION_WEIGHT)

    def compute_unchanged_scores(self, intended_fractions: Array | float) -> Array:
        """Return each word's score if it is left unchanged, given the fraction of its occurrences that are not typos.

        One occurrence is left out: it may be the query being corrected, and being logged doesn't make a typo correct.
        """
        log_weights = np.maximum(self.log_weights * intended_fractions - 1, 0)
        return self._compute_scores(log_weights, weights.ENGLISH_UNCHANGED_WEIGHT, intended_fractions)

    def _compute_scores(
        self, log_weights: Array, english_weight: float, intended_fractions: Array | float = 1.0
    ) -> Array:
        log_total = self.log_weights.sum() + weights.SMOOTHING_WORD_COUNT
        ads_total = self.ad_weights.sum() + weights.SMOOTHING_WORD_COUNT
        log_mixture = weights.LOG_WEIGHT + weights.LOG_WEIGHT_WITHOUT_ADS * weights.SMOOTHING_WORD_COUNT / ads_total
        probabilities = self.unseen_probabilities + weights.MIN_LEXICON_PROBABILITY * self.has_flags(IN_LEXICON)
        probabilities += english_weight * self.english_frequencies
        probabilities += log_mixture * log_weights / log_total
        probabilities += weights.ADS_WEIGHT * intended_fractions * self.ad_weights / ads_total
        scores: Array = np.log(probabilities) + weights.AD_WORD_BONUS * self.has_flags(IN_ADS)
        return scores


def build_vocabulary(log: LogEvidence, ads: AdEvidence, english: pl.DataFrame) -> Vocabulary:
    """Merge the words of `log`, `ads` and `english`, which is an output of `lexicon.load_english`."""
    top_log_words = log.words.sort("count", "word", descending=True).head(MAX_LOG_WORDS)
    sources = [
        top_log_words.select("word", "count", log_weight="weight"),
        ads.words.select("word", "count", ad_weight="weight"),
        english,
        log.public_words.with_columns(public=1),
        ads.protected_words.with_columns(protected=1),
    ]
    table = pl.concat(sources, how="diagonal_relaxed").group_by("word").sum().sort("word")
    words = table["word"]
    columns = {name: table[name].to_numpy() for name in table.columns[1:]}
    is_alphabetic = words.str.contains("^[a-z]+$").to_numpy()
    in_scowl, in_ads, is_protected = columns["size"] > 0, columns["ad_weight"] > 0, columns["protected"] > 0
    is_suggestible = is_alphabetic & (in_scowl | in_ads | is_protected | (columns["public"] > 0))
    flags = IN_LEXICON * (in_scowl | is_protected) | IN_ADS * in_ads | PROTECTED * is_protected
    flags |= SUGGESTIBLE * is_suggestible | STOP_WORD * words.is_in(list(STOP_WORDS)).to_numpy()
    character_model = fit_character_model(
        words.filter(is_suggestible | (is_alphabetic & (columns["zipf"] >= 2))).to_list()
    )
    strings = pack_strings(words.to_list())
    surprisals = compute_surprisals(character_model, strings)
    return Vocabulary(
        words=words,
        strings=strings,
        flags=flags.astype(np.uint8),
        is_alphabetic=is_alphabetic,
        counts=columns["count"],
        log_weights=columns["log_weight"],
        ad_weights=columns["ad_weight"],
        english_frequencies=np.where(columns["zipf"] > 0, 10 ** (columns["zipf"] - 9), 0),
        character_model=character_model,
        unseen_probabilities=np.exp(weights.UNKNOWN_WORD_SCORE - weights.UNKNOWN_WORD_SURPRISAL_WEIGHT * surprisals),
    )
