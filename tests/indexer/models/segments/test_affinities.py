import numpy as np
import polars as pl
import pytest

from indexer.models.segments.activity import Activity
from indexer.models.segments.affinities import AffinityModel, Item
from indexer.models.segments.features import build_vocabulary, extract_features
from indexer.models.segments.responses import ResponseCounter
from tests.support.synthetic_logs import build_event, build_event_frame

USERS_A, USERS_B = [f"a{index}" for index in range(40)], [f"b{index}" for index in range(40)]


def build_events(action, item, users, count=1):
    return [build_event(user, action, item=item) | {"count": count} for user in users]


def count_responses(events):
    """Return the responses of two segments, USERS_A and USERS_B."""
    activity = Activity.from_events([build_event_frame(events)])
    features = extract_features(activity)
    counter = ResponseCounter(activity, build_vocabulary(features), 2)
    in_b = activity.users.select(pl.col("user").str.starts_with("b")).to_numpy()
    counter.add_batch(activity, features, np.hstack([~in_b, in_b]).astype(np.float32))
    return counter.compute_responses()


def predict_lifts(events, ad, examples=()):
    return 2 ** AffinityModel.fit(count_responses(events), examples).predict_log_lifts([ad])[0]


def build_mirrored_events(clicker_count):
    """Return impressions of x and y for all users, and `clicker_count` clicks each: USERS_A on x, USERS_B on y."""
    impressions = build_events("impression", "x", USERS_A + USERS_B) + build_events(
        "impression", "y", USERS_A + USERS_B
    )
    return (
        impressions
        + build_events("click", "x", USERS_A[:clicker_count])
        + build_events("click", "y", USERS_B[:clicker_count])
    )


@pytest.mark.parametrize("clicks", [6, 30])
def test_lift_equals_smoothed_ratio_of_observed_to_expected_clicks(clicks):
    expected = [(clicks + 3) / (clicks / 2 + 3), 3 / (clicks / 2 + 3)]
    assert predict_lifts(build_mirrored_events(clicks), Item(["x"], "", None)) == pytest.approx(expected, rel=1e-4)


def test_clicks_proportional_to_impressions_give_no_lift():
    clicks = build_events("click", "x", USERS_A[:20] + USERS_B[:5]) + build_events(
        "click", "y", USERS_A[:5] + USERS_B[:20]
    )
    impressions = build_events("impression", "x", USERS_A + USERS_B[:10]) + build_events(
        "impression", "y", USERS_A[:10] + USERS_B
    )
    assert predict_lifts(clicks + impressions, Item(["x"], "", None)) == pytest.approx([1, 1], rel=1e-4)
    assert predict_lifts(clicks, Item(["x"], "", None))[0] > 1.4


def test_robots_and_rarely_clicked_items_do_not_affect_lifts():
    noise = build_events("click", "x", ["b-robot"], 10**6) + build_events("click", "rare", USERS_A[:4], 50)
    assert np.array_equal(
        *(
            predict_lifts(build_mirrored_events(10) + extra_events, Item(["x"], "", None))
            for extra_events in ([], noise)
        )
    )
    assert "i:rare" not in count_responses(build_mirrored_events(10) + noise).keys


def test_new_ad_gets_lift_from_query_words_of_segments():
    events = [
        build_event(user, "query", query="cheap tent" if user in USERS_A else "cheap kettle")
        for user in USERS_A + USERS_B
    ]
    tent, neutral = (predict_lifts(events, Item(["new"], text, None)) for text in ("A cheap tent", "Something cheap"))
    assert tent[0] > 1.2 > 0.8 > tent[1]
    assert neutral == pytest.approx([1, 1])


def test_new_ad_gets_lift_from_vectors_of_clicked_ads():
    x, y, other = np.eye(3, dtype=np.float32)
    examples = [Item(["x"], "", x), Item(["y"], "", y)]
    near_y = predict_lifts(build_mirrored_events(30), Item(["new"], "", 0.8 * y + 0.6 * other), examples)
    assert near_y[1] > 1.1 > 0.9 > near_y[0]
    assert predict_lifts(
        build_mirrored_events(30), Item(["new"], "", np.ones(5, np.float32)), examples
    ) == pytest.approx([1, 1])
