"""Encodes an ad's length as a term frequency, so that a built-in similarity can score the `lm` length penalty."""

from indexer.storage import definitions
from indexer.text.tokenization import STOP_WORDS, tokenize_words

_SCALE = 100
"""The frequency for an empty text. It resolves a short ad's length to about one word."""


def encode_brevity(text: str) -> str:
    """Return the value of the `brevity` field for an ad with `text`.

    The field's similarity scores `ln(1 + frequency)` plus a constant, and `1 + frequency` is proportional to
    `1 / (1 + length / mu)`. Each query word therefore scores `-ln(1 + length / mu)` plus a constant.
    """
    length = sum(word not in STOP_WORDS for word in tokenize_words(text))
    mu = float(definitions.load_definition("similarities/mu.json"))
    return "_ " * max(1, round(_SCALE / (1 + length / mu)) - 1)
