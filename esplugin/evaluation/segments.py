"""Fits segments to the earlier part of a log, and measures their click lift on the new ads of the later part."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
from scipy.sparse import csr_array

from esplugin.evaluation.lift import (
    CURVE_REACHES,
    TARGET_REACH,
    AdOutcomes,
    collect_ad_outcomes,
    compute_lift_curve,
    compute_tag_lift,
)
from indexer.domain.errors import InputError
from indexer.domain.event_frames import EVENT_SCHEMA
from indexer.domain.progress import ProgressReporter
from indexer.indexing.logs import LogSource
from indexer.models.segments.activity import IS_CLICK, Activity
from indexer.models.segments.methods import Basis
from indexer.models.segments.model import TrainingSample
from indexer.models.segments.options import REFINEMENTS, Options
from indexer.models.segments.tagging import compute_tags, prune_segments

CONTROL_METHOD = "shuffled"
"""The `method` of the control: the first method's segments, assigned to a random permutation of the users."""
WEIGHTS = "weights"
"""The `refinement` of the result for the segment weights themselves, by which `match` ranks."""
_MAX_USERS = 100_000
"""A larger log is sampled down to this many users."""


class LiftResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """The lift of one method and refinement. `segments` and `ads` are counts."""

    method: str
    refinement: str
    segments: int
    lift: float
    """The audience's clicks, divided by the clicks expected from its exposure without targeting."""
    reach: float
    """The audience's fraction of an ad's users."""
    ads: int
    curve: tuple[tuple[float, float], ...] = ()
    """Pairs of reach and lift. Only the `weights` refinement has them."""


def evaluate_segments(
    logs: LogSource,
    configurations: Sequence[Options],
    test_fraction: float,
    min_clickers: int,
    progress: ProgressReporter,
) -> list[LiftResult]:
    """Return results for each of `configurations`, which must differ only in `method`, and for the control.

    `test_fraction` is the fraction of clicks, the latest, that is held out. An ad is measured only if at least
    `min_clickers` users clicked it. Raise `InputError` if no ad qualifies.
    """
    if not 0 < test_fraction < 1:
        raise InputError(f"later must be greater than 0 and less than 1, got {test_fraction}.")
    if min_clickers < 2:
        raise InputError(f"min_clickers must be at least 2, got {min_clickers}.")
    sample, ads = prepare_evaluation(
        *_split_by_time(logs.iter_frames(), test_fraction), min_clickers, configurations[0]
    )
    matrix, bases = sample.features.matrix, []
    on_progress = progress("Measuring the methods", len(configurations))
    results: list[LiftResult] = []
    for options in configurations:
        bases.append(sample.fit_basis(options))
        results += _evaluate_basis(options.method, bases[-1], matrix, ads, options)
        on_progress(1)
    shuffled_matrix = matrix[np.random.default_rng(0).permutation(matrix.shape[0])]
    return [*results, *_evaluate_basis(CONTROL_METHOD, bases[0], shuffled_matrix, ads, configurations[0])]


def _split_by_time(frames: Iterable[pl.DataFrame], test_fraction: float) -> tuple[Activity, Activity]:
    events = pl.concat([pl.DataFrame(schema=EVENT_SCHEMA), *frames]).drop_nulls(["user", "time"])
    users = Activity.from_events([events]).users.filter(~pl.col("is_robot")).head(_MAX_USERS)
    events = events.join(users, on="user", how="semi")
    click_times = events.filter(IS_CLICK)["time"].sort()
    if click_times.is_empty():
        raise InputError("The log must have clicks with a user and a time, to be split by time, but has none.")
    is_test = pl.col("time") >= click_times[int((len(click_times) - 1) * (1 - test_fraction))]
    return Activity.from_events([events.filter(~is_test)]), Activity.from_events([events.filter(is_test)])


def prepare_evaluation(
    train: Activity, test: Activity, min_clickers: int, options: Options
) -> tuple[TrainingSample, list[AdOutcomes]]:
    """Return the sample of `train` to fit, and its users' outcomes on the new ads of `test`."""
    sample = TrainingSample.from_activity(train, options)
    train_rows, test_rows = (_select_interactions(activity, sample.users) for activity in (train, test))
    if not (ads := collect_ad_outcomes(train_rows, test_rows, min_clickers)):
        raise InputError(
            f"No new ad was clicked by min_clickers={min_clickers} known users in the later part of the log. "
            "Use a longer log, raise --later or lower --min-clickers."
        )
    return sample, ads


def _select_interactions(activity: Activity, users: pl.DataFrame) -> pl.DataFrame:
    """Return the interactions of `users`, with `row` renumbered as an index in `users`."""
    interactions = activity.interactions.with_columns(user=activity.users["user"].gather(activity.interactions["row"]))
    return interactions.drop("row").join(users.select("user").with_row_index("row"), on="user")


def _evaluate_basis(
    method: str, basis: Basis, matrix: csr_array, ads: Sequence[AdOutcomes], options: Options
) -> Iterator[LiftResult]:
    weights = prune_segments(basis, matrix, options)[0].compute_weights(matrix)
    curve = dict(zip(CURVE_REACHES, compute_lift_curve(ads, weights), strict=True))
    yield LiftResult(
        method, WEIGHTS, weights.shape[1], curve[TARGET_REACH], TARGET_REACH, len(ads), tuple(curve.items())
    )
    # K-means assigns each user one segment, so no refinement applies.
    for refinement in (
        ("none",) if method == "kmeans" else (options.refine,) if method == CONTROL_METHOD else REFINEMENTS
    ):
        pruned_basis, thresholds = prune_segments(basis, matrix, replace(options, refine=refinement))
        lift, reach = compute_tag_lift(ads, compute_tags(pruned_basis.compute_weights(matrix), thresholds))
        yield LiftResult(method, refinement, len(thresholds), lift, reach, len(ads))
