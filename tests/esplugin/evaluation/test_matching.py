import math

import pytest

from esplugin.evaluation.matching import BASELINE_NAME, ToneAccuracy, compute_ranker_metrics
from indexer.domain.errors import InputError
from tests.support.sample import SAMPLE_DIRECTORY, build_ads


def test_metrics_equal_manual_calculation():
    judgments = {"q": {"a": 2, "b": 1, "c": 0, "missed": 1}, "unanswered": {"a": 1}}
    result = compute_ranker_metrics("x", {"q": ["c", "a", "b"], "unanswered": []}, judgments, 1)
    ndcg = (2 / math.log2(3) + 1 / 2) / (2 + 1 / math.log2(3) + 1 / 2)
    query_metrics = {"MAP": (1 / 2 + 2 / 3) / 3, "P@1": 0, "P@2": 1 / 2, "P@3": 2 / 3, "nDCG@10": ndcg}
    assert result.measures == pytest.approx({name: value / 2 for name, value in query_metrics.items()})
    assert result.precision[:7] + result.precision[8:] == pytest.approx([1 / 3] * 7 + [0] * 3)
    assert compute_ranker_metrics("x", {"q": ["c", "a", "b"]}, judgments, 2).measures["MAP"] == pytest.approx(1 / 4)


def test_default_ranker_beats_stock_bm25_on_sample(sample):
    results = sample.evaluate_matching(SAMPLE_DIRECTORY / "page-judgments.txt", pages=SAMPLE_DIRECTORY / "pages.jsonl")
    actual = {result.ranker: result.measures["MAP"] for result in results}
    assert list(actual) == ["hybrid", "bm25", "lm", "tfidf", BASELINE_NAME]
    assert actual["hybrid"] > actual[BASELINE_NAME] > 0.2
    assert list(results[0].by_tone) == ["positive", "negative", "intention"]


def test_evaluation_ignores_bids(plugin, tmp_path):
    plugin.index(
        "ads",
        [*build_ads(apt="Red tent"), {"id": "rich", "title": "Red car cover", "bid": 100}],
        vectors=False,
        default_bid=1,
    )
    (tmp_path / "qrels.txt").write_text("q 0 apt 1\n")
    results = plugin.evaluate_matching(tmp_path / "qrels.txt", queries=[{"id": "q", "text": "red tent"}])
    assert [result.measures["P@1"] for result in results] == [1] * 5


def test_judgments_of_other_requests_are_rejected(sample):
    with pytest.raises(InputError, match="judges none"):
        sample.evaluate_matching(SAMPLE_DIRECTORY / "page-judgments.txt", queries=SAMPLE_DIRECTORY / "queries.jsonl")


def test_accuracy_is_reported_per_tone():
    judgments = {"hit": {"a": 1}, "miss": {"a": 1}, "spared": {"a": 0}, "wish": {"a": 1}}
    rankings = {"hit": ["a"], "miss": ["b", "a"], "spared": [], "wish": []}
    tones = {"hit": "positive", "miss": "positive", "spared": "negative", "wish": "intention"}
    actual = compute_ranker_metrics("x", rankings, judgments, 1, tones).by_tone
    assert actual == {"positive": ToneAccuracy(2, 0.5), "negative": ToneAccuracy(1, 1), "intention": ToneAccuracy(1, 0)}
