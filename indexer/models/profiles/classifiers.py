"""The trained stance and sensitivity classifiers. `training/train.py` writes their weights.

The n-gram classifier needs no encoder. The others take MiniLM's hidden states or embeddings.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from indexer.encoders import Encoding
from indexer.models.profiles.ngrams import extract_ngrams, hash_ngram
from indexer.numeric.serialization import deserialize_arrays, serialize_arrays
from indexer.numeric.vectors import Vector

WEIGHTS_PATH = Path(__file__).with_name("classifiers.arrays")
TOPIC_WEIGHTS_PATH = Path(__file__).with_name("topic_sensitivity.arrays")
_STORED_PREFIXES = ("quick", "stance", "gravity", "page")
"""The prefix of the stored arrays of each field of `Classifiers`."""

Logits = NDArray[np.float32]
"""A clause has one logit for each of `STANCES`, followed by one for sensitivity."""


@dataclass(frozen=True)
class NgramClassifier:
    """A linear model over hashed n-grams. `weights` has a row for each of the sorted hashes in `keys`."""

    keys: NDArray[np.uint32]
    weights: NDArray[np.float16]
    bias: Logits

    def score(self, clauses: Sequence[str]) -> Logits:
        """Return a row of logits for each of `clauses`, which must not be empty."""
        clause_ngrams = [extract_ngrams(clause) for clause in clauses]
        counts = np.array([len(ngrams) for ngrams in clause_ngrams])
        keys = np.array([hash_ngram(ngram) for ngrams in clause_ngrams for ngram in ngrams], np.uint32)
        rows = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        weights = self.weights[rows].astype(np.float32) * (self.keys[rows] == keys)[:, None]
        sums: Logits = np.add.reduceat(weights, counts.cumsum() - counts)
        sums /= np.sqrt(counts, dtype=np.float32)[:, None]
        return sums + self.bias


@dataclass(frozen=True)
class NeuralClassifier:
    """One ReLU layer applied to each token, max-pooled over the tokens (Collobert et al., 2011)."""

    hidden: NDArray[np.float16]
    hidden_bias: NDArray[np.float32]
    weights: NDArray[np.float32]
    bias: Logits

    def score(self, token_states: Vector) -> Logits:
        """Return the logits of one clause, whose `token_states` has a row per token."""
        activations: Vector = np.maximum(0, (token_states @ self._hidden_float32).max(axis=0) + self.hidden_bias)
        return activations @ self.weights + self.bias

    @cached_property
    def _hidden_float32(self) -> NDArray[np.float32]:
        return self.hidden.astype(np.float32)


@dataclass(frozen=True)
class LinearClassifier:
    """A logistic regression over dense features."""

    weights: NDArray[np.float32]
    bias: Logits

    def score(self, features: Vector) -> Logits:
        """Return the logits of `features`."""
        return features @ self.weights + self.bias


@dataclass(frozen=True)
class Classifiers:
    """The models that analyze a page."""

    ngram_classifier: NgramClassifier
    stance_classifier: NeuralClassifier
    sensitivity_classifier: LinearClassifier
    page_classifier: LinearClassifier
    """Scores the sensitivity of a page's vector, in which a violent phrase is weighed against its context."""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Parse the output of `to_bytes`."""
        arrays = list(deserialize_arrays(data)[0].values())
        return cls(
            NgramClassifier(*arrays[:3]),
            NeuralClassifier(*arrays[3:7]),
            LinearClassifier(*arrays[7:9]),
            LinearClassifier(*arrays[9:]),
        )

    def score_encoding(self, encoding: Encoding) -> Logits:
        """Return the logits of the clause that has `encoding`."""
        stance_logits = self.stance_classifier.score(encoding.token_states)
        return np.concatenate([stance_logits, self.sensitivity_classifier.score(encoding.pooled_states)])

    def to_bytes(self) -> bytes:
        """Serialize the weights, in the format of `WEIGHTS_PATH`."""
        models = zip(_STORED_PREFIXES, asdict(self).values(), strict=True)
        return serialize_arrays(
            {f"{prefix}.{name}": array for prefix, model in models for name, array in model.items()}
        )


@cache
def load_classifiers() -> Classifiers:
    """Return the classifiers that ship with the package."""
    return Classifiers.from_bytes(WEIGHTS_PATH.read_bytes())


@cache
def load_topic_classifier() -> LinearClassifier:
    """Return the classifier of sensitivity by a page's static vector. `training/topic_sensitivity.py` fits it."""
    return LinearClassifier(**deserialize_arrays(TOPIC_WEIGHTS_PATH.read_bytes())[0])


@cache
def compute_classifier_version() -> str:
    """Return a digest of the weights. It is part of a page's `text_hash`, so new weights invalidate its analysis."""
    return hashlib.sha256(WEIGHTS_PATH.read_bytes() + TOPIC_WEIGHTS_PATH.read_bytes()).hexdigest()[:16]


def compute_stance_probabilities(logits: Logits) -> NDArray[np.float32]:
    """Return the softmax over `STANCES` of each row of `logits`."""
    probabilities: NDArray[np.float32] = np.exp(logits[:, :-1] - logits[:, :-1].max(axis=1, keepdims=True, initial=0))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def compute_sensitivity_probabilities(logits: Logits) -> NDArray[np.float32]:
    """Return the probability that each row's clause is sensitive, strictly between 0 and 1."""
    probabilities: NDArray[np.float32] = 1 / (1 + np.exp(-logits[:, -1].clip(-10, 10)))
    return probabilities
