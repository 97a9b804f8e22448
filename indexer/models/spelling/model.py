"""The spelling model: arrays that the kernels read directly from a memory-mapped file.

A candidate, which is a possible correction, is encoded as one integer: a word id, or for two words
`first | (second + 1) << WORD_ID_BITS`.
"""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from indexer.models.spelling.kernels import Array, kernel
from indexer.models.spelling.terms import HashTable, PackedStrings

IN_LEXICON, IN_ADS, PROTECTED, STOP_WORD, SUGGESTIBLE, TRUSTED_AD_WORD, PRECOMPUTED = (1 << bit for bit in range(7))
"""Word flags. TRUSTED_AD_WORD marks the ads' non-lexicon words, which are mostly brands, except for evident typos.
The candidates of a PRECOMPUTED word are stored; those of any other word are searched for at query time."""
WORD_ID_BITS = 24
WORD_ID_MASK = (1 << WORD_ID_BITS) - 1

_STORED_KEYS = {
    "terms.strings.characters": "terms.texts.letters",
    "terms.strings.offsets": "terms.texts.starts",
    "terms.exact_table.offsets": "terms.words.starts",
    "terms.exact_table.entries": "terms.words.entries",
    "terms.fuzzy_table.offsets": "terms.near.starts",
    "terms.fuzzy_table.entries": "terms.near.entries",
    "terms.phrases": "terms.phrases",
    "terms.suggestion_scores": "terms.offer",
    "terms.word_flags": "terms.traits",
    "terms.edit_costs": "terms.costs",
    "terms.cost_adjustments": "terms.shifts",
    "bigrams.stem_ids": "pairs.stems",
    "bigrams.offsets": "pairs.starts",
    "bigrams.second_ids": "pairs.seconds",
    "bigrams.lifts": "pairs.lifts",
    "precomputed.offsets": "rivals.starts",
    "precomputed.candidates": "rivals.readings",
    "precomputed.scores": "rivals.scores",
    "unchanged_scores": "keep",
    "character_model": "letters",
}
"""The name in a saved model of each array, by its attribute path in `SpellingModel`."""


class BigramTable(NamedTuple):
    """Bigram scores, as a CSR matrix with a row for each first word."""

    stem_ids: Array
    """For each word, the id that represents it in this table: a plural is represented by its singular."""
    offsets: Array
    second_ids: Array
    lifts: Array
    """The log lift of each bigram over chance: in column 0 as a suggestion, in column 1 as unchanged query text."""


class TermIndex(NamedTuple):
    """The terms, by id: first the words, then the phrases, which are the frequent bigrams."""

    strings: PackedStrings
    exact_table: HashTable
    fuzzy_table: HashTable
    phrases: Array
    """Each phrase, encoded as a candidate."""
    suggestion_scores: Array
    """Each term's score as a suggestion, before edit costs and context."""
    word_flags: Array
    edit_costs: Array
    cost_adjustments: Array
    """FIRST_LETTER_COST, PLURAL_COST, PHONETIC_MATCH_COST and MULTI_EDIT_EXPONENT; zeros if edits are unweighted."""


class CandidateTable(NamedTuple):
    """The candidates of each PRECOMPUTED word, best first, as a CSR matrix with a row for each word."""

    offsets: Array
    candidates: Array
    scores: Array


class SpellingModel(NamedTuple):
    """All learned parameters of the speller."""

    terms: TermIndex
    bigrams: BigramTable
    precomputed: CandidateTable
    unchanged_scores: Array
    """Each word's score if it is left unchanged."""
    character_model: Array


@kernel
def get_bigram_lift(bigrams: BigramTable, first_id: int, second_id: int, is_unchanged: int) -> float:
    """Return the score that two words gain by being adjacent. Either id may be -1, for an unknown word."""
    if first_id < 0 or second_id < 0:
        return 0.0
    row, column = bigrams.stem_ids[first_id], bigrams.stem_ids[second_id]
    low, high = bigrams.offsets[row], bigrams.offsets[row + 1]
    end = high
    while low < high:
        middle = (low + high) >> 1
        if bigrams.second_ids[middle] < column:
            low = middle + 1
        else:
            high = middle
    lift: float = bigrams.lifts[low, is_unchanged] if low < end and bigrams.second_ids[low] == column else 0.0
    return lift


@kernel
def get_last_word_id(candidate: int) -> int:
    """Return the id of the second word of `candidate`, or of its only word."""
    return (candidate >> WORD_ID_BITS) - 1 if candidate > WORD_ID_MASK else candidate


def split_candidates(candidates: Array) -> tuple[Array, Array]:
    """Return the first and the second word ids of `candidates`. The second is -1 for a single word."""
    return candidates & WORD_ID_MASK, (candidates >> WORD_ID_BITS) - 1


def flatten_model(model: SpellingModel) -> dict[str, Array]:
    """Return the arrays of `model` by their stored keys."""
    return {key: attrgetter(path)(model) for path, key in _STORED_KEYS.items()}


def unflatten_model(arrays: Mapping[str, Array], convert: Callable[[Any], Any]) -> SpellingModel:
    """Invert `flatten_model`, applying `convert` to each array."""

    def build_field(field_type: Any, path: tuple[str, ...]) -> Any:
        if not hasattr(field_type, "_fields"):
            return convert(arrays[_STORED_KEYS[".".join(path)]])
        return field_type(*(build_field(child, (*path, name)) for name, child in field_type.__annotations__.items()))

    model: SpellingModel = build_field(SpellingModel, ())
    return model
