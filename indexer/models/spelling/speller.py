"""Corrects queries iteratively: each iteration's output is the next one's input, which reaches distant corrections.

As in the paper, stop words are corrected last. Unlike the paper, they serve as context in the earlier iterations, and
a query is changed only if the correction has a probability of at least MIN_CONFIDENCE.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from operator import itemgetter
from typing import Self

import numpy as np
from msgspec import Struct

from indexer.models.spelling.components import Component, parse_components
from indexer.models.spelling.decoder import BATCH_SIZE, Decoder, Distribution
from indexer.models.spelling.lattice import CORRECT_AD_WORDS, CORRECT_CONTENT_WORDS, CORRECT_STOP_WORDS
from indexer.models.spelling.model import IN_LEXICON, TRUSTED_AD_WORD, SpellingModel, unflatten_model
from indexer.models.spelling.tokens import has_stop_word
from indexer.models.spelling.viterbi import FRINGE_CONSTRAINT
from indexer.numeric.serialization import Buffer, deserialize_arrays

MIN_CONFIDENCE = 0.5
MAX_ITERATIONS = 4
_MIN_EXPANSION_PROBABILITY = 0.2
"""Every candidate this probable enters the second iteration: two misspellings may both lead to one correction."""
_MIN_RUNNER_UP_PROBABILITY = 0.02

_Hypothesis = tuple[int, str]
"""A query's index in its batch, and one of its candidate texts."""


class Candidate(Struct, frozen=True, gc=False):
    """A possible spelling of a query, and the probability that it is the intended one."""

    text: str
    confidence: float


class Suggestion(Struct, frozen=True, gc=False):
    """The result of correcting one query."""

    query: str
    suggestion: str
    """The query itself, unless a correction has a probability of at least 0.5."""
    confidence: float
    """The probability that `suggestion` is the intended query."""
    runners_up: tuple[Candidate, ...] = ()
    """The other candidates, most probable first."""


class Speller:
    """Corrects the spelling of queries. Thread-safe."""

    def __init__(
        self,
        model: SpellingModel,
        disabled: frozenset[Component] = frozenset(),
        *,
        proofreading: bool = False,
        get_protected_words: Callable[[], frozenset[str]] = frozenset,
    ) -> None:
        """Decode with `model`, without the `disabled` components.

        `get_protected_words` returns words that must not be corrected, in addition to the model's. `proofreading` is
        for correcting the ads' own text, in which a word is not trusted merely because it occurs in the ads.
        """
        decode_flags = FRINGE_CONSTRAINT * ("fringes" not in disabled) | CORRECT_AD_WORDS * proofreading
        self._decoder = Decoder(model, decode_flags, get_protected_words)
        self._max_iterations = 1 if "iteration" in disabled else MAX_ITERATIONS
        self._main_pass_flags = CORRECT_CONTENT_WORDS | CORRECT_STOP_WORDS * ("stop-words" in disabled)

    @classmethod
    def from_bytes(
        cls,
        buffer: Buffer,
        *,
        proofreading: bool = False,
        get_protected_words: Callable[[], frozenset[str]] = frozenset,
    ) -> Self:
        """Load a saved model without copying its arrays. The components that it was trained without stay disabled."""
        arrays, meta = deserialize_arrays(buffer)
        model, disabled = unflatten_model(arrays, np.asarray), parse_components(meta["without"])
        return cls(model, disabled, proofreading=proofreading, get_protected_words=get_protected_words)

    def spell(self, query: str) -> Suggestion:
        """Return the suggestion for `query`."""
        return self._correct_batch([query])[0]

    def spell_all(self, queries: Iterable[str]) -> Iterator[Suggestion]:
        """Yield the suggestion for each of `queries`, in order. Batching makes this faster than `spell`."""
        for batch in batched(queries, BATCH_SIZE):
            yield from self._correct_batch(batch)

    def warm(self) -> None:
        """Load the compiled code now, so that no query waits for it."""
        self._decoder.compile()

    def is_known_word(self, word: str) -> bool:
        """Return whether `word` is in the lexicon, or is a trusted word of the ads."""
        return bool(self._decoder.get_word_flags(word) & (IN_LEXICON | TRUSTED_AD_WORD))

    def _correct_batch(self, queries: Sequence[str]) -> list[Suggestion]:
        unchanged_probabilities, distributions = self._decoder.decode(queries, self._main_pass_flags)
        hypotheses = [
            (index, text)
            for index, distribution in distributions.items()
            for text, probability in distribution.items()
            if probability >= _MIN_EXPANSION_PROBABILITY and text != queries[index]
        ]
        for _ in range(1, self._max_iterations if hypotheses else 0):
            hypotheses = self._run_iteration(distributions, hypotheses, self._main_pass_flags)
        if not self._main_pass_flags & CORRECT_STOP_WORDS:
            hypotheses = [
                (index, _get_most_probable(distributions[index]) if index in distributions else query)
                for index, query in enumerate(queries)
                if has_stop_word(query)
            ]
            self._run_iteration(distributions, hypotheses, CORRECT_STOP_WORDS)
        return [
            _build_suggestion(query, distributions[index])
            if index in distributions
            else Suggestion(query, query, round(unchanged_probabilities[index], 4))
            for index, query in enumerate(queries)
        ]

    def _run_iteration(
        self, distributions: dict[int, Distribution], hypotheses: list[_Hypothesis], pass_flags: int
    ) -> list[_Hypothesis]:
        """Decode `hypotheses` again, and return the corrections of those that changed.

        The probability of a changed hypothesis is redistributed over its candidates, in `distributions`.
        """
        corrections = []
        for batch in batched(hypotheses, BATCH_SIZE):
            for row, conditional in self._decoder.decode([text for _, text in batch], pass_flags)[1].items():
                index, source_text = batch[row]
                if (best_text := _get_most_probable(conditional)) != source_text:
                    distribution = distributions.setdefault(index, {source_text: 1.0})
                    source_probability = distribution.pop(source_text, 0.0)
                    for text, probability in conditional.items():
                        distribution[text] = distribution.get(text, 0.0) + source_probability * probability
                    corrections.append((index, best_text))
        return [*dict.fromkeys(corrections)]


def _get_most_probable(distribution: Distribution) -> str:
    return max(distribution, key=distribution.__getitem__)


def _build_suggestion(query: str, distribution: Distribution) -> Suggestion:
    ranked = sorted(distribution.items(), key=itemgetter(1), reverse=True)
    suggestion = ranked[0][0] if ranked[0][1] >= MIN_CONFIDENCE else query
    runners_up = [
        Candidate(text, round(probability, 4))
        for text, probability in ranked
        if probability >= _MIN_RUNNER_UP_PROBABILITY and text != suggestion
    ]
    return Suggestion(query, suggestion, round(min(distribution.get(suggestion, 0.0), 1.0), 4), tuple(runners_up))
