"""Segment ids that are stable across refits, and the features that describe each segment."""

from collections.abc import Sequence
from itertools import count

import numpy as np
import polars as pl
from msgspec import Struct, field
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from indexer.models.segments.features import ITEM_PREFIX, QUERY_PREFIX, WORD_PREFIX, FloatArray
from indexer.models.segments.options import MIN_USER_COUNT
from indexer.models.segments.tagging import TagMatrix
from indexer.numeric.matrices import normalize_rows

MIN_SUCCESSOR_CORRELATION = 0.6
"""A new segment inherits a previous one's id only if the users' weights in the two correlate at least this much."""
_BASELINE_FACTOR = 1.2
"""A feature's score for a segment is its user count there, minus this multiple of the count expected by chance."""
_TOP_FEATURE_COUNTS = {QUERY_PREFIX: 5, WORD_PREFIX: 5, ITEM_PREFIX: 30}
"""More items are stored than are shown, because some will be pages or ads that have been deleted."""


class SegmentName(Struct, frozen=True):
    """The identifiers of one segment."""

    id: str
    slot: int
    """The segment's index in an ad's `affinities` and in a user's `interests`."""


class SegmentNames(Struct, frozen=True):
    """The identifiers of a model's segments, in the model's order."""

    current: tuple[SegmentName, ...] = ()
    issued_count: int = field(default=0, name="issued")
    """The number of ids ever issued. No id is reused."""

    @property
    def ids(self) -> list[str]:
        """Each segment's id."""
        return [name.id for name in self.current]

    @property
    def slots(self) -> list[int]:
        """Each segment's slot."""
        return [name.slot for name in self.current]

    def assign_successors(self, old_weights: FloatArray, new_weights: FloatArray) -> SegmentNames:
        """Return names for a new model's segments, given the same users' weights in these segments and in the new.

        A new segment inherits the name of the old one that it matches, and otherwise gets a new id.
        """
        new_profiles, old_profiles = (
            normalize_rows((weights - weights.sum(axis=0) / max(len(weights), 1)).T)
            for weights in (new_weights, old_weights)
        )
        correlations = new_profiles @ old_profiles.T
        correlations[correlations < MIN_SUCCESSOR_CORRELATION] = 0
        matches = zip(*linear_sum_assignment(correlations, maximize=True), strict=True)
        inherited = {new: self.current[old] for new, old in matches if correlations[new, old]}
        # Ads and users aren't rewritten atomically, so a retired slot stays unused for one refit before it is reused.
        used_slots = set(self.slots)
        free_slots = (slot for slot in count() if slot not in used_slots)
        new_names = (SegmentName(f"s{number}", slot) for number, slot in enumerate(free_slots, self.issued_count + 1))
        names = tuple(inherited.get(segment) or next(new_names) for segment in range(new_weights.shape[1]))
        return SegmentNames(names, self.issued_count + len(names) - len(inherited))


class TopFeatures(Struct, frozen=True):
    """The features that are both frequent in a segment and overrepresented there, highest score first."""

    queries: Sequence[str]
    words: Sequence[str]
    items: Sequence[str]


def find_top_features(matrix: csr_array, tags: TagMatrix, vocabulary: pl.Series) -> list[TopFeatures]:
    """Return each segment's top features. Each is shared by at least MIN_USER_COUNT of that segment's users."""
    user_counts = matrix.sign().T @ tags.astype(np.float32)
    expected = user_counts.sum(axis=1, keepdims=True) * user_counts.sum(axis=0) / user_counts.sum()
    scores = (user_counts - _BASELINE_FACTOR * expected) * (user_counts >= MIN_USER_COUNT)

    def select_top(prefix: str) -> list[list[str]]:
        rows = vocabulary.str.starts_with(prefix).arg_true().to_numpy()
        return [
            [
                vocabulary[int(rows[index])].removeprefix(prefix)
                for index in np.argsort(-segment_scores, kind="stable")[: _TOP_FEATURE_COUNTS[prefix]]
                if segment_scores[index] > 0
            ]
            for segment_scores in scores[rows].T
        ]

    columns = map(select_top, (QUERY_PREFIX, WORD_PREFIX, ITEM_PREFIX))
    return [TopFeatures(*features) for features in zip(*columns, strict=True)]
