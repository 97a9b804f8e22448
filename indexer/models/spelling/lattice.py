"""A query's lattice: an arc for each unchanged word, for each of its candidates, and for each join of two words."""

from typing import NamedTuple

import numpy as np

from indexer.models.spelling import weights
from indexer.models.spelling.candidates import (
    MAX_CANDIDATES,
    MAX_LEXICON_EDIT_COST,
    SCORE_MARGIN,
    SearchBuffers,
    compute_change_prior,
    find_candidates,
    search_terms,
)
from indexer.models.spelling.character_model import compute_surprisal
from indexer.models.spelling.edits import INSERT
from indexer.models.spelling.kernels import Array, kernel
from indexer.models.spelling.model import (
    IN_LEXICON,
    PRECOMPUTED,
    PROTECTED,
    STOP_WORD,
    SUGGESTIBLE,
    TRUSTED_AD_WORD,
    SpellingModel,
)
from indexer.models.spelling.terms import ONE_DELETE, SPACE, find_word
from indexer.models.spelling.tokens import MAX_QUERY_WORDS, MAX_WORD_LENGTH

CORRECT_CONTENT_WORDS, CORRECT_STOP_WORDS, CORRECT_AD_WORDS = 1, 2, 4
"""Decoding flags that select the words to correct. The last overrides TRUSTED_AD_WORD, to proofread the ads."""
MAX_ARCS = 2 + MAX_QUERY_WORDS * (1 + 2 * MAX_CANDIDATES)
CHANGED, CHANGED_LEXICON_WORD = 1, 2
"""The bits of `Lattice.changes`."""
_HYPHEN, _A, _Z = b"-az"


class Lattice(NamedTuple):
    """Arcs between word positions, ordered by `ends`. The first and the last arc are empty sentinels."""

    starts: Array
    ends: Array
    candidates: Array
    changes: Array
    """0 for an unchanged word, else CHANGED, with CHANGED_LEXICON_WORD if the query word is in the lexicon."""
    scores: Array


def allocate_lattice() -> Lattice:
    """Return a lattice with capacity for any query."""
    starts, ends, candidates, changes = np.zeros((4, MAX_ARCS), np.int64)
    return Lattice(starts, ends, candidates, changes, np.zeros(MAX_ARCS))


@kernel
def build_lattice(
    model: SpellingModel, query: Array, decode_flags: int, lattice: Lattice, buffers: SearchBuffers
) -> tuple[int, int]:
    """Fill `lattice` for the normalized `query`, and return the word count and the arc count.

    Both are 0 if `query` has more than MAX_QUERY_WORDS words.
    """
    terms, arc_count, position, start = model.terms, _add_arc(lattice, 0, -1, 0, -1, 0, 0.0), 0, 0
    join_start, previous_flags, previous_score, is_alphabetic = -1, 0, 0.0, True
    for end in range(len(query)):
        if query[end] != SPACE and query[end] != _HYPHEN:
            is_alphabetic = is_alphabetic and _A <= query[end] <= _Z
            continue
        if position == MAX_QUERY_WORDS:
            return 0, 0
        text = query[start:end]
        word_id = find_word(terms.exact_table, terms.strings, text)
        flags = terms.word_flags[word_id] if word_id >= 0 else 0
        is_trusted = flags & TRUSTED_AD_WORD and not decode_flags & CORRECT_AD_WORDS
        is_correctable = is_alphabetic and len(text) <= MAX_WORD_LENGTH and not flags & PROTECTED and not is_trusted
        if word_id >= 0:
            score = model.unchanged_scores[word_id]
        else:
            score = _score_unknown_word(model.character_model, text) if is_correctable else 0.0
        arc_count = _add_arc(lattice, arc_count, position, position + 1, word_id, 0, score)
        required_flag = CORRECT_STOP_WORDS if flags & STOP_WORD else CORRECT_CONTENT_WORDS
        if is_correctable and len(text) > 1 and decode_flags & required_flag:
            arc_count = _add_candidate_arcs(model, text, word_id, flags, score, lattice, arc_count, position, buffers)
        is_joinable = is_correctable and join_start >= 0 and end - join_start <= MAX_WORD_LENGTH
        if is_joinable and decode_flags & CORRECT_CONTENT_WORDS:
            bigram, shared_flags, bigram_score = query[join_start:end], flags & previous_flags, score + previous_score
            arc_count = _add_join_arcs(model, bigram, shared_flags, bigram_score, lattice, arc_count, position, buffers)
        join_start = start if is_correctable and query[end] == SPACE else -1
        previous_flags, previous_score, is_alphabetic, position, start = flags, score, True, position + 1, end + 1
    return position, _add_arc(lattice, arc_count, position, position + 1, -1, 0, 0.0)


