import random

import numpy as np
import polars as pl
import pytest

from esplugin.evaluation.lift import (
    CURVE_REACHES,
    TARGET_REACH,
    AdOutcomes,
    collect_ad_outcomes,
    compute_lift_curve,
    compute_tag_lift,
)
from indexer.domain.errors import InputError
from tests.support.synthetic_logs import TOPICS, build_event, generate_events, get_topic, to_log_rows

USERS = [f"{topic}-{index}" for topic in TOPICS for index in range(50)]


def evaluate_synthetic_log(plugin, get_click_probability):
    """Evaluate a log in which every user later sees 40 new ads, and clicks with `get_click_probability`."""
    rng, test_events = random.Random(1), []
    for user in USERS:
        for ad in (f"{topic}-new{index}" for topic in TOPICS for index in range(10)):
            test_events.append(build_event(user, "impression", 40, item=ad))
            test_events += [build_event(user, "click", 40, item=ad)] * (
                rng.random() < get_click_probability(get_topic(user) == get_topic(ad))
            )
    results = plugin.evaluate_segments(to_log_rows(generate_events() + test_events), methods=["spectral"])
    return {(result.method, result.refinement): result for result in results}


def test_synthetic_interests_give_true_lift_and_control_gives_none(plugin):
    results = evaluate_synthetic_log(plugin, lambda is_own_topic: 0.5 if is_own_topic else 0.1)
    for refinement in ("weights", "auto", "fixed", "top-up", "none"):
        assert results["spectral", refinement].lift == pytest.approx(0.5 / 0.2, rel=0.12)
    assert results["spectral", "none"].reach == pytest.approx(1 / 4, abs=0.02)
    assert results["kmeans", "none"].lift > 2
    assert results["shuffled", "weights"].lift < 1.3
    assert not plugin.store.find_indices("")


def test_random_clicks_give_lift_of_one(plugin):
    for result in evaluate_synthetic_log(plugin, lambda is_own_topic: 0.2).values():
        assert result.lift == pytest.approx(1, abs=0.12)


def test_selecting_active_users_gives_no_lift():
    exposure = np.tile(np.float32([1, 10]), 100)
    ads, activity_tags = (
        [AdOutcomes(np.arange(200), exposure / 10, exposure)],
        np.column_stack([exposure > 1, exposure == 1]),
    )
    assert compute_lift_curve(ads, activity_tags.astype(np.float32))[
        CURVE_REACHES.index(TARGET_REACH)
    ] == pytest.approx(1)
    assert compute_tag_lift(ads, activity_tags)[0] == pytest.approx(1)


def test_ad_without_impressions_is_new_to_users_who_had_not_clicked_it():
    def build_clicks(*pairs):
        return pl.DataFrame(pairs, ["row", "item"], orient="row").with_columns(action=pl.lit("click"), count=1)

    (ad,) = collect_ad_outcomes(
        build_clicks((0, "x")), build_clicks((0, "x"), (0, "y"), (1, "x"), (1, "z"), (2, "x"), (3, "w")), 2
    )
    assert [list(column) for column in (ad.user_rows, ad.clicks, ad.exposure)] == [[1, 2, 3], [1, 1, 0], [2, 1, 1]]


def test_evaluate_rejects_log_without_times_or_new_ads(plugin):
    with pytest.raises(InputError, match="a user and a time"):
        plugin.evaluate_segments([row | {"time": None} for row in generate_events()])
    with pytest.raises(InputError, match="No new ad"):
        plugin.evaluate_segments(to_log_rows(generate_events()), min_clickers=150)
