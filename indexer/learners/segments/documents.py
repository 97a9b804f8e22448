"""Converts between users' segment weights and the documents of the users index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from indexer.domain.template_params import TemplateParams
from indexer.domain.types import Json
from indexer.models.segments.features import FloatArray, compute_time_decay, normalize_row_sums
from indexer.models.segments.model import Segmenter
from indexer.models.segments.tagging import TagMatrix, compute_tags
from mappings import CONSTANTS

_INTEREST_OFFSET, _INTEREST_SCALE = CONSTANTS["interest_offset"], CONSTANTS["interest_scale"]
"""A weight is stored as the character code offset + scale * weight. `mappings/scripts/score.painless` decodes it."""
_WEIGHT_DECIMALS = 4


@dataclass(frozen=True)
class UserBatch:
    """Some users' assignments to the segments of `model`. The other fields have a row for each user."""

    model: Segmenter
    ids: list[str]
    weights: FloatArray
    evidence: FloatArray
    last_seen: pl.Series

    @classmethod
    def from_features(cls, model: Segmenter, ids: list[str], feature_rows: pl.DataFrame) -> Self:
        """Infer the users' weights from `feature_rows`, whose `row` is an index in `ids`."""
        latest = feature_rows.group_by("row").agg(pl.col("time").max())
        last_seen = latest["time"].clear(len(ids)).scatter(latest["row"], latest["time"])
        return cls(model, ids, *model.infer_weights(feature_rows, len(ids)), last_seen)

    @classmethod
    def from_documents(cls, model: Segmenter, ids: list[str], documents: Sequence[Json]) -> Self:
        """Parse the users' stored `documents`. Pass an empty document for a user who is not indexed."""
        segment_ids = model.names.ids
        rows = [[document.get("segment_weights", {}).get(key, 0) for key in segment_ids] for document in documents]
        evidence = np.array([document.get("evidence", 0) for document in documents], np.float32)
        times = [(time := document.get("last_seen")) and datetime.fromisoformat(time) for document in documents]
        weights = np.array(rows, np.float32) * (evidence > 0)[:, None]
        return cls(model, ids, weights, evidence, pl.Series(times, dtype=pl.Datetime("us", "UTC")))

    def merge_history(self, previous: Self) -> Self:
        """Average these weights with the same users' `previous` ones, in proportion to their time-decayed evidence.

        Where either `last_seen` is null, the previous weights are discarded.
        """
        times = pl.DataFrame({"current": self.last_seen, "previous": previous.last_seen})
        age = pl.col("current") - pl.col("previous")
        decay = times.select(compute_time_decay(age) * age.is_not_null()).to_series().to_numpy().astype("f4")
        previous_evidence = previous.evidence * decay
        scores = self.weights * self.evidence[:, None] + previous.weights * previous_evidence[:, None]
        weights = self.model.basis.normalize_top_scores(scores)
        return type(self)(self.model, self.ids, weights, self.evidence + previous_evidence, self.last_seen)

    @cached_property
    def tags(self) -> TagMatrix:
        """Whether each user is tagged with each segment."""
        return compute_tags(self.weights, self.model.thresholds)

    @property
    def memberships(self) -> FloatArray:
        """The weights, renormalized over the segments that tag each user."""
        return normalize_row_sums(self.weights * self.tags)

    def iter_documents(self) -> Iterator[Json]:
        """Yield each user's document. A user without evidence has uniform weights, no tags and no `match_params`."""
        segment_ids = np.array(self.model.names.ids, object)
        uniform_weights = dict.fromkeys(segment_ids, round(1 / len(segment_ids), _WEIGHT_DECIMALS))
        rounded = self.weights.astype(np.float64).round(_WEIGHT_DECIMALS)
        order = np.argsort(-self.weights, axis=1, kind="stable")
        nonzero_counts, ranked_ids = np.count_nonzero(rounded, axis=1).tolist(), segment_ids[order]
        ranked_tags, ranked_weights = (np.take_along_axis(matrix, order, axis=1) for matrix in (self.tags, rounded))
        interests = np.full((len(self.ids), max(self.model.names.slots) + 1), _INTEREST_OFFSET, np.uint8)
        interests[:, self.model.names.slots] += np.rint(self.weights * _INTEREST_SCALE).astype(np.uint8)
        for row, (user, count, last_seen) in enumerate(zip(self.ids, nonzero_counts, self.last_seen, strict=True)):
            segments = ranked_ids[row][ranked_tags[row]].tolist()
            weights = dict(zip(ranked_ids[row, :count], ranked_weights[row, :count].tolist(), strict=True))
            params = TemplateParams(segments=segments, interests=interests[row].tobytes().decode())
            yield {
                "id": user,
                "segments": segments,
                "segment_weights": weights or uniform_weights,
                "evidence": round(float(self.evidence[row]), 2) if count else 0,
                "last_seen": last_seen,
                "match_params": params.to_json() if count else {},
            }
