"""The error model: a misspelling costs the sum of -ln P(edit) over the edits of its cheapest alignment."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from indexer.models.spelling.kernels import Array, kernel
from indexer.models.spelling.tokens import MAX_WORD_LENGTH

SUBSTITUTE, DELETE, INSERT, TRANSPOSE = range(4)
"""The first index of a cost table. The other two are, respectively: [correct, misspelled], [previous, deleted],
[previous, inserted], and the two letters in their correct order. A letter's index is its ASCII code & 31, so a space
is 0."""
WORD_START = 27
"""The index of the previous letter at the start of a word."""
GRID_SIZE = MAX_WORD_LENGTH + 2

_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_VOWELS = "aeiouy"
_CONFUSABLE = ("ck", "cs", "sz", "gj", "mn", "dt", "bp", "fv", "kq", "cq", "bv", "uw", "xz", "xs", "gq", "il", "bd")
_PRIOR_COUNT = 4.0
"""Each prior cost has the weight of this many observations of its edit."""
_MIN_EDIT_COST = 1.5


def build_uniform_costs() -> Array:
    """Return a cost table in which all edits are equal."""
    return np.full((4, 32, 32), 6.0)


def build_prior_costs() -> Array:
    """Return a cost table based on keyboard distance and phonetic similarity only."""
    positions = {
        key: (row, column + row / 2) for row, keys in enumerate(_KEYBOARD_ROWS) for column, key in enumerate(keys)
    }
    costs = np.empty((4, 32, 32))
    costs[SUBSTITUTE], costs[DELETE], costs[INSERT], costs[TRANSPOSE] = 9.0, 5.0, 8.5, 5.5
    for a in positions:
        for b in positions:
            cell = ord(a) & 31, ord(b) & 31
            are_vowels = a in _VOWELS and b in _VOWELS
            are_adjacent = math.dist(positions[a], positions[b]) < 1.2
            are_confusable = a + b in _CONFUSABLE or b + a in _CONFUSABLE
            costs[SUBSTITUTE][cell] = 5.5 if are_vowels else 6.5 if are_confusable else 7.0 if are_adjacent else 9.0
            costs[DELETE][cell] = 3.0 if a == b else 4.5 if b in _VOWELS + "h" else 5.0
            costs[INSERT][cell] = 5.0 if a == b else 6.5 if b == "e" else 7.0 if are_adjacent or b in _VOWELS else 8.5
    costs[DELETE, WORD_START] += 1.5
    return costs


def fit_edit_costs(typos: Iterable[tuple[str, str]]) -> Array:
    """Return the prior costs updated by (misspelling, correction) pairs. Pairs more than one edit apart are ignored."""
    observed, opportunities = np.zeros((4, 32, 32)), np.zeros((4, 32, 32))
    for misspelling, correction in typos:
        if edit := find_single_edit(misspelling, correction):
            observed[edit] += 1
            letters = [WORD_START, *(ord(letter) & 31 for letter in correction)]
            for previous, letter in pairwise(letters):
                opportunities[DELETE, previous, letter] += 1
    opportunities[TRANSPOSE] = opportunities[DELETE]
    opportunities[SUBSTITUTE] = opportunities[INSERT] = opportunities[DELETE].sum(axis=0)[:, None]
    opportunities[INSERT, WORD_START] = opportunities[DELETE, WORD_START].sum()
    prior_costs = build_prior_costs()
    if not observed.any():
        return prior_costs
    expected = opportunities * np.exp(-prior_costs)
    expected *= observed.sum() / expected.sum()
    ratios = (observed + _PRIOR_COUNT) / (expected + _PRIOR_COUNT)
    costs: Array = np.maximum(prior_costs - np.log(ratios), _MIN_EDIT_COST)
    return costs


def find_single_edit(misspelling: str, correction: str) -> tuple[int, int, int] | None:
    """Return the cost table index of the one edit that turns `correction` into `misspelling`, or None."""
    mismatches = (index for index, (a, b) in enumerate(zip(misspelling, correction, strict=False)) if a != b)
    prefix_length = next(mismatches, min(len(misspelling), len(correction)))
    actual, expected = misspelling[prefix_length:], correction[prefix_length:]
    previous = ord(correction[prefix_length - 1]) & 31 if prefix_length else WORD_START
    if expected and actual == expected[1:]:
        return DELETE, previous, ord(expected[0]) & 31
    if actual and actual[1:] == expected:
        return INSERT, previous, ord(actual[0]) & 31
    if actual and expected and actual[1:] == expected[1:]:
        return SUBSTITUTE, ord(expected[0]) & 31, ord(actual[0]) & 31
    if len(expected) > 1 and actual == expected[1] + expected[0] + expected[2:]:
        return TRANSPOSE, ord(expected[0]) & 31, ord(expected[1]) & 31
    return None


@kernel
def compute_edit_distance(costs: Array, misspelling: Array, correction: Array, max_cost: float, grid: Array) -> float:
    """Return the weighted Damerau-Levenshtein distance, or infinity if it exceeds `max_cost`.

    `grid` is a GRID_SIZE by GRID_SIZE buffer, which is overwritten.
    """
    grid[0, 0] = 0.0
    for j in range(len(misspelling)):
        grid[0, j + 1] = grid[0, j] + costs[INSERT, WORD_START, misspelling[j] & 31]
    previous, previous_row_min = WORD_START, 0.0
    for i in range(len(correction)):
        expected = correction[i] & 31
        delete_cost = costs[DELETE, previous, expected]
        row_min = grid[i + 1, 0] = grid[i, 0] + delete_cost
        for j in range(len(misspelling)):
            actual = misspelling[j] & 31
            cost = grid[i, j] + (0.0 if actual == expected else costs[SUBSTITUTE, expected, actual])
            cost = min(cost, grid[i, j + 1] + delete_cost, grid[i + 1, j] + costs[INSERT, expected, actual])
            if actual == previous and j > 0 and misspelling[j - 1] == correction[i]:
                cost = min(cost, grid[i - 1, j - 1] + costs[TRANSPOSE, previous, expected])
            grid[i + 1, j + 1] = cost
            row_min = min(row_min, cost)
        if min(row_min, previous_row_min) > max_cost:  # A transposition can skip one row.
            return math.inf
        previous, previous_row_min = expected, row_min
    distance: float = grid[len(correction), len(misspelling)]
    return distance if distance <= max_cost else math.inf
