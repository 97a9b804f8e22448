"""Compares the engine's scores with the reference formulas, on a seeded Zipfian inventory."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esplugin import Plugin
from indexer.client.search import search_hits
from indexer.domain.template_params import TemplateParams
from indexer.storage.ad_search import search_ads
from tests.support.reference_scoring import MU, ReferenceScorer, logistic

RNG = random.Random(7)
VOCABULARY = [f"{a}{b}{c}{d}k" for a in "bdfgp" for b in "aou" for c in "mrvz" for d in "aiou"]
ZIPF_WEIGHTS = [1 / rank for rank in range(1, len(VOCABULARY) + 1)]


def generate_text(word_count):
    return " ".join(RNG.choices(VOCABULARY, ZIPF_WEIGHTS, k=word_count))


ADS = [
    {
        "id": str(index),
        "title": generate_text(RNG.randint(2, 9)),
        "body": generate_text(int(RNG.lognormvariate(3, 1.2))),
    }
    for index in range(3000)
]
QUERIES = [{"query": " ".join(RNG.choices(VOCABULARY, k=RNG.randint(1, 5)))} for _ in range(30)]
PAGES = [
    {"terms": [{"term": word, "weight": round(RNG.uniform(0.05, 0.4), 3)} for word in RNG.sample(VOCABULARY, 20)]}
    for _ in range(30)
]
REFERENCE = ReferenceScorer(ADS)


@pytest.fixture(scope="module")
def store(engine_url, module_prefix):
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", ADS, vectors=False)
        yield plugin.store


def search_top_ten(store, ranker, requests):
    template = "match" if ranker == "hybrid" else f"match-{ranker}"
    return search_ads(
        store, template, [TemplateParams.from_json(params | {"size": 10, "floor": 0}) for params in requests]
    )


@pytest.mark.parametrize("requests", [QUERIES, PAGES], ids=["queries", "pages"])
@pytest.mark.parametrize("ranker", ["bm25", "tfidf", "lm", "hybrid"])
def test_ranker_scores_equal_reference(store, ranker, requests):
    for params, hits in zip(requests, search_top_ten(store, ranker, requests), strict=True):
        expected = getattr(REFERENCE, ranker)(params)
        assert len(hits) == 10
        assert [hit["_score"] for hit in hits] == pytest.approx([expected[int(hit["_id"])] for hit in hits], rel=1e-5)


@pytest.mark.parametrize("requests", [QUERIES, PAGES], ids=["queries", "pages"])
@pytest.mark.parametrize("ranker", ["bm25", "tfidf", "lm"])
def test_rescore_window_contains_reference_top_ten(store, ranker, requests):
    is_in_top_ten = []
    for params, hits in zip(requests, search_top_ten(store, ranker, requests), strict=True):
        expected = np.nan_to_num(getattr(REFERENCE, ranker)(params))
        is_in_top_ten += [expected[int(hit["_id"])] >= np.sort(expected)[-10] - 1e-9 for hit in hits]
    assert np.mean(is_in_top_ten) >= 0.99


def test_match_query_on_lm_dirichlet_field_scores_as_reference(store):
    word = VOCABULARY[40]
    tf = REFERENCE.text.get_term_frequencies(word)
    background = (tf.sum() + 1) / (REFERENCE.text.token_count + 1)
    expected = np.log(1 + tf / (MU * background)) + np.log(MU / (REFERENCE.text.stored_lengths + MU))
    hits = search_hits(store.engine, store.get_name("ads"), {"query": {"match": {"text.lm_dirichlet": word}}})
    assert [hit["_score"] for hit in hits] == pytest.approx(np.sort(expected)[::-1][:10], rel=1e-5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["The", "with", "é", "x", "Ж", "42", "靴", " ", " ", "-", ".", "'", '"', "/", "{{"])))
def test_count_words_script_agrees_with_analyzer(store, fragments):
    """Words that occur in no ad only increase the query length, which the `lm` score reveals exactly."""
    word = VOCABULARY[100]
    query = f"{word} {''.join(fragments)}"
    response = store.engine.request(
        "POST", f"/{store.get_name('ads')}/_analyze", {"analyzer": "query_stems", "text": query}
    )
    hit = search_top_ten(store, "lm", [{"query": query}])[0][0]
    tf, ad_index = REFERENCE.text.get_term_frequencies(word), int(hit["_id"])
    matched_score = np.log(1 + tf[ad_index] / (MU * (tf.sum() + 1) / (REFERENCE.text.token_count + 1)))
    expected = logistic(matched_score / len(response["tokens"]) - np.log(1 + REFERENCE.text.lengths[ad_index] / MU))
    assert hit["_score"] == pytest.approx(expected, rel=1e-5)