@kernel
def _add_candidate_arcs(
    model: SpellingModel,
    text: Array,
    word_id: int,
    word_flags: int,
    unchanged_score: float,
    lattice: Lattice,
    arc_count: int,
    position: int,
    buffers: SearchBuffers,
) -> int:
    change = CHANGED | CHANGED_LEXICON_WORD if word_flags & IN_LEXICON else CHANGED
    if word_flags & PRECOMPUTED:
        for offset in range(model.precomputed.offsets[word_id], model.precomputed.offsets[word_id + 1]):
            candidate, score = model.precomputed.candidates[offset], model.precomputed.scores[offset]
            arc_count = _add_arc(lattice, arc_count, position, position + 1, candidate, change, score)
    else:
        change_prior = compute_change_prior(len(text), word_flags)
        min_score = unchanged_score - change_prior - SCORE_MARGIN
        for rank in range(find_candidates(model.terms, model.bigrams, text, word_id, min_score, buffers)):
            candidate, score = buffers.candidates[rank], buffers.scores[rank] + change_prior
            arc_count = _add_arc(lattice, arc_count, position, position + 1, candidate, change, score)
    return arc_count


@kernel
def _add_join_arcs(
    model: SpellingModel,
    bigram: Array,
    shared_flags: int,
    unchanged_score: float,
    lattice: Lattice,
    arc_count: int,
    position: int,
    buffers: SearchBuffers,
) -> int:
    """Add arcs that replace `bigram` by one word. If both words are in the lexicon, only the space may be edited."""
    terms, start, end = model.terms, position - 1, position + 1
    if shared_flags & IN_LEXICON:
        word_id = find_word(terms.exact_table, terms.strings, bigram)
        if word_id >= 0 and terms.word_flags[word_id] & SUGGESTIBLE:
            score = terms.suggestion_scores[word_id] - terms.edit_costs[INSERT, 0, 0] + terms.cost_adjustments[2]
            score -= weights.LEXICON_JOIN_PENALTY
            arc_count = _add_arc(lattice, arc_count, start, end, word_id, CHANGED | CHANGED_LEXICON_WORD, score)
    else:
        max_cost = weights.JOIN_COST + MAX_LEXICON_EDIT_COST
        for rank in range(
            search_terms(terms, bigram, -1, ONE_DELETE, max_cost, unchanged_score - SCORE_MARGIN, buffers)
        ):
            candidate, score = buffers.candidates[rank], buffers.scores[rank]
            arc_count = _add_arc(lattice, arc_count, start, end, candidate, CHANGED, score)
    return arc_count


@kernel
def _score_unknown_word(character_model: Array, text: Array) -> float:
    return weights.UNKNOWN_WORD_SCORE - weights.UNKNOWN_WORD_SURPRISAL_WEIGHT * compute_surprisal(character_model, text)


@kernel
def _add_arc(lattice: Lattice, arc: int, start: int, end: int, candidate: int, change: int, score: float) -> int:
    """Write the arc at index `arc`, and return the new arc count."""
    lattice.starts[arc], lattice.ends[arc], lattice.candidates[arc] = start, end, candidate
    lattice.changes[arc], lattice.scores[arc] = change, score
    return arc + 1
