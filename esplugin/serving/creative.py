"""Selects a responsive ad's assets for one request."""

from collections.abc import Mapping, Sequence

from indexer.domain.creatives import assemble_creative
from indexer.domain.records import Asset
from indexer.text.tokenization import STOP_WORDS, tokenize_words

_INFLECTION_WEIGHT = 0.9
"""The factor for a word's singular or plural: nearly as good, but the request's own form wins a tie."""
_SUFFIX_REPLACEMENTS = (("", "s"), ("", "es"), ("y", "ies"), ("s", ""), ("es", ""), ("ies", "y"))
_MIN_INFLECTED_LENGTH = 3


def compose_creative(
    headlines: Sequence[Asset], descriptions: Sequence[Asset], word_weights: Mapping[str, float]
) -> tuple[str, str]:
    """Return the title and body that cover the most weight of the lower-case `word_weights`. Pins are respected."""
    content_words = sorted((word, weight) for word, weight in word_weights.items() if word not in STOP_WORDS)
    words_by_form = {
        form: (word, weight * _INFLECTION_WEIGHT) for word, weight in content_words for form in _inflect_word(word)
    }
    words_by_form |= {word: (word, weight) for word, weight in content_words}

    def weigh_words(text: str) -> dict[str, float]:
        return dict(sorted(words_by_form[form] for form in tokenize_words(text) if form in words_by_form))

    return assemble_creative(headlines, descriptions, weigh_words)


def _inflect_word(word: str) -> list[str]:
    """Return the possible singulars and plurals of `word`. Most aren't real words, and so match no ad."""
    if len(word) < _MIN_INFLECTED_LENGTH:
        return []
    return [word.removesuffix(old) + new for old, new in _SUFFIX_REPLACEMENTS if word.endswith(old)]
