"""Pseudo-labels for categories that have no labelled page."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from indexer.domain.errors import InputError
from indexer.models.categories.classifier import select_labels_in_chunks
from indexer.models.categories.matrices import UNKNOWN, Labels, Scores

_PSEUDO_LABEL_FRACTION, _MAX_PSEUDO_LABELS_PER_CATEGORY = 0.3, 300
"""Of the pages that match a category's name best, the most confident ones are treated as labelled."""


def add_pseudo_labels(
    provided_labels: Labels, new_categories: range, score_names: Callable[[slice], Scores], max_categories: int
) -> Labels:
    """Return `provided_labels`, with the most confident name matches of `new_categories` labelled too.

    Only the `max_categories` categories with the most matches get any. Raise `InputError` if no page has a label.
    """
    category_count = new_categories.stop
    predicted, confidences = select_labels_in_chunks(
        lambda rows: softmax(score_names(rows), axis=1), len(provided_labels)
    )
    is_uniform = np.isclose(confidences, 1 / category_count)
    candidates = np.flatnonzero((provided_labels == UNKNOWN) & (predicted >= new_categories.start) & ~is_uniform)
    candidates = candidates[np.argsort(-confidences[candidates], kind="stable")]
    labels, match_counts = provided_labels.copy(), np.bincount(predicted[candidates], minlength=category_count)
    for category in np.argsort(-match_counts, kind="stable")[
        : min(max_categories, int(np.count_nonzero(match_counts)))
    ]:
        label_count = min(_MAX_PSEUDO_LABELS_PER_CATEGORY, math.ceil(_PSEUDO_LABEL_FRACTION * match_counts[category]))
        labels[candidates[predicted[candidates] == category][:label_count]] = category
    if np.all(labels == UNKNOWN):
        raise InputError(
            f"taxonomy must have a name that matches some page, but none of its {len(new_categories):,} names does. "
            "Label a few pages, or index with vectors."
        )
    return labels
