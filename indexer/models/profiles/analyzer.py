"""Computes the stance of a page's clauses, its sensitivity and its vector.

The n-gram classifier and the static vector decide where they are certain, and the transformer decides the rest.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from indexer.domain.records import Page
from indexer.encoders import ContextualEncoder, Encoder
from indexer.encoders.static import StaticEncoder
from indexer.models.profiles.analysis import STANCES, Clause, PageAnalysis, Stance, get_page_text
from indexer.models.profiles.classifiers import (
    Logits,
    compute_sensitivity_probabilities,
    compute_stance_probabilities,
    load_classifiers,
    load_topic_classifier,
)
from indexer.models.profiles.clause_selection import MAX_ANALYZED_CHARACTERS, PageClauses, build_passage
from indexer.models.profiles.topic import Topic, TopicBuilder
from indexer.numeric.blas import limit_blas_threads
from indexer.numeric.concurrency import map_concurrently
from indexer.numeric.vectors import encode_stored_vector

_NGRAM_WEIGHT = 0.35
"""In the logits of a clause that the transformer also reads."""
_MIN_STANCE_PROBABILITY = 0.45
_MIN_INTENTION_PROBABILITY_BY_CLAUSE_COUNT = (12, 30), (_MIN_STANCE_PROBABILITY, 0.85)
"""One false intention changes a page's topic, and a page with many clauses is more likely to have one."""
_BASE_NEGATIVE_FRACTION, _NEGATIVE_PRIOR_WEIGHT, _MIN_CONTEXT_CLAUSES = 0.2, 3.0, 4
"""Beyond this fraction of complaints among a page's other clauses, the log odds of one more rise at this rate."""

_NGRAM_SENSITIVITY_BIAS, _NEURAL_SENSITIVITY_BIAS = 1.15, 1.9
"""Even a sensitive page has mostly neutral clauses. These put the threshold at about a quarter of its clauses."""
_TOPIC_SENSITIVITY_WEIGHT = 0.4
_UNCERTAIN_LOG_ODDS = -1.5, 2.0
"""The range of the first estimate of sensitivity in which the transformer decides."""
_NEURAL_SENSITIVITY_WEIGHTS = np.array([0.5, 1.0, 0.25])
"""Of the log odds from the n-grams, from the transformer's clauses, and from its page vector."""


def analyze_pages(pages: Sequence[Page], encoder: Encoder | None) -> list[PageAnalysis]:
    """Return the analysis of each page, which depends only on its title and text.

    Without an `encoder` it has no vector. Without a `ContextualEncoder` it is less accurate.
    """
    # Concurrency overlaps the transformer's work on one page with the interpreter's on another.
    map_pages = map_concurrently if encoder and len(pages) > 1 else map
    return [*map_pages(partial(_analyze_page, encoder=encoder), pages)]


def build_page_topic(page: Page, encoder: StaticEncoder) -> Topic:
    """Return the topic of an English `page`, independent of its site and of the ads."""
    return TopicBuilder(encoder).build_topic(get_page_text(page)[:MAX_ANALYZED_CHARACTERS])


def encode_topic_vector(topic: Topic) -> str:
    """Return the value of `PageAnalysis.vector` for a page with `topic`."""
    return "" if topic.vector is None else encode_stored_vector(topic.vector)


