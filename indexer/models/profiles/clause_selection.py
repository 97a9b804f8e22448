"""Splits a page into clauses, scores them by their n-grams, and selects those that the transformer must read.

The transformer takes about a millisecond per clause and another per six words, so it reads as few as possible.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from indexer.domain.records import Page
from indexer.encoders import MAX_PASSAGE_TOKENS, Encoding
from indexer.models.profiles.analysis import STANCES, get_page_text
from indexer.models.profiles.classifiers import (
    Logits,
    NgramClassifier,
    compute_sensitivity_probabilities,
    compute_stance_probabilities,
)
from indexer.models.profiles.ngrams import tokenize_clause
from indexer.numeric.vectors import Vector, normalize_vector
from indexer.text.languages import ENGLISH, detect_language
from indexer.text.sentences import split_clauses, split_sentences
from indexer.text.tokenization import tokenize_words

MAX_ANALYZED_CHARACTERS = 50_000
"""Stance and sensitivity are computed from this prefix of a page, about 8,000 words."""
MAX_STANCE_WORDS, MAX_DECISIVE_WORDS, MAX_SUMMARY_WORDS = 24, 110, 170
"""The transformer's budgets: for uncertain stances, for those that may change the page's stage, and for sensitivity."""
_CLAUSE_OVERHEAD_WORDS = 4
"""The fixed cost of encoding a clause."""
_UNCERTAINTY_WEIGHTS = np.array([0, 0.2, 1, 3])
"""The cost of an error about each of `STANCES`. A false intention changes the whole page's topic."""
_MIN_UNCERTAINTY = 0.2
_INTENTION_MARGIN = 0.25
"""The transformer rarely raises the probability of an intention by more."""
_MIN_NEGATIVE_FRACTION = 0.25
_SUMMARY_STANCE_WEIGHTS, _SUMMARY_SENSITIVITY_WEIGHT = np.array([0, 0.1, 0.5, 2]), 0.5
"""The priority of a clause of each of `STANCES`, and of a sensitive one. The most topical clause has priority 1."""
_KEYWORD_COUNT, _KEYWORD_WEIGHT = 24, 0.8


@dataclass(frozen=True)
class PageClauses:
    """The clauses of a page."""

    language: str
    spans: list[tuple[int, int, int]]
    """The sentence index, start and end of each clause."""
    texts: list[str]
    words: list[list[str]]
    logits: Logits | None
    """The n-gram classifier's. None if the page is empty or not in English."""

    @classmethod
    def from_page(cls, page: Page, classifier: NgramClassifier) -> Self:
        """Split and score the first `MAX_ANALYZED_CHARACTERS` of `page`."""
        text = get_page_text(page)[:MAX_ANALYZED_CHARACTERS]
        sentences = [*split_sentences(text, 0, len(page.title)), *split_sentences(text, len(page.title), len(text))]
        spans = [(index, *span) for index, sentence in enumerate(sentences) for span in split_clauses(text, sentence)]
        texts = [text[start:end] for _, start, end in spans]
        words = [*map(tokenize_words, texts)]
        language = detect_language([word for clause_words in words for word in clause_words])
        return cls(language, spans, texts, words, classifier.score(texts) if language == ENGLISH and spans else None)

    def select_uncertain(self, probabilities: Logits, intention_threshold: float) -> list[int]:
        """Return the indices of the clauses whose stance `probabilities` are least certain, within the budgets."""
        costs = self._compute_costs()
        uncertainties = (4 * probabilities * (1 - probabilities)) @ _UNCERTAINTY_WEIGHTS
        may_be_intention = probabilities[:, STANCES.index("intention")] >= intention_threshold - _INTENTION_MARGIN
        means = dict(zip(STANCES, probabilities.mean(axis=0), strict=True))
        may_be_negative_page = means["negative"] >= max(_MIN_NEGATIVE_FRACTION, means["positive"])
        selected: list[int] = []
        total_cost = 0
        for index in np.lexsort((-uncertainties / np.sqrt(costs), ~may_be_intention)).tolist():
            budget = MAX_DECISIVE_WORDS if may_be_intention[index] or may_be_negative_page else MAX_STANCE_WORDS
            if uncertainties[index] >= _MIN_UNCERTAINTY and (not selected or total_cost + costs[index] <= budget):
                selected.append(index)
                total_cost += costs[index]
        return sorted(selected)

    def build_summary(self, logits: Logits, terms: Mapping[str, float]) -> PageSummary:
        """Select the clauses that have the most of the page's `terms`, and those whose `logits` are not neutral."""
        topicality = np.array([sum(terms.get(word, 0.0) for word in dict.fromkeys(each)) for each in self.words]) + 1e-3
        costs = self._compute_costs()
        density = topicality / np.sqrt(costs)
        priorities = density / density.max() + compute_stance_probabilities(logits) @ _SUMMARY_STANCE_WEIGHTS
        priorities += _SUMMARY_SENSITIVITY_WEIGHT * compute_sensitivity_probabilities(logits)
        priorities[0] = np.inf  # The title, or else the first clause.
        order = np.argsort(-priorities, kind="stable")
        indices = sorted(order[costs[order].cumsum() <= MAX_SUMMARY_WORDS].tolist())
        passages = [build_passage(self.texts[index]) for index in indices]
        if len(self.spans) > 1 and (keywords := set(islice(terms, _KEYWORD_COUNT))):
            passages.append(" ".join(dict.fromkeys(word for each in self.words for word in each if word in keywords)))
        return PageSummary(indices, np.sqrt(topicality[indices]).tolist(), passages)

    def _compute_costs(self) -> NDArray[np.int64]:
        return np.minimum([*map(len, self.words)], MAX_PASSAGE_TOKENS) + _CLAUSE_OVERHEAD_WORDS


@dataclass(frozen=True)
class PageSummary:
    """The part of a page from which the transformer estimates its sensitivity."""

    indices: list[int]
    weights: list[float]
    """Of each selected clause in the page's vector."""
    passages: list[str]
    """The selected clauses, and then the page's keywords if it has several clauses."""

    def pool_vectors(self, encodings: Sequence[Encoding]) -> Vector:
        """Return the page's unit vector, from the `encodings` of `passages`."""
        weighted = [weight * encoding.vector for weight, encoding in zip(self.weights, encodings, strict=False)]
        keyword_vectors = [_KEYWORD_WEIGHT * encoding.vector for encoding in encodings[len(self.indices) :]]
        return normalize_vector(np.sum([normalize_vector(np.sum(weighted, axis=0)), *keyword_vectors], axis=0))


def build_passage(clause: str) -> str:
    """Return the encoder's input for `clause`: its tokens, without numbers or inner punctuation."""
    return " ".join(token for token in tokenize_clause(clause) if token not in ",;:" and not token.isdigit())
