import random
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from indexer.domain.errors import InputError
from indexer.models.segments import activity
from indexer.models.segments.activity import Activity
from indexer.models.segments.features import extract_features
from indexer.models.segments.model import Segmenter, TrainingSample
from indexer.models.segments.options import METHODS, Options
from indexer.models.segments.tagging import compute_tags
from tests.support.synthetic_logs import (
    TOPICS,
    build_event,
    build_event_frame,
    generate_events,
    generate_searches,
    get_topic,
)


def fit_segmenter(events, **options):
    validated_options = Options(**options)
    return Segmenter.fit(
        TrainingSample.from_activity(Activity.from_events([build_event_frame(events)]), validated_options),
        validated_options,
    )


def infer_user_weights(model, events):
    users = Activity.from_events([build_event_frame(events)])
    return dict(zip(users.users["user"], model.infer_weights(extract_features(users), len(users))[0], strict=True))


def get_topic_segments(model):
    """Return the segment index of each topic, by folding in a new user."""
    return {topic: infer_user_weights(model, generate_searches("new", topic, 20))["new"].argmax() for topic in TOPICS}


@pytest.fixture(scope="module")
def model():
    return fit_segmenter(generate_events())


@pytest.mark.parametrize("method", METHODS)
def test_every_method_recovers_synthetic_interests(method):
    if method == "gensim":
        pytest.importorskip("gensim", reason="Run `make gensim`.")
    user_weights = infer_user_weights(fit_segmenter(generate_events(), method=method, segments=6), generate_events())
    counts = Counter((row.argmax(), get_topic(user)) for user, row in user_weights.items())
    majority_count = sum(max(counts[segment, topic] for topic in TOPICS) for segment in range(6))
    assert majority_count >= 0.95 * len(user_weights)
    assert np.allclose([row.sum() for row in user_weights.values()], 1, atol=1e-5)


def test_gensim_method_without_gensim_raises_install_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.matutils", None)
    with pytest.raises(InputError, match="make gensim"):
        fit_segmenter(generate_events(), method="gensim")


@pytest.mark.parametrize("seed", range(3))
def test_default_method_finds_one_segment_per_interest(seed):
    model = fit_segmenter(generate_events(seed=seed), seed=seed)
    assert sorted(get_topic(features.items[0]) for features in model.top_features) == sorted(TOPICS)


def test_fit_without_times_or_queries_separates_interests():
    for null_column in ("time", "query"):
        events = [row | {null_column: None} for row in generate_events()]
        assert len(set(get_topic_segments(fit_segmenter(events)).values())) == len(TOPICS)


def test_user_with_two_interests_is_tagged_with_both_segments(model):
    weights = infer_user_weights(model, generate_searches("u", "coffee", 20) + generate_searches("u", "guitar", 20))[
        "u"
    ]
    tagged = np.flatnonzero(compute_tags(weights[None], model.thresholds))
    assert set(tagged) == {get_topic_segments(model)["coffee"], get_topic_segments(model)["guitar"]}


def test_recent_events_outweigh_old_events(model):
    for old, recent in (("coffee", "garden"), ("garden", "coffee")):
        events = generate_searches("u", old, 20) + generate_searches("u", recent, 20, days=(100, 130))
        row = infer_user_weights(model, events)["u"]
        assert row[get_topic_segments(model)[recent]] > 1.5 * row[get_topic_segments(model)[old]]


def test_model_is_independent_of_event_order_and_batching(model):
    events = random.Random(0).sample(generate_events(), len(generate_events()))
    sample = TrainingSample.from_activity(
        Activity.from_events([build_event_frame(events[:1000]), build_event_frame(events[1000:])]), Options()
    )
    assert Segmenter.fit(sample, Options()).to_bytes() == model.to_bytes()


def test_robot_events_do_not_change_model(model):
    robot = [
        build_event("robot", "click", 400, f"{topic} cheap", f"{topic}-1") | {"count": 250_000} for topic in TOPICS
    ]
    assert fit_segmenter(generate_events() + robot).to_bytes() == model.to_bytes()


def test_model_contains_no_user_id_and_no_rare_feature():
    private_events = [
        build_event(f"coffee-{index}", "click", day, "my rare illness", "clinic")
        for index in range(4)
        for day in range(30)
    ]
    stored = fit_segmenter(generate_events() + private_events).to_bytes()
    assert not any(text in stored for text in (b"illness", b"clinic", b"coffee-17"))
    assert (
        b"illness"
        in fit_segmenter(
            [*generate_events(), *private_events, build_event("coffee-4", "query", 1, "my rare illness")]
        ).to_bytes()
    )


def test_top_features_require_min_user_count_within_segment():
    users = [f"coffee-{index}" for index in range(4)] + ["guitar-0"]
    events = [row | {"query": None} for row in generate_events()] + [
        build_event(user, "query", 1, "rash") for user in users
    ]
    model = fit_segmenter(events)
    assert "q:rash" in model.vocabulary
    assert not any(features.queries or features.words for features in model.top_features)


@pytest.mark.parametrize("refine", ["auto", "fixed", "top-up", "none"])
def test_every_segment_has_at_least_min_size_users(refine):
    events = generate_events() + generate_events(["falconry"], users_per_topic=8)
    model = fit_segmenter(events, refine=refine)
    assert (
        compute_tags(np.array([*infer_user_weights(model, events).values()]), model.thresholds).sum(axis=0).min() >= 20
    )


def test_large_log_is_sampled_and_batched_weights_equal_unbatched(monkeypatch):
    monkeypatch.setattr(activity, "MAX_SAMPLE_INTERACTIONS", 2_000)
    monkeypatch.setattr(activity, "USERS_PER_BATCH", 64)
    full_activity = Activity.from_events([build_event_frame(generate_events())])
    assert 100 < len(full_activity.sample_users()) < 150
    model = fit_segmenter(generate_events())
    batched = np.vstack(
        [model.infer_weights(extract_features(batch), len(batch))[0] for batch in full_activity.iter_batches()]
    )
    assert np.array_equal(batched, [*infer_user_weights(model, generate_events()).values()])


def test_url_features_are_canonical_url_and_site():
    clicks = [
        build_event("u", "click", item=url) for url in ("https://A.example/x?utm_source=y", "https://a.example/x")
    ]
    assert sorted(extract_features(Activity.from_events([build_event_frame(clicks)]))["feature"]) == [
        "i:https://a.example/x",
        "s:a.example",
    ]


def test_model_survives_serialization_round_trip(model):
    named = replace(model, names=model.names.assign_successors(np.zeros((2, 0)), np.ones((2, 4))))
    restored = Segmenter.from_bytes(named.to_bytes())
    assert (restored.names, get_topic_segments(restored)) == (named.names, get_topic_segments(model))


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (generate_events(users_per_topic=5), "at least 40 users"),
        ([build_event(f"u{index}", "query", query=f"only{index}") for index in range(50)], "that 5 users share"),
        ([build_event(f"u{index}", "query", query="the same thing") for index in range(50)], "two groups"),
    ],
)
def test_fit_rejects_log_without_two_segments(events, message):
    with pytest.raises(InputError, match=message):
        fit_segmenter(events)


@pytest.mark.parametrize(
    "invalid_options",
    [{"segments": 1}, {"segments": 201}, {"method": "x"}, {"refine": "x"}, {"min_size": 4}, {"threshold": 0}],
)
def test_options_reject_invalid_value(invalid_options):
    ((name, value),) = invalid_options.items()
    with pytest.raises(InputError, match=f"^{name} must be .*, got {value!r}"):
        Options(**invalid_options)
