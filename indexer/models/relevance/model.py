"""The learned weights, and the template parameters with which the engine applies them to one query."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from indexer.models.relevance.features import Features
from indexer.models.relevance.query import ParsedQuery

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
RELEVANCE_EXPONENT = 1.5
"""Relevance is the predicted fit to this power, which weights it more than the bid (Lahaie & Pennock, 2007)."""
ModelName = Literal["phrase", "verbose", "phrase_without_vector", "verbose_without_vector"]


@cache
def load_weights() -> dict[ModelName, Features]:
    """Return the weights of each shipped model."""
    models = msgspec.json.decode(WEIGHTS_PATH.read_bytes(), type=dict[ModelName, dict[str, float]])
    return {name: Features(**dict.fromkeys(Features._fields, 0.0) | weights) for name, weights in models.items()}


def select_model(query: ParsedQuery, *, has_vector: bool) -> ModelName:
    """Return the name of the model that scores `query`."""
    if query.is_verbose:
        return "verbose" if has_vector else "verbose_without_vector"
    return "phrase" if has_vector else "phrase_without_vector"


def compute_relevance(features: Sequence[float], weights: Sequence[float]) -> float:
    """Return the relevance, in (0, 1), of an ad with `features`."""
    return float((1 + math.exp(-math.sumprod(features, weights))) ** -RELEVANCE_EXPONENT)


def apply_feedback(
    vector: NDArray[np.float32], ad_vectors: NDArray[np.float32], mean_vector: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Move `vector` toward the centred `ad_vectors`, which are in rank order (Rocchio, 1971). Return a unit vector."""
    weights = 1 / np.arange(2, len(ad_vectors) + 2, dtype=np.float32)
    moved = vector + 2 * (weights / weights.sum()) @ (ad_vectors - mean_vector)
    return moved / np.linalg.norm(moved)
