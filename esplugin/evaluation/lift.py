"""The click lift of segments on ads that appeared after the segments were fitted.

Selecting the best segment and measuring it on the same users shows a lift even for random segments. So each ad's users
are split in two: the selection half chooses the audience, and the holdout half measures it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from indexer.models.segments.activity import IS_CLICK, IS_IMPRESSION
from indexer.models.segments.features import FloatArray, normalize_row_sums
from indexer.models.segments.tagging import TagMatrix

TARGET_REACH = 0.1
"""The fraction of an ad's users that an audience should contain."""
CURVE_REACHES = (0.02, 0.05, TARGET_REACH, 0.15, 0.2, 0.3, 0.4, 0.5)
MAX_ADS = 500
_SPLIT_COUNT = 3


@dataclass(frozen=True)
class AdOutcomes:
    """The clicks and the exposure of users who could have clicked one new ad, as parallel arrays."""

    user_rows: NDArray[np.uint32]
    clicks: FloatArray
    exposure: FloatArray

    @property
    def expected_clicks(self) -> FloatArray:
        """Each user's clicks if all users had the same click rate."""
        expected: FloatArray = self.exposure * (self.clicks.sum() / self.exposure.sum())
        return expected

    def estimate_lifts(self, memberships: FloatArray) -> FloatArray:
        """Return each segment's lift, smoothed toward 1 by one click. `memberships` is all users by segments."""
        exposed = memberships[self.user_rows]
        return ((self.clicks @ exposed + 1) / (self.expected_clicks @ exposed + 1)).astype(np.float32)


def collect_ad_outcomes(train: pl.DataFrame, test: pl.DataFrame, min_clickers: int) -> list[AdOutcomes]:
    """Return the outcomes of up to MAX_ADS new ads of `test` that at least `min_clickers` users clicked.

    Both frames have `row` (the user's index), `action`, `item` and `count`. If `test` has impressions, an ad is new if
    nobody clicked it in `train`, and a user's exposure is their impression count. Otherwise an ad is new to each user
    who did not, and exposure is the number of new items that they clicked, so selecting active users gives no lift.
    """
    train_clicks, test = train.filter(IS_CLICK).select("row", "item").unique(), test.drop_nulls("item")
    count, has_impressions = pl.col("count"), not test.filter(IS_IMPRESSION).is_empty()
    if has_impressions:
        groups = test.join(train_clicks, on="item", how="anti").group_by("item", "row")
        outcomes = groups.agg(clicks=count.filter(IS_CLICK).sum(), exposure=count.filter(IS_IMPRESSION).sum())
        outcomes = outcomes.filter(pl.col("exposure") > 0)
    else:
        test_clicks = test.filter(IS_CLICK).select("item", "row").unique()
        outcomes = test_clicks.join(train_clicks, on=["item", "row"], how="anti").with_columns(clicks=1)
    exposures = outcomes.group_by("row").len("exposure")
    clicker_counts = outcomes.filter(pl.col("clicks") > 0)["item"].value_counts()
    items = clicker_counts.filter(pl.col("count") >= min_clickers)["item"]

    def select_outcomes(item: str) -> AdOutcomes:
        users = outcomes.filter(pl.col("item") == item)
        if not has_impressions:
            eligible = exposures.join(train_clicks.filter(pl.col("item") == item), on="row", how="anti")
            users = eligible.join(users, on="row", how="left").fill_null(0)
        users = users.sort("row").cast({"clicks": pl.Float32, "exposure": pl.Float32})
        return AdOutcomes(*(users[column].to_numpy() for column in ("row", "clicks", "exposure")))

    return [select_outcomes(item) for item in items.sort().shuffle(seed=0)[:MAX_ADS]]


def compute_lift_curve(ads: Sequence[AdOutcomes], weights: FloatArray) -> list[float]:
    """Return the lift at each of CURVE_REACHES, for audiences of the users whose `weights` predict the highest lift."""
    memberships = normalize_row_sums(weights + np.float32(1e-9))
    observed, expected = np.zeros((2, len(CURVE_REACHES)))
    for selection, holdout in _iter_splits(ads):
        order = np.argsort(-(memberships @ selection.estimate_lifts(memberships))[holdout.user_rows], kind="stable")
        last_ranks = np.rint(np.multiply(CURVE_REACHES, len(order))).astype(int).clip(1) - 1
        observed += holdout.clicks[order].cumsum()[last_ranks]
        expected += holdout.expected_clicks[order].cumsum()[last_ranks]
    return [_compute_ratio(*pair) for pair in zip(observed, expected, strict=True)]


def compute_tag_lift(ads: Sequence[AdOutcomes], tags: TagMatrix) -> tuple[float, float]:
    """Return the lift and the reach, for audiences of the fewest best segments that cover TARGET_REACH."""
    memberships = tags.astype(np.float32)
    observed = expected = audience_size = user_count = 0.0
    for selection, holdout in _iter_splits(ads):
        lifts = selection.estimate_lifts(memberships)
        selection_scores, scores = ((memberships[half.user_rows] * lifts).max(axis=1) for half in (selection, holdout))
        in_audience = (scores >= np.quantile(selection_scores, 1 - TARGET_REACH, method="lower")) & (scores > 0)
        observed += float(holdout.clicks[in_audience].sum())
        expected += float(holdout.expected_clicks[in_audience].sum())
        audience_size, user_count = audience_size + in_audience.sum(), user_count + len(in_audience)
    return _compute_ratio(observed, expected), _compute_ratio(audience_size, user_count)


def _iter_splits(ads: Sequence[AdOutcomes]) -> Iterator[tuple[AdOutcomes, AdOutcomes]]:
    """Yield (selection, holdout) halves, identical for every method. Their users are shuffled, which breaks ties."""
    rng = np.random.default_rng(0)
    for ad in ads:
        for _ in range(_SPLIT_COUNT):
            halves = np.array_split(rng.permutation(len(ad.user_rows)), 2)
            first, second = (AdOutcomes(ad.user_rows[half], ad.clicks[half], ad.exposure[half]) for half in halves)
            yield from ((first, second), (second, first))


def _compute_ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else 1.0
