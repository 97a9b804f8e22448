"""Splits text into unstemmed words. Only the engine stems."""

import re

import regex

from mappings import CONSTANTS

STOP_WORDS: frozenset[str] = frozenset(CONSTANTS["stop_words"].split())
_NON_CONTENT_WORDS = STOP_WORDS | set("aren couldn didn doesn hadn hasn isn ll shouldn ve wasn weren wouldn".split())  # noqa: SIM905
"""Includes the fragments of contractions, which would otherwise count as rare words."""

# Like the engine, this takes each ideograph as a word: those scripts put no spaces between words.
_WORD = regex.compile(r"\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+", regex.V1)
_ASCII_WORD = re.compile("[a-z0-9]+")  # The same in ASCII, and several times as fast.
_APOSTROPHES_AND_ACCENTS = re.compile("['’\u0300-\u036f]")
_RULE_WORD = regex.compile(
    r"\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+(?:(?<!\p{M})[+#]++(?![[\p{L}\p{M}\p{N}]--\p{Han}]))?", regex.V1
)
MAX_PHRASE_WORDS = 5
_MAX_PHRASE_SOURCE_WORDS = 4_000
MAX_PHRASE_BYTES = 450_000
"""The phrases' budget within Elasticsearch's limit of 1 MB for a rendered template. 4,000 words take about 350,000."""
_MAX_WORD_LENGTH = 40
"""A longer token is an identifier or a formatting error."""


def tokenize_words(text: str) -> list[str]:
    """Return the runs of letters and digits in `text`, in lower case."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text.lower())


def tokenize_rule(text: str) -> list[str]:
    """Split `text` into words as the engine's keyword and negative analyzers do, retaining case.

    Apostrophes are removed (`men's` is `mens`), and trailing signs are retained (`c++`).
    """
    return _RULE_WORD.findall(_APOSTROPHES_AND_ACCENTS.sub("", text))


def extract_phrases(*texts: str) -> list[str]:
    """Return the sorted runs of words that a bid phrase could equal, from the start of each of `texts`.

    Extraction stops before the runs would take more than `MAX_PHRASE_BYTES` in a rendered template.
    """
    phrases: set[str] = set()
    byte_count = 0
    for text in texts:
        tokens = tokenize_words(text[: _MAX_WORD_LENGTH * _MAX_PHRASE_SOURCE_WORDS])[:_MAX_PHRASE_SOURCE_WORDS]
        for start in range(len(tokens)):
            added = {" ".join(tokens[start : start + length]) for length in range(1, MAX_PHRASE_WORDS + 1)} - phrases
            byte_count += len("".join(added).encode()) + len('"",') * len(added)
            if byte_count > MAX_PHRASE_BYTES:
                return sorted(phrases)
            phrases |= added
    return sorted(phrases)


def extract_content_words(text: str) -> list[str]:
    """Return the words of `text`, except stop words, bare numbers, single letters and overlong tokens."""
    return [
        word
        for word in tokenize_words(text)
        if word not in _NON_CONTENT_WORDS
        and not word.isdigit()
        and (1 < len(word) <= _MAX_WORD_LENGTH or _is_ideograph(word))
    ]


def _is_ideograph(word: str) -> bool:
    return len(word) == 1 and word >= "\u2e80"
