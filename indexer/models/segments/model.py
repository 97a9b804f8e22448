"""The segmentation model. It contains no user id, and no feature that fewer than MIN_USER_COUNT users have."""

from dataclasses import dataclass, field
from typing import Self

import msgspec
import polars as pl

from indexer.domain.errors import InputError
from indexer.models.segments.activity import Activity
from indexer.models.segments.features import FloatArray, UserFeatures, build_vocabulary, extract_features
from indexer.models.segments.methods import Basis
from indexer.models.segments.naming import SegmentNames, TopFeatures, find_top_features
from indexer.models.segments.options import MIN_USER_COUNT, Options
from indexer.models.segments.tagging import compute_tags, prune_segments
from indexer.numeric.serialization import Buffer, deserialize_arrays, serialize_arrays


@dataclass(frozen=True)
class TrainingSample:
    """The users on which segments are fitted."""

    users: pl.DataFrame
    """As `Activity.users`."""
    feature_rows: pl.DataFrame
    """As `extract_features` returns them."""
    vocabulary: pl.Series
    features: UserFeatures

    @classmethod
    def from_activity(cls, activity: Activity, options: Options) -> Self:
        """Sample `activity`. Raise `InputError` if it has too few users or shared features for two segments."""
        sample = activity.sample_users()
        if len(sample) < 2 * options.min_size:
            raise InputError(
                f"The log must have at least {2 * options.min_size} users with a query or a click (2 x min_size), got "
                f"{len(sample)}. Use a longer log, or lower --min-size."
            )
        feature_rows = extract_features(sample)
        if len(vocabulary := build_vocabulary(feature_rows)) < 2:
            raise InputError(
                f"The log must have at least 2 queries, words or clicked items that {MIN_USER_COUNT} users share, got "
                f"{len(vocabulary)}. Use a longer log."
            )
        features = UserFeatures.from_frame(feature_rows, vocabulary, len(sample))
        return cls(sample.users, feature_rows, vocabulary, features)

    def fit_basis(self, options: Options) -> Basis:
        """Return `Basis.fit` for these users."""
        return Basis.fit(self.features, self.users["user_hash"].to_numpy(), options)


@dataclass(frozen=True)
class Segmenter:
    """Assigns users to segments. `thresholds`, `top_features` and `names` have an element for each segment."""

    vocabulary: pl.Series
    basis: Basis
    thresholds: FloatArray
    top_features: list[TopFeatures]
    names: SegmentNames = field(default_factory=SegmentNames)
    """Empty after `fit`. `SegmentNames.assign_successors` derives them from the previous model's."""

    @classmethod
    def fit(cls, sample: TrainingSample, options: Options) -> Self:
        """Fit segments of at least `options.min_size` users. Raise `InputError` if fewer than two are found."""
        matrix = sample.features.matrix
        basis, thresholds = prune_segments(sample.fit_basis(options), matrix, options)
        tags = compute_tags(basis.compute_weights(matrix), thresholds)
        return cls(sample.vocabulary, basis, thresholds, find_top_features(matrix, tags, sample.vocabulary))

    def infer_weights(self, feature_rows: pl.DataFrame, user_count: int) -> tuple[FloatArray, FloatArray]:
        """Return the users' segment weights, and their evidence, which is the sum of their feature weights."""
        matrix = UserFeatures.from_frame(feature_rows, self.vocabulary, user_count).matrix
        return self.basis.compute_weights(matrix), matrix.sum(axis=1)

    def to_bytes(self) -> bytes:
        """Serialize the model."""
        meta = [self.vocabulary.to_list(), self.basis.method, self.top_features, self.names]
        return serialize_arrays({"loadings": self.basis.loadings, "thresholds": self.thresholds}, meta)

    @classmethod
    def from_bytes(cls, buffer: Buffer) -> Self:
        """Deserialize the output of `to_bytes`."""
        arrays, (vocabulary, method, *descriptions) = deserialize_arrays(buffer)
        top_features, names = msgspec.convert(descriptions, tuple[list[TopFeatures], SegmentNames])
        return cls(pl.Series(vocabulary), Basis(method, arrays["loadings"]), arrays["thresholds"], top_features, names)
