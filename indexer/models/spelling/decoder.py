"""Runs the Viterbi kernel on queries, and converts its paths back to text."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from indexer.models.spelling.kernels import specialize_kernel
from indexer.models.spelling.model import WORD_ID_MASK, SpellingModel, flatten_model, get_last_word_id, unflatten_model
from indexer.models.spelling.terms import find_word
from indexer.models.spelling.tokens import apply_replacements, normalize_query
from indexer.models.spelling.viterbi import (
    ACCEPT_PROBABILITY,
    JOINED,
    UNCHANGED,
    allocate_results,
    allocate_workspace,
    decode_queries,
)

Distribution = dict[str, float]
"""The probability of each candidate text of one query."""
BATCH_SIZE = 512
MAX_INTERPRETED_QUERIES = 60
"""A process decodes this many queries in plain Python. Beyond that, loading the compiled code is faster."""
_MIN_PATH_PROBABILITY = 0.005


class _ThreadBuffers(threading.local):
    def __init__(self) -> None:
        self.workspace, self.results = allocate_workspace(), allocate_results(BATCH_SIZE)


class Decoder:
    """Performs one iteration of correction. Thread-safe."""

    _interpreted_query_count: ClassVar[int] = 0

    def __init__(
        self, model: SpellingModel, decode_flags: int, get_protected_words: Callable[[], frozenset[str]]
    ) -> None:
        self._model, self._decode_flags, self._get_protected_words = model, decode_flags, get_protected_words
        self._buffers = _ThreadBuffers()
        # Indexing a memoryview returns Python numbers, where an array returns NumPy scalars.
        self._model_view: Any = unflatten_model(flatten_model(model), memoryview)
        self._compiled_decode: Callable[..., None] | None = None

    def compile(self) -> None:
        """Load the compiled kernel, and use it from now on."""
        empty_text, buffers = np.frombuffer(b"", np.uint8), self._buffers
        self._compiled_decode = specialize_kernel(
            decode_queries, self._model, empty_text, 0, buffers.workspace, buffers.results
        )

    def decode(self, queries: Sequence[str], pass_flags: int) -> tuple[list[float], dict[int, Distribution]]:
        """Decode up to BATCH_SIZE `queries`, correcting the words that the lattice flags in `pass_flags` select.

        Return the probability that each query is correct, and by query index the distributions of those for which it
        is under ACCEPT_PROBABILITY.
        """
        lines, decode_flags = [*map(normalize_query, queries)], self._decode_flags | pass_flags
        workspace, results = self._buffers.workspace, self._buffers.results
        text = "\n".join([*lines, ""]).encode()
        if self._compiled_decode is None:
            Decoder._interpreted_query_count += len(queries)
            if Decoder._interpreted_query_count > MAX_INTERPRETED_QUERIES:
                self.compile()
        if self._compiled_decode is None:
            decode_queries(self._model_view, text, decode_flags, workspace, results)  # type: ignore[arg-type]
        else:
            self._compiled_decode(self._model, np.frombuffer(text, np.uint8), decode_flags, workspace, results)
        unchanged_probabilities = results.unchanged_probabilities[: len(queries)].tolist()
        return unchanged_probabilities, {
            row: self._build_distribution(queries[row], lines[row], row)
            for row, probability in enumerate(unchanged_probabilities)
            if probability < ACCEPT_PROBABILITY
        }

    def get_word_flags(self, word: str) -> int:
        """Return the model's flags for `word`, or 0 if it is unknown."""
        terms = self._model_view.terms
        word_id = find_word(terms.exact_table, terms.strings, word.encode())  # type: ignore[arg-type]
        return int(terms.word_flags[word_id]) if word_id >= 0 else 0

    def _build_distribution(self, query: str, line: str, row: int) -> Distribution:
        """Convert the paths in `row` to text. Those that change a protected word are dropped, and the rest rescaled."""
        results, words, protected = self._buffers.results, line.replace("-", " ").split(), self._get_protected_words()
        fixed_positions = [position for position, word in enumerate(words) if word in protected] if protected else ()
        distribution, dropped_probability = {query: results.unchanged_probabilities.item(row)}, 0.0
        paths = results.paths[row, :, : len(words)].tolist()
        for probability, path in zip(results.path_probabilities[row].tolist(), paths, strict=True):
            if fixed_positions and any(path[position] != UNCHANGED for position in fixed_positions):
                dropped_probability += probability
            elif (probability >= _MIN_PATH_PROBABILITY or (fixed_positions and probability)) and max(path) > UNCHANGED:
                replacements = [None if candidate == UNCHANGED else self._get_text(candidate) for candidate in path]
                text = apply_replacements(query, replacements)
                distribution[text] = distribution.get(text, 0.0) + probability
        if not dropped_probability:
            return distribution
        total = sum(distribution.values())
        return {text: probability / total for text, probability in distribution.items()} if total else {query: 1.0}

    def _get_text(self, candidate: int) -> str:
        if candidate == JOINED:
            return ""
        if candidate > WORD_ID_MASK:
            return f"{self._get_text(candidate & WORD_ID_MASK)} {self._get_text(get_last_word_id(candidate))}"
        characters, offsets = self._model_view.terms.strings
        return str(characters[offsets[candidate] : offsets[candidate + 1]], "ascii")
