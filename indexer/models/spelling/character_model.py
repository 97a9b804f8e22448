"""A character 4-gram language model, which scores how plausible an unseen word is."""

import numpy as np

from indexer.models.spelling.kernels import Array, kernel, make_read_only
from indexer.models.spelling.terms import PackedStrings

NGRAM_ORDER = 4
_SYMBOL_COUNT = 27
"""The letters, and 0 for a word boundary."""
_STEPS_PER_NAT = 12
"""Quantizes a surprisal so that it fits in a byte."""
_SMOOTHING_COUNT = 6.0


def fit_character_model(words: list[str]) -> Array:
    """Return the quantized surprisal of each n-gram's last letter. Each order is smoothed toward the next lower one."""
    padding = " " * (NGRAM_ORDER - 1)
    text = np.frombuffer((padding + padding.join(words) + " ").encode(), np.uint8).astype(np.int64) & 31
    ngrams = np.lib.stride_tricks.sliding_window_view(text, NGRAM_ORDER)
    ngrams = ngrams[(ngrams[:, -1] > 0) | (ngrams[:, -2] > 0)]
    counts = np.bincount(ngrams @ _SYMBOL_COUNT ** np.arange(NGRAM_ORDER)[::-1], minlength=_SYMBOL_COUNT**NGRAM_ORDER)
    probabilities = np.full(_SYMBOL_COUNT, 1 / _SYMBOL_COUNT)
    for order in range(1, NGRAM_ORDER + 1):
        order_counts = counts.reshape(-1, *[_SYMBOL_COUNT] * order).sum(axis=0)
        context_counts = order_counts.sum(axis=-1, keepdims=True)
        probabilities = (order_counts + _SMOOTHING_COUNT * probabilities) / (context_counts + _SMOOTHING_COUNT)
    return make_read_only(np.minimum(-_STEPS_PER_NAT * np.log(probabilities), 255).round().astype(np.uint8).ravel())


@kernel
def compute_surprisal(model: Array, word: Array) -> float:
    """Return -ln P(word)."""
    ngram, total = 0, 0
    for position in range(len(word) + 1):
        symbol = word[position] & 31 if position < len(word) else 0
        ngram = ngram % _SYMBOL_COUNT ** (NGRAM_ORDER - 1) * _SYMBOL_COUNT + symbol
        total += model[ngram]
    return total / _STEPS_PER_NAT


def compute_surprisals(model: Array, words: PackedStrings) -> Array:
    """Return `compute_surprisal` for each of `words`, vectorized."""
    lengths = np.diff(words.offsets)
    ngrams, totals = np.zeros(len(lengths), np.int64), np.zeros(len(lengths))
    for position in range(lengths.max(initial=0) + 1):
        active = np.flatnonzero(lengths >= position)
        letters = words.characters.take(words.offsets[active] + position, mode="clip") & 31
        symbols = np.where(lengths[active] > position, letters, 0) % _SYMBOL_COUNT
        ngrams[active] = ngrams[active] % _SYMBOL_COUNT ** (NGRAM_ORDER - 1) * _SYMBOL_COUNT + symbols
        totals[active] += model[ngrams[active]]
    return totals / _STEPS_PER_NAT
