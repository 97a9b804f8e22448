import random

import pytest

from esplugin.evaluation.ranking_metrics import RECALL_LEVELS, compute_metrics


@pytest.mark.parametrize("min_grade", [1, 2])
def test_metrics_equal_those_of_trec_eval(min_grade):
    reference = pytest.importorskip("ir_measures")
    measures = [
        reference.AP(rel=min_grade),
        *(reference.P(rel=min_grade) @ k for k in (1, 2, 3)),
        reference.nDCG @ 10,
        *(reference.IPrec(rel=min_grade) @ level for level in RECALL_LEVELS),
    ]
    rng, ad_ids = random.Random(min_grade), [f"ad{number}" for number in range(40)]
    qrels = {str(n): {ad: rng.randint(-1, 3) for ad in rng.sample(ad_ids, rng.randint(1, 40))} for n in range(300)}
    qrels = {key: grades for key, grades in qrels.items() if max(grades.values()) >= 0}  # trec_eval rejects the rest.
    rankings = {key: rng.sample(ad_ids, rng.randint(1, 40)) for key in qrels}
    run = {key: {ad: -float(rank) for rank, ad in enumerate(ranking)} for key, ranking in rankings.items()}
    expected = {(row.query_id, row.measure): row.value for row in reference.iter_calc(measures, qrels, run)}
    for key, ranking in rankings.items():
        actual = compute_metrics(ranking, qrels[key], min_grade)
        values = [*actual.measures.values(), *actual.interpolated_precision]
        assert values == pytest.approx([expected[key, measure] for measure in measures])


def test_empty_ranking_scores_zero():
    metrics = compute_metrics([], {"a": 1}, 1)
    assert {*metrics.measures.values(), *metrics.interpolated_precision} == {0}
