"""Recognizes brand names in English text, by capitalization, word frequency and the known advertisers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from indexer.models.profiles.neighbours import Neighbour
from indexer.text.languages import ENGLISH, get_word_frequencies
from indexer.text.tokenization import tokenize_words

_WORD = regex.compile(r"(?<![\p{L}\p{N}]['’]?)\p{L}[\p{L}\p{M}\p{N}]*")
_CAPITALIZED_IN_MID_SENTENCE = regex.compile(r"(?<=\b\p{Ll}+ )\p{Lu}\p{Ll}+")
_CAPITALIZED = regex.compile(r"\p{Lu}\P{Lu}+")
_CALENDAR_WORDS = (
    "january february march april may june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday christmas easter"
)
_NON_BRAND_WORDS = frozenset(f"{_CALENDAR_WORDS} mum mom dad grandma grandad god mr mrs ms dr".split())
_LOCATION_PREPOSITIONS = frozenset({"in", "to", "near", "via", "around", "across"})
_CONTRAST_PREFIX = regex.compile(r"\b(?:than|unlike|compared (?:to|with)|instead of)\s+(?:\w+\s+){0,2}$", regex.I)
_FUNCTION_WORD_FREQUENCY = 3e-4
"""A more frequent word is not part of a name, even if it is capitalized."""
_COMMON_WORD_FREQUENCY = 2e-5
"""A word this frequent, such as "green", may start a sentence without meaning the advertiser Green Arrow."""
_MAX_NAME_WORDS = 3


@dataclass(frozen=True)
class BrandMention:
    """One occurrence of a brand name in a clause."""

    name: str
    """In lower case. If the name has an out-of-vocabulary word, that word alone."""
    is_contrastive: bool
    """Whether it is named for contrast, as after "than", so that the clause's stance does not apply to it."""
    is_advertiser: bool


class BrandRecognizer:
    """Finds brand mentions in the clauses of `text`. The `neighbours` supply advertiser names and product words."""

    def __init__(self, text: str, neighbours: Sequence[Neighbour]) -> None:
        self._frequencies = get_word_frequencies(ENGLISH)
        self._proper_nouns = set(_CAPITALIZED_IN_MID_SENTENCE.findall(text))
        titles = [words for ad in neighbours if (words := tokenize_words(ad.title))]
        self._title_first_words = {title[0] for title in titles}
        # A word in the titles of several brands, such as "Bluetooth", is a product feature.
        brand_counts = Counter(word for word, _ in {(word, title[0]) for title in titles for word in title[1:]})
        shared_words = {word for word, count in brand_counts.items() if count > 1 and word in self._frequencies}
        lower_case_words = {word for word in _WORD.findall(text) if word.islower()}
        self._common_words = lower_case_words | (shared_words - self._title_first_words)
        advertisers = [words for ad in neighbours if (words := tokenize_words(ad.advertiser))]
        self._advertiser_aliases = {alias for words in advertisers for alias in self._build_aliases(words)}
        self._alias_first_words = {alias.split()[0] for alias in self._advertiser_aliases}

    def iter_mentions(self, clause: str) -> Iterator[BrandMention]:
        """Yield the brand mentions of `clause`, in order and without overlap."""
        matches = list(_WORD.finditer(clause))
        lower_case_count = sum(match[0].islower() for match in matches)
        is_title_case = len(matches) > _MAX_NAME_WORDS and lower_case_count < len(matches) / 3
        index = 0
        while index < len(matches):
            advertiser = self._match_advertiser([match[0] for match in matches[index : index + _MAX_NAME_WORDS]])
            words = advertiser or self._match_name(clause, matches[index:], is_title_case)
            if words:
                name = self._shorten_name([word.lower() for word in words])
                is_advertiser = bool(advertiser) or name in self._advertiser_aliases
                previous_word = matches[index - 1][0].lower() if index else None
                if is_advertiser or self._is_likely_brand(name, words, previous_word):
                    is_contrastive = bool(_CONTRAST_PREFIX.search(clause, 0, matches[index].start()))
                    yield BrandMention(name, is_contrastive, is_advertiser)
            index += len(words) or 1

    def _build_aliases(self, words: list[str]) -> list[str]:
        """Return the abbreviations of an advertiser's name: its prefixes, except a single common word."""
        first = words[0]
        is_distinctive = self._frequencies.get(first, 0) < _COMMON_WORD_FREQUENCY or first.title() in self._proper_nouns
        min_length = 1 if is_distinctive and first not in self._common_words else 2
        lengths = range(min_length, _MAX_NAME_WORDS + 1) if len(words) > 1 else ()
        return [self._shorten_name(words), *(" ".join(words[:length]) for length in lengths)]

    def _match_advertiser(self, words: list[str]) -> list[str]:
        """Return the longest prefix of `words` that is an alias. Only an out-of-vocabulary one may be in lower case."""
        first = words[0].lower()
        if first not in self._alias_first_words or (words[0].islower() and first in self._frequencies):
            return []
        prefixes = (words[:length] for length in range(len(words), 0, -1))
        return next((prefix for prefix in prefixes if " ".join(prefix).lower() in self._advertiser_aliases), [])

    def _match_name(self, clause: str, matches: list[regex.Match[str]], is_title_case: bool) -> list[str]:
        """Return the leading words that could form one name. Punctuation, or an alias, starts another name."""
        words: list[str] = []
        for index, match in enumerate(matches):
            starts_other_name = index and (
                clause[matches[index - 1].end() : match.start()].strip(" -&")
                or match[0].lower() in self._advertiser_aliases
            )
            if starts_other_name or not self._is_name_word(match[0], is_title_case):
                break
            words.append(match[0])
        return words

    def _is_name_word(self, word: str, is_title_case: bool) -> bool:
        lowered = word.lower()
        if (
            word.islower()
            or {lowered, lowered.removesuffix("s")} & _NON_BRAND_WORDS
            or self._frequencies.get(lowered, 0) > _FUNCTION_WORD_FREQUENCY
        ):
            return False
        return lowered not in self._common_words and not (is_title_case and lowered in self._frequencies)

    def _is_likely_brand(self, name: str, words: list[str], previous_word: str | None) -> bool:
        """Capitals alone are not enough: they also mark sentence starts, locations, emphasis and abbreviations."""
        if not {name.split()[0], name.removesuffix("s")} & self._frequencies.keys():
            return name in self._title_first_words or any(
                _CAPITALIZED.fullmatch(word) and word.lower() == name for word in words
            )
        return (words[0] in self._proper_nouns and previous_word not in _LOCATION_PREPOSITIONS) or (
            len(words) > 1 and previous_word is None and all(map(_CAPITALIZED.fullmatch, words))
        )

    def _shorten_name(self, words: list[str]) -> str:
        unknown_words = (word for word in words if word not in self._frequencies and word.isalpha() and len(word) > 2)
        return next(unknown_words, " ".join(words[:_MAX_NAME_WORDS]))
