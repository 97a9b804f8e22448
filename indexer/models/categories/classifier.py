"""The inductive classifier, for records outside the training corpus: pages added later, and ads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import matmul
from typing import Any

import numpy as np
from scipy.special import softmax

from indexer.domain.records import Page
from indexer.models.categories.category_names import NameScorer
from indexer.models.categories.content import MAX_TEXT_CHARACTERS, count_field_terms
from indexer.models.categories.hashing import count_words
from indexer.models.categories.matrices import Labels, Scores, compute_in_chunks
from indexer.models.categories.vectors import CentredVectors, QuantizedVectors
from indexer.models.categories.vocabulary import Vocabulary
from indexer.numeric.matrices import IntArray


@dataclass(frozen=True)
class LinearScorer:
    """A linear classifier with one weight matrix per feature field."""

    weights: dict[str, Scores]
    bias: Scores

    def compute_scores(self, features: Mapping[str, Any], multiply: Callable[[Any, Scores], Scores] = matmul) -> Scores:
        """Return the decision scores. `features` must have a matrix for each field in `weights`."""
        return sum((multiply(features[field], weights) for field, weights in self.weights.items()), self.bias)

    def add_scaled(self, other: LinearScorer, factor: float) -> LinearScorer:
        """Return the scorer `self + factor * other`."""
        summed = {field: self.weights.get(field, 0) + factor * weights for field, weights in other.weights.items()}
        return LinearScorer(self.weights | summed, self.bias + factor * other.bias)


@dataclass(frozen=True)
class Classifier:
    """Predicts categories from a record's own text, URL and vector, without links or clicks."""

    trained_categories: IntArray
    """The indices of the categories that had training pages. `scorer` and `trained_priors` have a column for each."""
    trained_priors: Scores
    scorer: LinearScorer
    vocabularies: dict[str, Vocabulary]
    centroid: Scores
    name_scorer: NameScorer
    """Covers all categories, trained or not."""
    name_logit_weight: float
    """The weight of the name scores in the logits of the trained categories."""
    name_mixture_weight: float
    """The probability mass that the name scores distribute alone. It is 0 if the user's labels cover every category."""

    def predict_probabilities(self, pages: Sequence[Page], vectors: QuantizedVectors) -> tuple[Scores, Any]:
        """Return the probabilities of all categories, and a mask of the pages that have a vector or a known term."""
        counts = count_field_terms(pages)
        if "query words" in self.vocabularies:
            texts = [f"{page.title} {page.text[:MAX_TEXT_CHARACTERS]}" for page in pages]
            counts["query words"] = count_words(texts, bigrams=True)
        features = {field: vocabulary.transform(counts[field]) for field, vocabulary in self.vocabularies.items()}
        logits = self.scorer.compute_scores(features | {"vector": CentredVectors(vectors, self.centroid)})
        name_scores = self.name_scorer.compute_scores(features["text"], vectors)
        logits = logits + self.name_logit_weight * name_scores[:, self.trained_categories]
        has_features = vectors.any(axis=1) | np.any([np.diff(rows.indptr) > 0 for rows in features.values()], axis=0)
        return self.mix_name_scores(softmax(logits, axis=1), name_scores), has_features

    def mix_name_scores(self, trained_probabilities: Scores, name_scores: Scores) -> Scores:
        """Return probabilities over all categories, by mixing those of the trained ones with `softmax(name_scores)`."""
        if not self.name_mixture_weight:
            return trained_probabilities
        probabilities: Scores = self.name_mixture_weight * softmax(name_scores, axis=1)
        probabilities[:, self.trained_categories] += (1 - self.name_mixture_weight) * trained_probabilities
        return probabilities

    def compute_priors(self) -> Scores:
        """Return the prior probability of every category, trained or not."""
        category_count = len(self.name_scorer.vectors)
        priors = np.full(category_count, self.name_mixture_weight / category_count, np.float32)
        priors[self.trained_categories] += (1 - self.name_mixture_weight) * self.trained_priors
        return priors


def select_labels(probabilities: Scores) -> tuple[Labels, Scores]:
    """Return each row's most probable category and its probability."""
    return probabilities.argmax(axis=1), probabilities.max(axis=1)


def select_labels_in_chunks(get_probabilities: Callable[[slice], Scores], row_count: int) -> tuple[Labels, Scores]:
    """Apply `select_labels` to `row_count` rows, computing the probabilities of one chunk at a time."""
    selected = compute_in_chunks(lambda rows: np.column_stack(select_labels(get_probabilities(rows))), row_count)
    return selected[:, 0].astype(np.int64), selected[:, 1]
