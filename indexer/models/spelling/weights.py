"""The speller's hyperparameters. Scores are in nats, and are summed along a path through a query's lattice.

They are the same for every site. All other parameters are learned from the user's log and ads.
"""

LOG_WEIGHT, ADS_WEIGHT = 0.1, 1.0
"""Mixture weights in a word's probability. Ads weigh more: they are proofread, and they are what a query can match."""
ENGLISH_UNCHANGED_WEIGHT, ENGLISH_SUGGESTION_WEIGHT = 2.0, 0.03
"""Mixture weights of English frequencies. An English word is rarely a typo, but suggestions should suit the site."""
LOG_WEIGHT_WITHOUT_ADS = 0.4
"""Added to `LOG_WEIGHT` as the ads' word count approaches zero."""
SMOOTHING_WORD_COUNT = 100_000
"""Added to the word counts of the log and of the ads, so that a small corpus doesn't make its words look frequent."""
MIN_LEXICON_PROBABILITY = 2e-9
UNKNOWN_WORD_SCORE, UNKNOWN_WORD_SURPRISAL_WEIGHT = -14.0, 0.25
"""The base score of an unseen word, and the fraction of its character-level surprisal that is subtracted from it."""
AD_WORD_BONUS = 1.0
"""For a word that occurs in the ads, at any frequency."""
TYPO_SUGGESTION_PENALTY = 3.0
"""For suggesting a word that is itself a typo. It is finite, because the next iteration may correct that word."""

BIGRAM_WEIGHT = 1.4
POPULARITY_WEIGHT, MAX_POPULARITY_BONUS = 2.0, 6.0
"""For the bigrams of a query that many users typed identically: the factor of log(repeats), and the bonus's cap."""
MIN_EXPECTED_BIGRAM_COUNT = 0.01
"""Added to the count that a bigram is expected to have by chance, however rare its words are."""

CHANGE_PENALTY = 2.5
"""For any correction, in addition to its edit costs."""
LEXICON_CHANGE_PENALTY = 2.0
"""Additional, for correcting a lexicon word."""
LENGTH_WEIGHT, TYPICAL_WORD_LENGTH = 5.5, 6
"""The factor of log(length / TYPICAL_WORD_LENGTH): a short word has many neighbours by chance."""
FIRST_LETTER_COST = 2.5
"""Users rarely mistype the first letter."""
PLURAL_COST = 8.0
"""A final s is usually intended."""
PHONETIC_MATCH_COST = -1.2
SINGLE_EDIT_COST, LONG_WORD_LENGTH, MULTI_EDIT_EXPONENT = 10.0, 9, 2.0
"""A misspelled long word often has several errors. So the cost in excess of SINGLE_EDIT_COST is divided by
(length / LONG_WORD_LENGTH) ** MULTI_EDIT_EXPONENT."""
SPLIT_COST, JOIN_COST = 10.0, 9.0
"""For a correction that inserts a space, and for one that removes a space."""

LEXICON_JOIN_PENALTY = 2.0
"""Additional, for joining two lexicon words."""

CALIBRATION_SCALE = 0.45
"""The signals are correlated, so scores are multiplied by this to give calibrated odds."""
