"""One iteration of correction: a k-best Viterbi search through each query's lattice."""

import math
from typing import NamedTuple

import numpy as np

from indexer.models.spelling import weights
from indexer.models.spelling.candidates import SearchBuffers, allocate_search_buffers, insert_top_k
from indexer.models.spelling.kernels import Array, kernel
from indexer.models.spelling.lattice import CHANGED_LEXICON_WORD, MAX_ARCS, Lattice, allocate_lattice, build_lattice
from indexer.models.spelling.model import WORD_ID_MASK, BigramTable, SpellingModel, get_bigram_lift, get_last_word_id
from indexer.models.spelling.tokens import MAX_QUERY_WORDS

MAX_PATHS = 5
ACCEPT_PROBABILITY = 0.98
"""A query that is correct with at least this probability gets no alternatives."""
UNCHANGED, JOINED = -1, -2
"""In a path: a word that is not corrected, and one that is joined to the previous word."""
FRINGE_CONSTRAINT = 8
"""A decoding flag, in addition to the lattice's: two adjacent lexicon words never both change in one iteration."""
_NEWLINE = 10


class Workspace(NamedTuple):
    """Preallocated arrays for one thread."""

    search: SearchBuffers
    lattice: Lattice
    backpointers: Array
    """For each of the best paths to each arc: the previous arc * MAX_PATHS + the rank of the path to that arc."""
    path_scores: Array
    path_counts: Array


class DecodeResults(NamedTuple):
    """The output of `decode_queries`, with a row for each query."""

    unchanged_probabilities: Array
    """The probability that the query is correct. The other arrays are valid only if it is under ACCEPT_PROBABILITY."""
    path_probabilities: Array
    paths: Array
    """For each path and each query word: a candidate, UNCHANGED or JOINED."""


def allocate_workspace() -> Workspace:
    """Return a workspace with capacity for any query."""
    shape = MAX_ARCS, MAX_PATHS
    backpointers, path_counts = np.zeros(shape, np.int64), np.zeros(MAX_ARCS, np.int64)
    return Workspace(allocate_search_buffers(), allocate_lattice(), backpointers, np.zeros(shape), path_counts)


def allocate_results(query_count: int) -> DecodeResults:
    """Return output arrays for up to `query_count` queries."""
    paths = np.zeros((query_count, MAX_PATHS, MAX_QUERY_WORDS), np.int64)
    return DecodeResults(np.zeros(query_count), np.zeros((query_count, MAX_PATHS)), paths)


def decode_queries(
    model: SpellingModel, text: Array, decode_flags: int, workspace: Workspace, results: DecodeResults
) -> None:
    """Write a row of `results` for each line of `text`, which must be an output of `tokens.normalize_query`."""
    start, row = 0, 0
    for end in range(len(text)):
        if text[end] == _NEWLINE:
            query = text[start:end]
            word_count, arc_count = build_lattice(model, query, decode_flags, workspace.lattice, workspace.search)
            results.unchanged_probabilities[row] = 1.0
            if arc_count > word_count + 2:
                unchanged_score = _run_forward_pass(model.bigrams, workspace, arc_count, decode_flags)
                _backtrack_paths(workspace, arc_count - 1, unchanged_score, results, row)
            start, row = end + 1, row + 1


@kernel
def _run_forward_pass(bigrams: BigramTable, workspace: Workspace, arc_count: int, decode_flags: int) -> float:
    """Find the best paths to each arc, and return the score of the unchanged query."""
    lattice, unchanged_score = workspace.lattice, 0.0
    workspace.path_scores[0, 0], workspace.path_counts[0] = 0.0, 1
    first_reachable = 0
    for arc in range(1, arc_count):
        start, change, path_count = lattice.starts[arc], lattice.changes[arc], 0
        first_id = lattice.candidates[arc] & WORD_ID_MASK if change else lattice.candidates[arc]
        backpointers, scores = workspace.backpointers[arc], workspace.path_scores[arc]
        while lattice.ends[first_reachable] < start - 1:  # A later join arc may still start one word earlier.
            first_reachable += 1
        for previous in range(first_reachable, arc):
            previous_change = lattice.changes[previous]
            is_forbidden = decode_flags & FRINGE_CONSTRAINT and previous_change & change & CHANGED_LEXICON_WORD
            if lattice.ends[previous] != start or is_forbidden:
                continue
            is_unchanged = int(not change and not previous_change)
            previous_id = get_last_word_id(lattice.candidates[previous])
            step_score = lattice.scores[arc] + get_bigram_lift(bigrams, previous_id, first_id, is_unchanged)
            unchanged_score += step_score * is_unchanged
            for rank in range(workspace.path_counts[previous]):
                score = workspace.path_scores[previous, rank] + step_score
                if path_count == MAX_PATHS and score <= scores[MAX_PATHS - 1]:
                    break
                path_count = insert_top_k(backpointers, scores, path_count, previous * MAX_PATHS + rank, score)
        workspace.path_counts[arc] = path_count
    return unchanged_score


@kernel
def _backtrack_paths(
    workspace: Workspace, last_arc: int, unchanged_score: float, results: DecodeResults, row: int
) -> None:
    lattice, path_count, scale = workspace.lattice, workspace.path_counts[last_arc], weights.CALIBRATION_SCALE
    best_score, total_odds = workspace.path_scores[last_arc, 0], 0.0
    for rank in range(MAX_PATHS):
        odds = math.exp(scale * (workspace.path_scores[last_arc, rank] - best_score)) if rank < path_count else 0.0
        results.path_probabilities[row, rank] = odds
        total_odds += odds
    results.unchanged_probabilities[row] = min(1.0, math.exp(scale * (unchanged_score - best_score)) / total_odds)
    for rank in range(path_count if results.unchanged_probabilities[row] < ACCEPT_PROBABILITY else 0):
        results.path_probabilities[row, rank] /= total_odds
        backpointer = workspace.backpointers[last_arc, rank]
        while backpointer >= MAX_PATHS:
            arc = backpointer // MAX_PATHS
            results.paths[row, rank, lattice.ends[arc] - 1] = JOINED
            results.paths[row, rank, lattice.starts[arc]] = (
                lattice.candidates[arc] if lattice.changes[arc] else UNCHANGED
            )
            backpointer = workspace.backpointers[arc, backpointer % MAX_PATHS]
