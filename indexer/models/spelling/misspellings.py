"""Computes the ads' spelling fields: the log's misspellings of their words, and corrections of their own typos."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence

from indexer.models.spelling.speller import Speller, Suggestion
from indexer.models.spelling.tokens import MAX_QUERY_LENGTH, tokenize_folded

_MAX_MISSPELLINGS_PER_WORD, _MAX_MISSPELLINGS_PER_AD = 8, 100
_MIN_AD_CORRECTION_CONFIDENCE = 0.7
"""Higher than for queries: advertisers make fewer typos than searchers, and a wrong correction stays in the ad."""
_MAX_CHUNKS_PER_AD = 8
_CHUNK_LENGTH = MAX_QUERY_LENGTH // 2
"""An ad is proofread in chunks of this many characters, which also keeps them under the limit on words."""


def build_misspelling_table(speller: Speller, suspected_typos: Iterable[str]) -> dict[str, list[str]]:
    """Map each correction to those of `suspected_typos` that `speller` corrects to it.

    A bigram is listed only if correcting its words separately gives a different result.
    """
    corrections = {result.query: result.suggestion for result in speller.spell_all(suspected_typos)}
    table: dict[str, list[str]] = defaultdict(list)
    for misspelling, correction in corrections.items():
        word_by_word = " ".join(corrections.get(word, word) for word in misspelling.split())
        is_redundant = " " in misspelling and correction == word_by_word
        if correction != misspelling and not is_redundant and len(table[correction]) < _MAX_MISSPELLINGS_PER_WORD:
            table[correction].append(misspelling)
    return dict(table)


class MisspellingIndex:
    """Looks up the entries of a `build_misspelling_table` result that apply to an ad."""

    def __init__(self, table: dict[str, list[str]]) -> None:
        self._entries_by_stem: dict[str, list[tuple[set[str], list[str]]]] = defaultdict(list)
        for correction, misspellings in table.items():
            stems = _strip_plurals(correction.split())
            self._entries_by_stem[max(stems, key=len)].append((set(stems), misspellings))

    def find_misspellings(self, words: Sequence[str]) -> list[str]:
        """Return the sorted misspellings of the corrections whose words are all in `words`, singular or plural.

        Past _MAX_MISSPELLINGS_PER_AD, those of the later `words` are dropped.
        """
        stems, matches = dict.fromkeys(_strip_plurals(words)), []
        for stem in stems:
            for required_stems, misspellings in self._entries_by_stem.get(stem, ()):
                if required_stems <= stems.keys():
                    matches += misspellings
        return sorted(set(matches[:_MAX_MISSPELLINGS_PER_AD]).difference(words))


def proofread_texts(proofreader: Speller, texts: Sequence[str], protected_texts: Sequence[str]) -> list[list[str]]:
    """Return for each of `texts` the sorted words that correcting its typos would add.

    The words of the corresponding element of `protected_texts` are never treated as typos.
    """
    chunks_by_text = [
        [chunk for line in text.splitlines() for chunk in _split_line(line)][:_MAX_CHUNKS_PER_AD] for text in texts
    ]
    results = proofreader.spell_all(chunk for chunks in chunks_by_text for chunk in chunks)
    added_words = []
    for text, protected_text, chunks in zip(texts, protected_texts, chunks_by_text, strict=True):
        text_results = [next(results) for _ in chunks]
        accepted = " ".join(result.suggestion for result in text_results if _is_accepted(result, protected_text))
        added_words.append(sorted(set(tokenize_folded(accepted)).difference(tokenize_folded(text))) if accepted else [])
    return added_words


def _is_accepted(result: Suggestion, protected_text: str) -> bool:
    if result.suggestion == result.query or result.confidence < _MIN_AD_CORRECTION_CONFIDENCE:
        return False
    replaced_words = set(tokenize_folded(result.query)).difference(tokenize_folded(result.suggestion))
    return replaced_words.isdisjoint(tokenize_folded(protected_text))


def _split_line(line: str) -> list[str]:
    if len(line) <= _CHUNK_LENGTH:
        return [line]
    return textwrap.wrap(line[: _CHUNK_LENGTH * _MAX_CHUNKS_PER_AD], _CHUNK_LENGTH)


def _strip_plurals(words: Iterable[str]) -> list[str]:
    return [word.removesuffix("s") for word in words]
