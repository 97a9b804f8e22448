"""Trains the stance and sensitivity classifiers, and writes their weights into the package.

usage: python -m training.train REVIEWS.jsonl.gz

The n-gram models learn a weight for each n-gram, and a linear function of the encoder's word vectors. Their sum is
precomputed, so the shipped table covers thousands of words that occur in no example.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from indexer.encoders import ContextualEncoder
from indexer.encoders.minilm import MiniLMEncoder
from indexer.models.profiles.analysis import STANCES
from indexer.models.profiles.classifiers import WEIGHTS_PATH, Classifiers, LinearClassifier, NgramClassifier
from indexer.models.profiles.clause_selection import PageClauses, build_passage
from indexer.models.profiles.ngrams import NEGATION_PREFIX, extract_ngrams, hash_ngram, tokenize_clause
from indexer.models.profiles.topic import TopicBuilder
from indexer.text.languages import ENGLISH, get_word_frequencies
from training.examples import (
    Example,
    build_joined_clauses,
    build_negated_clauses,
    build_review_clauses,
    load_labelled_pages,
    load_passage_clauses,
    load_sensitivity_clauses,
    load_single_words,
    load_stance_clauses,
)
from training.network import fit_network

VOCABULARY_SIZE = 24_000
MIN_NGRAM_WEIGHT = 0.08
"""An n-gram whose weights are all smaller in magnitude is pruned."""
WORD_DIMENSIONS = 200
WORD_VECTOR_SCALE = 1.5
"""Relative to an n-gram's own feature. A higher value shares more weight between similar words."""
NGRAM_STANCE_C, NGRAM_SENSITIVITY_C, POOLED_SENSITIVITY_C, PAGE_C = 4.0, 10.0, 0.001, 20.0
"""The inverse strengths of regularisation."""
STANCE_WEIGHTS = np.array([1.0, 1.2, 1.6, 2.0])
"""Class weights, which are higher for the rarer stances."""


@dataclass(frozen=True)
class Dataset:
    """Texts, with a label index and a sample weight for each."""

    texts: list[str]
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_examples(cls, examples: Sequence[Example], labels: Sequence[str], label_weights: np.ndarray) -> Self:
        """Return the dataset of `examples`. `label_weights` has a class weight for each of `labels`."""
        label_indices = np.array([labels.index(example.label) for example in examples])
        weights = np.array([example.weight for example in examples]) * label_weights[label_indices]
        return cls([example.text for example in examples], label_indices, weights)


def train_classifiers(reviews_path: Path, encoder: ContextualEncoder) -> Classifiers:
    """Return the classifiers trained on `training/text` and the reviews in `reviews_path`."""
    words = [word for word in get_word_frequencies(ENGLISH) if tokenize_clause(word) == [word] and word[0].isalpha()]
    words = words[:VOCABULARY_SIZE]
    stance_clauses = load_stance_clauses()
    ordinary = [*stance_clauses, *build_review_clauses(reviews_path)]
    stance = Dataset.from_examples(
        [
            *ordinary,
            *load_single_words(),
            *build_negated_clauses(),
            *load_passage_clauses(),
            *build_joined_clauses(stance_clauses),
        ],
        STANCES,
        STANCE_WEIGHTS,
    )
    sensitivity = Dataset.from_examples(
        load_sensitivity_clauses(ordinary, words), ["harmless", "sensitive"], np.ones(2)
    )

    vectors = compute_word_vectors(words, encoder)
    stance_table, stance_bias = fit_ngrams(stance, vectors["stance"], NGRAM_STANCE_C)
    sensitivity_table, sensitivity_bias = fit_ngrams(sensitivity, vectors["topic"], NGRAM_SENSITIVITY_C)
    table = {
        hash_ngram(ngram): [*stance_table.get(ngram, np.zeros(len(STANCES))), *sensitivity_table.get(ngram, [0])]
        for ngram in sorted({*stance_table, *sensitivity_table})
    }
    keys = sorted(key for key, weights in table.items() if max(map(abs, weights)) >= MIN_NGRAM_WEIGHT)
    ngram_classifier = NgramClassifier(
        np.uint32(keys), np.float16([*map(table.get, keys)]), np.float32([*stance_bias, *sensitivity_bias])
    )

    states = [encoding.token_states for encoding in encoder.encode([*map(build_passage, stance.texts)])]
    network = fit_network(states, stance.labels, stance.weights)

    pages = load_labelled_pages(words)
    page_vectors = []
    for page in pages:
        clauses, topic = PageClauses.from_page(page, ngram_classifier), TopicBuilder(None).build_topic(page.text)
        summary = clauses.build_summary(clauses.logits, topic.terms)
        page_vectors.append(summary.pool_vectors(encoder.encode(summary.passages)))
    model = LogisticRegression(C=PAGE_C, max_iter=300).fit(page_vectors, [page.sensitive for page in pages])
    return Classifiers(
        ngram_classifier,
        network,
        fit_pooled_classifier(sensitivity, encoder),
        LinearClassifier(np.float32(model.coef_.T), np.float32(model.intercept_)),
    )


