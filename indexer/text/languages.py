"""Language detection and word frequencies, from wordfreq's lists (Speer, 2022)."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, islice

ENGLISH = "en"

_ENGLISH_MARKER_WORDS = frozenset(
    {"the", "and", "with", "this", "that", "it", "you", "my", "not", "have", "from", "but"}
)
_MIN_MARKER_FRACTION = 0.04
"""From this fraction of marker words a text is English, and the other languages' lists are not loaded."""
_TOP_WORD_COUNT = 150
_MIN_VOTE_COUNT = 3
_MIN_VOTE_FRACTION = 0.15
"""In prose, far more than this fraction are among the language's top words. In a product list they are not."""
_MAX_SAMPLE_WORDS = 500


def detect_language(words: Sequence[str]) -> str:
    """Return the language code of `words`: English, unless another language's top words occur twice as often.

    Return `und` for an unidentified language in a non-Latin script.
    """
    words = words[:_MAX_SAMPLE_WORDS]
    if len(words) < _MIN_VOTE_COUNT or sum(
        word in _ENGLISH_MARKER_WORDS for word in words
    ) >= _MIN_MARKER_FRACTION * len(words):
        return ENGLISH
    english_words = get_word_frequencies(ENGLISH)
    if sum(word in english_words or word.isdigit() for word in words) >= 0.9 * len(words):
        return ENGLISH
    votes = Counter(language for word in words for language in _load_languages_by_word().get(word, ()))
    top_language = max(sorted(votes), key=votes.__getitem__, default=ENGLISH)
    if votes[top_language] >= max(_MIN_VOTE_COUNT, 2 * votes[ENGLISH], _MIN_VOTE_FRACTION * len(words)):
        return top_language
    is_non_latin = sum(min(word) > "\u036f" for word in words) > len(words) / 2
    return (top_language if top_language != ENGLISH else "und") if is_non_latin else ENGLISH


@cache
def get_word_frequencies(language: str) -> dict[str, float]:
    """Return the relative frequency of each word of `language` that occurs at least once per million words."""
    from wordfreq import get_frequency_dict

    return {} if language == "und" else get_frequency_dict(language, "small")


@cache
def _load_languages_by_word() -> dict[str, list[str]]:
    """Return, for each word, the languages in which it is among the most frequent."""
    from wordfreq import available_languages, read_cBpack

    languages_by_word: dict[str, list[str]] = {}
    for language, file in available_languages("small").items():
        for word in islice(chain.from_iterable(read_cBpack(file)), _TOP_WORD_COUNT):
            if word.isalpha():
                languages_by_word.setdefault(word, []).append(language)
    return languages_by_word
