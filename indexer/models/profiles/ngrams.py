"""The n-gram classifier's features: a clause's unigrams, marked where they are negated, and its bigrams."""

import zlib
from itertools import pairwise

import regex

NEGATION_PREFIX = "~"

_TOKEN = regex.compile(r"[\p{L}\p{N}]+(?:'\p{L}+)?|[?!,;:]")
_NEGATIONS = frozenset(
    {"not", "no", "never", "nothing", "hardly", "without", "cannot", "nor", "dont", "doesnt", "didnt", "cant", "wont"}
)
_NEGATION_SCOPE_WORDS = 4
"""Punctuation ends the scope earlier."""


def tokenize_clause(clause: str) -> list[str]:
    """Return the lower-case words and the punctuation marks of `clause`."""
    return _TOKEN.findall(clause.lower().replace("’", "'"))


def extract_ngrams(clause: str) -> list[str]:
    """Return the distinct n-grams of `clause`, at least one. Negation is marked as by Das & Chen (2001)."""
    tokens, unigrams, remaining_scope = tokenize_clause(clause), [], 0
    for token in tokens:
        unigrams.append(NEGATION_PREFIX + token if remaining_scope else token)
        if token in _NEGATIONS or token.endswith("n't"):
            remaining_scope = _NEGATION_SCOPE_WORDS
        else:
            remaining_scope = max(0, remaining_scope - 1) if token[0].isalnum() else 0
    return [*dict.fromkeys([*unigrams, *map(" ".join, pairwise(["^", *tokens, "$"]))])]


def hash_ngram(ngram: str) -> int:
    """Return the key of `ngram` in the weight table. With hashed keys, loading the table builds no dictionary."""
    return zlib.crc32(ngram.encode())
