"""Converts the scores of a topic's neighbours to probabilities. `training/page_relevance.py` fits the weights.

One logistic regression estimates the probability that the best ad suits the topic. The log odds of any other ad are
lower in proportion to the difference of their scores.
"""

import math
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

CALIBRATION_PATH = Path(__file__).with_name("calibration.json")
_BACKGROUND_RANKS = slice(5, 20)
"""The cosines of these ranks indicate how near an ad comes by chance."""
_MAX_BACKGROUND_COSINE = 0.25
"""Higher cosines at those ranks mean that many ads are relevant."""
_MAX_OVERLAP = 0.65
_MAX_CONFIDENCE = 0.9
"""Keeps the logistic function from saturating, which would let the bid decide between a close and a loose match."""


class Calibration(msgspec.Struct, frozen=True):
    """The weights for topics that have a vector, or for those that have none."""

    weights: dict[str, float]
    """For each key of `extract_features`."""
    bias: float
    slope: float
    """The change in log odds per unit of score."""

    def compute_confidence(self, features: dict[str, float]) -> float:
        """Return the probability that the best ad is relevant."""
        log_odds = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        return _MAX_CONFIDENCE / (1 + math.exp(-log_odds))


class Calibrations(msgspec.Struct, frozen=True):
    """The contents of `CALIBRATION_PATH`."""

    with_vectors: Calibration
    without_vectors: Calibration


@cache
def load_calibrations() -> Calibrations:
    """Return the weights that ship with the package."""
    return msgspec.json.decode(CALIBRATION_PATH.read_bytes(), type=Calibrations)


def extract_features(
    cosines: NDArray[np.float64],
    discounts: NDArray[np.float64],
    overlaps: NDArray[np.float64],
    best_row: int,
    term_count: int,
    ad_count: int,
) -> dict[str, float]:
    """Return the features of the best ad, from the `cosines` and `overlaps` of all neighbours before feedback."""
    background = np.sort(cosines)[::-1][_BACKGROUND_RANKS]
    return {
        "cosine": float(cosines[best_row]),
        "discount": float(discounts[best_row]),
        "background_cosine": float(background.clip(0, _MAX_BACKGROUND_COSINE).sum())
        / (_BACKGROUND_RANKS.stop - _BACKGROUND_RANKS.start),
        "overlap": min(_MAX_OVERLAP, float(overlaps[best_row])),
        "log_term_count": math.log1p(term_count),
        "log_ad_count": math.log(max(ad_count, len(cosines))),
    }
