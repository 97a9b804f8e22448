import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.domain.records import Ad
from indexer.encoders.static import StaticEncoder
from indexer.models.profiles.feedback import MAX_SERVING_TERMS, NeighbourRanker
from indexer.models.profiles.site_statistics import SiteStatistics
from indexer.models.profiles.topic import MAX_TOPIC_TERMS, TopicBuilder, fit_site_statistics
from indexer.models.relevance.signature import analyze_ad
from indexer.models.relevance.statistics import TermStatistics
from tests.support.neighbours import build_neighbour

TEXT = "We would really like people to know about our tent. Subscribe to the newsletter, the newsletter!"
ENCODER = StaticEncoder()


def rank_titles(text, titles):
    vectors = ENCODER.embed_texts(titles)
    neighbours = [build_neighbour(title, vector=vector) for title, vector in zip(titles, vectors, strict=True)]
    return NeighbourRanker().rank(TopicBuilder(ENCODER).build_topic(text), neighbours)


def test_build_topic_without_site_statistics_discounts_common_words():
    terms = TopicBuilder(None).build_topic(TEXT).terms
    assert terms["tent"] > 3 * max(terms.get(word, 0) for word in ("we", "would", "like", "people", "about"))


def test_build_topic_discounts_words_on_every_page():
    site = SiteStatistics.from_texts(f"Story {index}. Subscribe to the newsletter" for index in range(200))
    assert next(iter(TopicBuilder(None).build_topic(TEXT).terms)) == "newsletter"
    assert next(iter(TopicBuilder(None, SiteStatistics.from_bytes(site.to_bytes())).build_topic(TEXT).terms)) == "tent"


def test_build_topic_favours_words_of_titles_over_words_of_bodies():
    statistics = TermStatistics.from_ads([analyze_ad(Ad(id="a", title="Tent", body="Join our newsletter"))] * 5)
    assert next(iter(TopicBuilder(None, ad_statistics=statistics).build_topic(TEXT).terms)) == "tent"


def test_topic_vector_is_weighted_sum_of_word_vectors_less_site_centroid():
    texts = [f"A review of the {noun}" for noun in ("tent", "stove", "kettle")]
    site = fit_site_statistics(texts, texts, ENCODER)
    topic = TopicBuilder(ENCODER, site).build_topic(TEXT)
    total = sum(weight * ENCODER.sum_token_vectors([word])[0] for word, weight in topic.terms.items())
    expected = total / np.linalg.norm(total) - site.centroid
    assert np.linalg.norm(site.centroid) > 0.01
    assert topic.vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(), st.lists(st.text(min_size=1), max_size=10))
def test_rank_with_arbitrary_input_returns_bounded_terms_and_probabilities(text, titles):
    ranking = rank_titles(text, titles)
    for terms, max_count in (
        (TopicBuilder(None).build_topic(text).terms, MAX_TOPIC_TERMS),
        (ranking.terms, MAX_SERVING_TERMS),
    ):
        assert len(terms) <= max_count
        assert all(weight > 0 for weight in terms.values())
        assert not terms or math.hypot(*terms.values()) == pytest.approx(1, abs=0.01)
    assert all(0 <= ranking.compute_relevance(score) <= ranking.confidence + 1e-9 < 1 for score in ranking.scores)


def test_rank_expands_terms_from_relevant_neighbours_only():
    ranking = rank_titles("A deep couch for the lounge.", ["Garden hose", "Velvet sofa couch", "Tax software"])
    assert ranking.neighbours[0].title == "Velvet sofa couch"
    assert {"couch", "velvet", "sofa"} <= ranking.terms.keys()
    assert "hose" not in ranking.terms
    unrelated = rank_titles("A deep couch for the lounge.", ["Garden hose", "Tax software"])
    assert unrelated.confidence < 0.2 < 0.7 < ranking.confidence
    assert not {"hose", "tax"} & unrelated.terms.keys()


def test_rank_is_independent_of_order_and_duplicates():
    titles = ["Velvet sofa", "Leather sofa", "Corner couch", "Garden hose", "Sofa bed"]
    expected, actual = (rank_titles("A deep couch.", order) for order in (titles, titles[::-1] + titles[:2]))
    assert (actual.neighbours, actual.scores) == (expected.neighbours, expected.scores)