def fit_pooled_classifier(dataset: Dataset, encoder: ContextualEncoder) -> LinearClassifier:
    """Return a logistic regression on the pooled hidden states, with their standardization folded in."""
    features = np.array([encoding.pooled_states for encoding in encoder.encode([*map(build_passage, dataset.texts)])])
    mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-3
    model = LogisticRegression(C=POOLED_SENSITIVITY_C, max_iter=300).fit(
        (features - mean) / scale, dataset.labels, dataset.weights
    )
    weights = (model.coef_ / scale).T
    return LinearClassifier(np.float32(weights), np.float32(model.intercept_ - mean @ weights))


def fit_ngrams(
    dataset: Dataset, vectors: dict[str, np.ndarray], inverse_regularization: float
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the weights of each n-gram and of each word in `vectors`, and the bias."""
    vectorizer = DictVectorizer(dtype=np.float32)
    counts = vectorizer.fit_transform(
        dict.fromkeys(ngrams, len(ngrams) ** -0.5) for ngrams in map(extract_ngrams, dataset.texts)
    )
    names, zero_vector = vectorizer.feature_names_, 0 * next(iter(vectors.values()))
    embeddings = counts @ np.array([vectors.get(name, zero_vector) for name in names])
    model = LogisticRegression(C=inverse_regularization, max_iter=300)
    model.fit(sparse.hstack([counts, embeddings], format="csr"), dataset.labels, dataset.weights)
    ngram_weights, embedding_weights = np.split(model.coef_.T, [len(names)])
    table = {word: vector @ embedding_weights for word, vector in vectors.items()}
    table |= {name: table.get(name, 0) + weight for name, weight in zip(names, ngram_weights, strict=True)}
    return table, model.intercept_


def compute_word_vectors(words: Sequence[str], encoder: ContextualEncoder) -> dict[str, dict[str, np.ndarray]]:
    """Return the `topic` and the `stance` vector tables of `words` and their negated forms.

    A negated word has the same topic vector, and separate stance dimensions.
    """
    topic_vectors, stance_states = [], []
    for batch in batched(words, 1_000):
        for encoding in encoder.encode(batch):
            topic_vectors.append(encoding.vector)
            stance_states.append(encoding.token_states[:, -len(encoding.vector) :].mean(axis=0))
    tables: dict[str, dict[str, np.ndarray]] = {"topic": {}, "stance": {}}
    for word, topic_vector, stance_vector in zip(
        words, reduce_dimensions(np.array(topic_vectors)), reduce_dimensions(np.array(stance_states)), strict=True
    ):
        tables["topic"] |= {word: topic_vector, NEGATION_PREFIX + word: topic_vector}
        tables["stance"] |= {
            word: np.r_[stance_vector, 0 * stance_vector],
            NEGATION_PREFIX + word: np.r_[0 * stance_vector, stance_vector],
        }
    return tables


def reduce_dimensions(vectors: np.ndarray) -> np.ndarray:
    """Return the top principal components of `vectors`, partially whitened."""
    standardized = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-4)
    variances, axes = np.linalg.eigh(standardized.T @ standardized)
    projected = standardized @ axes[:, -WORD_DIMENSIONS:] / variances[-WORD_DIMENSIONS:] ** 0.25
    return WORD_VECTOR_SCALE * projected / np.linalg.norm(projected, axis=1).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reviews", type=Path, help="labelled review sentences; see training/README.md")
    WEIGHTS_PATH.write_bytes(train_classifiers(parser.parse_args().reviews, MiniLMEncoder()).to_bytes())