def _analyze_page(page: Page, encoder: Encoder | None) -> PageAnalysis:
    classifiers = load_classifiers()
    clauses = PageClauses.from_page(page, classifiers.ngram_classifier)
    if (ngram_logits := clauses.logits) is None:
        return PageAnalysis(tuple(Clause(*span, "neutral", 1.0) for span in clauses.spans), clauses.language)
    ngram_log_odds = _compute_sensitivity_log_odds(ngram_logits)
    log_odds = ngram_log_odds + _NGRAM_SENSITIVITY_BIAS
    if encoder is None:
        return PageAnalysis(_classify_clauses(clauses, ngram_logits), sensitivity=_compute_probability(log_odds))

    topic = build_page_topic(page, encoder.static)
    if topic.vector is not None:
        log_odds += _TOPIC_SENSITIVITY_WEIGHT * load_topic_classifier().score(topic.vector).item()
    vector = encode_topic_vector(topic)
    if not isinstance(encoder, ContextualEncoder):
        sensitivity = _compute_probability(log_odds)
        return PageAnalysis(_classify_clauses(clauses, ngram_logits), sensitivity=sensitivity, vector=vector)

    is_uncertain = _UNCERTAIN_LOG_ODDS[0] < log_odds < _UNCERTAIN_LOG_ODDS[1]
    if summary := clauses.build_summary(ngram_logits, topic.terms) if is_uncertain else None:
        indices, passages = summary.indices, summary.passages
    else:
        probabilities = compute_stance_probabilities(_add_negative_prior(ngram_logits))
        indices = clauses.select_uncertain(probabilities, _get_intention_threshold(clauses))
        passages = [build_passage(clauses.texts[index]) for index in indices]

    logits = ngram_logits.copy()
    if indices:
        encodings = encoder.encode(passages)
        with limit_blas_threads():
            neural_logits = np.array([*map(classifiers.score_encoding, encodings[: len(indices)])])
        logits[indices] = _NGRAM_WEIGHT * logits[indices] + (1 - _NGRAM_WEIGHT) * neural_logits
        if summary:
            page_log_odds = classifiers.page_classifier.score(summary.pool_vectors(encodings)).item()
            estimates = [ngram_log_odds, _compute_sensitivity_log_odds(neural_logits), page_log_odds]
            log_odds = float(_NEURAL_SENSITIVITY_WEIGHTS @ estimates) + _NEURAL_SENSITIVITY_BIAS
    return PageAnalysis(_classify_clauses(clauses, logits), sensitivity=_compute_probability(log_odds), vector=vector)


def _get_intention_threshold(clauses: PageClauses) -> float:
    return float(np.interp(len(clauses.spans), *_MIN_INTENTION_PROBABILITY_BY_CLAUSE_COUNT))


def _classify_clauses(clauses: PageClauses, logits: Logits) -> tuple[Clause, ...]:
    thresholds: dict[Stance, float] = {
        "intention": _get_intention_threshold(clauses),
        "negative": _MIN_STANCE_PROBABILITY,
        "positive": _MIN_STANCE_PROBABILITY,
    }
    rows = compute_stance_probabilities(_add_negative_prior(logits)).tolist()
    classified = []
    for span, row in zip(clauses.spans, rows, strict=True):
        probabilities = dict(zip(STANCES, row, strict=True))
        stance = next((name for name, minimum in thresholds.items() if probabilities[name] >= minimum), STANCES[0])
        classified.append(Clause(*span, stance, round(probabilities[stance], 2)))
    return tuple(classified)


def _add_negative_prior(logits: Logits) -> Logits:
    """Among complaints, an ambiguous clause such as "They said to try again" is probably a complaint too."""
    column = STANCES.index("negative")
    probabilities = compute_stance_probabilities(logits)[:, column]
    other_fractions = (probabilities.sum() - probabilities) / max(_MIN_CONTEXT_CLAUSES, len(logits) - 1)
    shifted = logits.copy()
    shifted[:, column] += _NEGATIVE_PRIOR_WEIGHT * np.maximum(0, other_fractions - _BASE_NEGATIVE_FRACTION)
    return shifted


def _compute_sensitivity_log_odds(logits: Logits) -> float:
    """Return the log odds that a random clause is sensitive. Fewer than three clauses get one neutral pseudo-count."""
    fraction = float(compute_sensitivity_probabilities(logits).sum()) / (len(logits) + (len(logits) < 3))
    return math.log(fraction / (1 - fraction))


def _compute_probability(log_odds: float) -> float:
    return round(1 / (1 + math.exp(-log_odds)), 3)
