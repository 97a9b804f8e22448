import random
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from indexer.models.categories import linear
from indexer.models.categories.hashing import count_character_ngrams, count_words
from indexer.models.categories.vocabulary import PooledCounts, Vocabulary
from indexer.text.tokenization import tokenize_words


def generate_texts(alphabet, text_count=60):
    rng = random.Random(0)
    return ["".join(rng.choices(alphabet, k=rng.randrange(30))) for _ in range(text_count)]


def test_count_words_matches_word_tokenizer():
    texts = generate_texts("aAbéЖ茶叶 _-.\n")
    counters, counts = [Counter(tokenize_words(text)) for text in texts], count_words(texts)
    assert (counts @ counts.T).toarray().tolist() == [[sum(a[w] * b[w] for w in a) for b in counters] for a in counters]


def test_hashing_shares_terms_across_digit_patterns_and_substrings():
    codes, names = (
        count_words(["cs415", "cs302", "ee415"]),
        count_character_ngrams(["bestcarparts", "carpartsnow", "tea", ""]),
    )
    assert (codes @ codes.T).toarray()[0].tolist() == [2, 1, 0]
    assert (names @ names.T).toarray()[0].tolist() == [11, 5, 0, 0]


def test_vocabulary_transform_matches_scikit_learn_tf_idf():
    counts = count_words(generate_texts("abc  "))
    vocabulary = Vocabulary.fit(counts)
    non_empty_counts = counts[np.flatnonzero(counts.sum(axis=1))][:, vocabulary.terms]
    expected = (
        TfidfTransformer(sublinear_tf=True, smooth_idf=False)
        .fit(non_empty_counts)
        .transform(counts[:, vocabulary.terms])
    )
    np.testing.assert_allclose(vocabulary.transform(counts).toarray(), expected.toarray(), atol=1e-6)


def test_vocabulary_over_entry_limit_retains_top_terms_per_row():
    common_words = [f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(100)]
    texts = PooledCounts(
        csr_array(np.eye(2, dtype=np.float32)), count_words([" ".join([*common_words, "rare"]), " ".join(common_words)])
    )
    vocabulary = Vocabulary.fit(texts, max_entries=60)
    rows = vocabulary.transform(texts)
    assert np.diff(rows.indptr).tolist() == [30, 30]
    assert (rows @ vocabulary.transform(count_words(["rare"])).T).toarray()[0, 0] > 0


@pytest.mark.parametrize(
    ("category_count", "noise_density", "signal_density", "quantile"), [(3, 0.2, 0.5, 1), (30, 0.01, 1, 0.99)]
)
def test_linear_classifiers_match_scikit_learn(category_count, noise_density, signal_density, quantile, monkeypatch):
    rng = np.random.default_rng(0)
    labels, shape = np.arange(30 * category_count) % category_count, (30 * category_count, 10 * category_count)
    densities = np.where(np.arange(shape[1]) % category_count == labels[:, None], signal_density, noise_density)
    rows = rng.random(shape) * (rng.random(shape) < densities)
    rows = csr_array(rows / np.linalg.norm(rows, axis=1, keepdims=True), dtype=np.float32)
    expected = LinearSVC(intercept_scaling=0.5, tol=1e-6).fit(rows, labels).decision_function(rows)
    assert (
        np.quantile(abs(linear.fit_svm(rows, labels, category_count).compute_scores(rows) - expected), quantile) < 0.08
    )
    monkeypatch.setattr(linear, "_MAX_EPOCHS", 200)  # At convergence, the classifiers are identical.
    monkeypatch.setattr(linear, "_TOLERANCE", 0)
    np.testing.assert_allclose(linear.fit_svm(rows, labels, category_count).compute_scores(rows), expected, atol=0.001)
    expected = MultinomialNB(alpha=0.02).fit(rows, labels).predict_joint_log_proba(rows)
    np.testing.assert_allclose(
        linear.fit_naive_bayes(rows, labels, category_count).compute_scores(rows), expected, rtol=1e-4
    )
