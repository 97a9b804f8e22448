"""Candidate generation: the possible corrections of one query word, or of two adjacent ones."""

import math
from typing import NamedTuple

import numpy as np

from indexer.models.spelling import weights
from indexer.models.spelling.edits import DELETE, GRID_SIZE, compute_edit_distance
from indexer.models.spelling.kernels import Array, kernel
from indexer.models.spelling.model import IN_LEXICON, SUGGESTIBLE, WORD_ID_BITS, BigramTable, TermIndex, get_bigram_lift
from indexer.models.spelling.terms import (
    MAX_KEYS_PER_TERM,
    ONE_DELETE,
    TWO_DELETES,
    compute_keys,
    compute_phonetic_key,
    find_word,
    get_string,
)

MAX_CANDIDATES = 6
"""Per word."""
SCORE_MARGIN = 17.0
"""Candidates are pruned at this score deficit, which context is not expected to make up."""
MAX_LEXICON_EDIT_COST, MAX_EDIT_COST = 13.0, 30.0
"""The maximum total edit cost for correcting a lexicon word, and any other word."""
_VISITED_CACHE_SIZE = 128
_S = ord("s")


class SearchBuffers(NamedTuple):
    """Preallocated arrays for one search. `candidates` and `scores` hold its results, best first."""

    candidates: Array
    scores: Array
    keys: Array
    letters: Array
    visited: Array
    """A direct-mapped cache of the term ids that were already scored."""
    grid: Array


def allocate_search_buffers() -> SearchBuffers:
    """Return buffers for use by one thread."""
    sizes = MAX_CANDIDATES, MAX_KEYS_PER_TERM, GRID_SIZE, _VISITED_CACHE_SIZE
    candidates, keys, letters, visited = (np.zeros(size, np.int64) for size in sizes)
    return SearchBuffers(candidates, np.zeros(MAX_CANDIDATES), keys, letters, visited, np.zeros((GRID_SIZE, GRID_SIZE)))


@kernel
def compute_change_prior(length: int, word_flags: int) -> float:
    """Return the score for correcting a word with this `length` and these `word_flags`, whatever the candidate."""
    penalty = weights.LEXICON_CHANGE_PENALTY if word_flags & IN_LEXICON else 0.0
    return weights.LENGTH_WEIGHT * math.log(length / weights.TYPICAL_WORD_LENGTH) - weights.CHANGE_PENALTY - penalty


@kernel
def find_candidates(
    terms: TermIndex, bigrams: BigramTable, text: Array, word_id: int, min_score: float, buffers: SearchBuffers
) -> int:
    """Write the best candidates for the word `text` to `buffers`, and return their count.

    `word_id` is -1 for an unknown word. The scores exceed `min_score`, and exclude `compute_change_prior`.
    """
    if word_id >= 0 and terms.word_flags[word_id] & IN_LEXICON:
        return search_terms(terms, text, word_id, ONE_DELETE, MAX_LEXICON_EDIT_COST, min_score, buffers)
    count = search_terms(terms, text, word_id, TWO_DELETES, MAX_EDIT_COST, min_score, buffers)
    for split in range(2, len(text) - 1):  # Finds the splits whose bigram is too rare to be a term.
        first_id = find_word(terms.exact_table, terms.strings, text[:split])
        if first_id >= 0 and terms.word_flags[first_id] & SUGGESTIBLE:
            second_id = find_word(terms.exact_table, terms.strings, text[split:])
            if second_id >= 0 and terms.word_flags[second_id] & SUGGESTIBLE:
                score = get_bigram_lift(bigrams, first_id, second_id, 0) - terms.edit_costs[DELETE, 0, 0]
                score = score + terms.suggestion_scores[first_id] + terms.suggestion_scores[second_id]
                if score > min_score:
                    candidate = first_id | (second_id + 1) << WORD_ID_BITS
                    count = insert_top_k(buffers.candidates, buffers.scores, count, candidate, score)
    return count


