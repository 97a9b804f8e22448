"""AP, P@k, nDCG (Järvelin & Kekäläinen, 2002) and 11-point interpolated precision, as trec_eval defines them.

trec_eval's Python binding has no Linux ARM wheel, so it is only the tests' reference.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

RECALL_LEVELS = [level / 10 for level in range(11)]
_PRECISION_CUTOFFS = (1, 2, 3)
_NDCG_CUTOFF = 10


class RankingMetrics(NamedTuple):
    """The metrics of one ranking."""

    measures: dict[str, float]
    """Keyed by the name of the metric's mean over requests."""
    interpolated_precision: list[float]
    """At each of `RECALL_LEVELS`."""


def compute_metrics(ranking: Sequence[str], grades: Mapping[str, int], min_relevant_grade: int) -> RankingMetrics:
    """Return the metrics of one `ranking` of ad ids. An ad that is not in `grades` has grade 0."""
    ranked_grades = [grades.get(ad_id, 0) for ad_id in ranking]
    relevant_count = sum(grade >= min_relevant_grade for grade in grades.values())
    relevant_ranks = [rank for rank, grade in enumerate(ranked_grades, 1) if grade >= min_relevant_grade]
    precisions = [count / rank for count, rank in enumerate(relevant_ranks, 1)]
    ideal_dcg = _compute_dcg(sorted(grades.values(), reverse=True))
    measures = {
        "MAP": sum(precisions) / relevant_count if relevant_count else 0.0,
        **{f"P@{k}": sum(rank <= k for rank in relevant_ranks) / k for k in _PRECISION_CUTOFFS},
        f"nDCG@{_NDCG_CUTOFF}": _compute_dcg(ranked_grades) / ideal_dcg if ideal_dcg else 0.0,
    }
    required_counts = [max(1, int(level * relevant_count + 0.9)) for level in RECALL_LEVELS]  # trec_eval's rounding.
    return RankingMetrics(measures, [max(precisions[count - 1 :], default=0.0) for count in required_counts])


def _compute_dcg(grades: Sequence[int]) -> float:
    return sum(max(grade, 0) / math.log2(rank + 1) for rank, grade in enumerate(grades[:_NDCG_CUTOFF], 1))
