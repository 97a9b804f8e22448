"""Latent Dirichlet allocation, in which each topic is a segment.

Each `fit_` function takes a matrix of users by features and returns P(feature | topic), as features by topics. Unlike
the paper's model, this lets new users be folded in. The priors are not from the paper.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from indexer.domain.errors import InputError
from indexer.models.segments.features import FloatArray
from indexer.numeric.jit import jit_compile


@dataclass(frozen=True)
class Priors:
    """Symmetric Dirichlet priors, as the pseudo-count of each user and of each feature in each topic."""

    user: float
    feature: float


PRIORS = Priors(user=0.5, feature=0.05)
GENSIM_PRIORS = Priors(user=0.2, feature=0.05)
GENSIM_PASSES, GENSIM_CHUNK_SIZE = 5, 256
"""gensim's default chunk size, 2,000 users, gives too few updates on a small log."""
_GIBBS_SWEEPS = 150
_INFERENCE_ITERATIONS = 20


def fit_users_as_words(matrix: csr_array, topic_count: int, seed: int) -> FloatArray:
    """Fit the model of Gong et al.: each feature is a document, whose words are its users."""
    documents = matrix.T.tocsr()
    feature_counts, _ = _run_gibbs_sampler(
        documents.indptr, documents.indices, matrix.shape[0], topic_count, PRIORS.feature, PRIORS.user, seed
    )
    return _estimate_likelihoods(feature_counts)


def fit_users_as_documents(matrix: csr_array, topic_count: int, seed: int) -> FloatArray:
    """Fit the paper's baseline: each user is a document, whose words are their features."""
    _, feature_counts = _run_gibbs_sampler(
        matrix.indptr, matrix.indices, matrix.shape[1], topic_count, PRIORS.user, PRIORS.feature, seed
    )
    return _estimate_likelihoods(feature_counts)


def fit_gensim(matrix: csr_array, topic_count: int, seed: int) -> FloatArray:
    """Fit users as documents by online variational Bayes, in one process so that the result is reproducible.

    Raise `InputError` if gensim is not installed.
    """
    try:
        from gensim.matutils import Sparse2Corpus
        from gensim.models import LdaModel
    except ModuleNotFoundError as error:
        raise InputError(
            "method='gensim' requires the gensim package. Run `make gensim` in the checkout, or use another method."
        ) from error

    model = LdaModel(
        Sparse2Corpus(matrix, documents_columns=False),
        num_topics=topic_count,
        id2word={column: str(column) for column in range(matrix.shape[1])},
        alpha=GENSIM_PRIORS.user,
        eta=GENSIM_PRIORS.feature,
        passes=GENSIM_PASSES,
        chunksize=GENSIM_CHUNK_SIZE,
        eval_every=None,
        random_state=seed,
    )
    return np.ascontiguousarray(model.get_topics().T, np.float32)


def infer_topic_counts(matrix: csr_array, likelihoods: FloatArray) -> FloatArray:
    """Return each user's expected feature count in each topic, including the prior. A user without features gets 0s."""
    return _run_inference(matrix.indptr, matrix.indices, matrix.data, np.array(likelihoods, order="C"), PRIORS.user)


def _estimate_likelihoods(feature_counts: FloatArray) -> FloatArray:
    smoothed = feature_counts + np.float32(PRIORS.feature)
    likelihoods: FloatArray = smoothed / smoothed.sum(axis=0)
    return likelihoods


@jit_compile(fastmath=True, error_model="numpy")
def _run_gibbs_sampler(
    offsets: NDArray[Any],
    word_ids: NDArray[Any],
    vocabulary_size: int,
    topic_count: int,
    alpha: float,
    beta: float,
    seed: int,
) -> tuple[FloatArray, FloatArray]:
    """Run collapsed Gibbs sampling (Griffiths & Steyvers) on the CSR documents `offsets` and `word_ids`.

    Return the topic counts of the documents and of the words, averaged over the second half of the sweeps.
    """
    np.random.seed(seed)
    document_counts = np.zeros((len(offsets) - 1, topic_count), np.float32)
    word_counts = np.zeros((vocabulary_size, topic_count), np.float32)
    document_sums, word_sums = document_counts.copy(), word_counts.copy()
    topic_totals, odds = np.full(topic_count, vocabulary_size * beta, np.float32), np.zeros(topic_count, np.float32)
    assignments = np.zeros(len(word_ids), np.int32)
    for sweep in range(_GIBBS_SWEEPS):
        for document in range(len(offsets) - 1):
            for token in range(offsets[document], offsets[document + 1]):
                word, topic = word_ids[token], assignments[token]
                if sweep:
                    document_counts[document, topic] -= 1
                    word_counts[word, topic] -= 1
                    topic_totals[topic] -= 1
                total_odds = np.float32(0)
                for k in range(topic_count):
                    document_term = document_counts[document, k] + np.float32(alpha)
                    odds[k] = document_term * (word_counts[word, k] + np.float32(beta)) / topic_totals[k]
                    total_odds += odds[k]
                topic, remainder = 0, np.random.random() * total_odds - odds[0]
                while remainder > 0 and topic < topic_count - 1:
                    topic += 1
                    remainder -= odds[topic]
                assignments[token] = topic = topic if sweep else np.random.randint(topic_count)
                document_counts[document, topic] += 1
                word_counts[word, topic] += 1
                topic_totals[topic] += 1
        if sweep >= _GIBBS_SWEEPS // 2:
            document_sums += document_counts
            word_sums += word_counts
    sample_count = np.float32(_GIBBS_SWEEPS - _GIBBS_SWEEPS // 2)
    return document_sums / sample_count, word_sums / sample_count


@jit_compile(fastmath=True, error_model="numpy")
def _run_inference(
    offsets: NDArray[Any], feature_ids: NDArray[Any], weights: FloatArray, likelihoods: FloatArray, prior: float
) -> FloatArray:
    """Estimate each user's topic counts by expectation maximization, with `likelihoods` fixed."""
    topic_count = likelihoods.shape[1]
    counts, factors = np.zeros((len(offsets) - 1, topic_count), np.float32), np.zeros(topic_count, np.float32)
    for user in range(len(counts)):
        for iteration in range(_INFERENCE_ITERATIONS if offsets[user] < offsets[user + 1] else 0):
            for k in range(topic_count):
                counts[user, k], factors[k] = prior + counts[user, k] * factors[k] if iteration else 1, 0
            for offset in range(offsets[user], offsets[user + 1]):
                total = np.float32(1e-30)
                for k in range(topic_count):
                    total += counts[user, k] * likelihoods[feature_ids[offset], k]
                for k in range(topic_count):
                    factors[k] += likelihoods[feature_ids[offset], k] * (weights[offset] / total)
    return counts