@kernel
def search_terms(
    terms: TermIndex,
    text: Array,
    word_id: int,
    max_deletes: int,
    max_cost: float,
    min_score: float,
    buffers: SearchBuffers,
) -> int:
    """Write the best terms for `text` to `buffers`, as candidates, and return their count.

    A term qualifies if it is not `word_id`, its edits cost at most `max_cost`, and its score exceeds `min_score`.
    Phrases qualify only if `max_deletes` is TWO_DELETES.
    """
    offsets, entries, adjustments = terms.fuzzy_table.offsets, terms.fuzzy_table.entries, terms.cost_adjustments
    word_count, count = len(terms.word_flags), 0
    for slot in range(_VISITED_CACHE_SIZE):
        buffers.visited[slot] = -1
    phonetic_key = compute_phonetic_key(text, buffers.letters)
    slope = min(1.0, weights.LONG_WORD_LENGTH / len(text)) ** adjustments[3]
    for key_index in range(compute_keys(text, max_deletes, buffers.keys, buffers.letters)):
        key = buffers.keys[key_index]
        bucket = key % (len(offsets) - 1)
        for offset in range(offsets[bucket], offsets[bucket + 1]):
            term_id = entries[offset] >> 8
            slot = term_id % _VISITED_CACHE_SIZE
            if entries[offset] & 255 != key >> 24 or term_id == word_id or buffers.visited[slot] == term_id:
                continue
            buffers.visited[slot] = term_id
            term_score = terms.suggestion_scores[term_id]
            cost_limit = min(max_cost, _scale_excess_cost(term_score - min_score - adjustments[2], 1 / slope))
            if cost_limit <= 0 or (term_id >= word_count and max_deletes != TWO_DELETES):
                continue
            correction = get_string(terms.strings, term_id)
            cost = compute_edit_distance(terms.edit_costs, text, correction, cost_limit, buffers.grid)
            if 0 < cost < math.inf:
                adjustment = _compute_cost_adjustment(adjustments, text, correction, phonetic_key, buffers.letters)
                score = term_score - (_scale_excess_cost(cost, slope) + adjustment)
                if score > min_score:
                    candidate = term_id if term_id < word_count else terms.phrases[term_id - word_count]
                    count = insert_top_k(buffers.candidates, buffers.scores, count, candidate, score)
                    kth_score = buffers.scores[MAX_CANDIDATES - 1] if count == MAX_CANDIDATES else min_score
                    min_score = max(min_score, buffers.scores[0] - SCORE_MARGIN, kth_score)
    while count and buffers.scores[count - 1] < buffers.scores[0] - SCORE_MARGIN:
        count -= 1
    return count


@kernel
def _scale_excess_cost(cost: float, slope: float) -> float:
    """Multiply the part of `cost` that exceeds SINGLE_EDIT_COST by `slope`."""
    threshold = weights.SINGLE_EDIT_COST
    return cost if cost < threshold else threshold + slope * (cost - threshold)


@kernel
def _compute_cost_adjustment(
    adjustments: Array, text: Array, correction: Array, phonetic_key: int, buffer: Array
) -> float:
    """Return the word-level cost of a different first letter, a plural s, and an equal phonetic key."""
    prefix_length, min_length = 0, min(len(text), len(correction))
    while prefix_length < min_length and text[prefix_length] == correction[prefix_length]:
        prefix_length += 1
    last_letter = text[-1] if len(text) > min_length else correction[-1]
    differs_by_suffix = prefix_length == min_length and len(text) + len(correction) == 2 * min_length + 1
    is_plural = differs_by_suffix and last_letter == _S != text[min_length - 1]
    sounds_alike = compute_phonetic_key(correction, buffer) == phonetic_key
    cost: float = adjustments[0] * (prefix_length == 0) + adjustments[1] * is_plural + adjustments[2] * sounds_alike
    return cost


@kernel
def insert_top_k(items: Array, scores: Array, count: int, item: int, score: float) -> int:
    """Insert `item` among the first `count` of `items`, in descending order of `scores`, and return the new count.

    Nothing changes if `item` is present, or if `items` is full of better ones.
    """
    position = count
    for index in range(count - 1, -1, -1):
        if items[index] == item:
            return count
        if scores[index] < score:
            position = index
    if position == len(items):
        return count
    count = min(count + 1, len(items))
    for index in range(count - 1, position, -1):
        items[index], scores[index] = items[index - 1], scores[index - 1]
    items[position], scores[position] = item, score
    return count


def find_all_candidates(
    terms: TermIndex, bigrams: BigramTable, word_ids: Array, unchanged_scores: Array, buffers: SearchBuffers
) -> tuple[Array, Array]:
    """Return a row of candidates, padded with -1, and a row of their scores for each of `word_ids`."""
    shape = len(word_ids), MAX_CANDIDATES
    candidates, scores = np.full(shape, -1, np.int64), np.zeros(shape)
    for row in range(len(word_ids)):
        word_id = word_ids[row]
        text = get_string(terms.strings, word_id)
        change_prior = compute_change_prior(len(text), terms.word_flags[word_id])
        min_score = unchanged_scores[word_id] - change_prior - SCORE_MARGIN
        for rank in range(find_candidates(terms, bigrams, text, word_id, min_score, buffers)):
            candidates[row, rank], scores[row, rank] = buffers.candidates[rank], buffers.scores[rank]
    return candidates, scores
