import pytest

from esplugin import Plugin
from indexer.domain.errors import InputError, NotFoundError, RefusedError
from indexer.domain.events import DecisionEvent
from indexer.domain.progress import ignore_progress
from indexer.indexing.learners import LearnerContext
from indexer.indexing.logs import LogSource
from indexer.learners.segments import SegmentLearner
from indexer.storage import erasure, events
from indexer.storage.generations import Generations
from tests.support.sample import create_interrupted_plugin, get_ad_ids
from tests.support.synthetic_logs import TOPICS, build_event, generate_events, generate_searches, get_topic, to_log_rows

LOG = to_log_rows(generate_events())
ADS = [{"id": f"{topic}-0", "title": f"{topic} gift voucher"} for topic in TOPICS]


def export_users(plugin):
    return {user["id"]: user for user in plugin.export("users")}


def get_segment_ids(plugin):
    return {segment.top_queries[0].split()[0]: segment.id for segment in plugin.segments()}


def export_ad_segments(plugin):
    return {ad["id"]: ad.get("segments") for ad in plugin.export("ads")}


@pytest.fixture(scope="module")
def trained_plugin(engine_url, module_prefix):
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", [*ADS, {"id": "other", "title": "Car insurance"}], vectors=False)
        plugin.learn("segments", LOG + to_log_rows([build_event("onlooker", "impression", item="coffee-0")]))
        yield plugin


def test_learn_tags_users_and_ads_with_their_segments(trained_plugin):
    segment_ids, users = get_segment_ids(trained_plugin), export_users(trained_plugin)
    assert len(users) == 201
    assert all(sum(user["segment_weights"].values()) == pytest.approx(1, abs=0.002) for user in users.values())
    assert users.pop("onlooker")["segments"] == []
    assert sum(user["segments"][0] == segment_ids[get_topic(key)] for key, user in users.items()) >= 198
    assert all(export_ad_segments(trained_plugin)[f"{topic}-0"] == [segment_ids[topic]] for topic in TOPICS)
    assert not export_ad_segments(trained_plugin)["other"]


def test_segments_lists_size_top_queries_and_top_ads(trained_plugin):
    tags = [name for user in export_users(trained_plugin).values() for name in user["segments"]]
    for segment in trained_plugin.segments():
        topic = segment.top_queries[0].split()[0]
        assert (segment.size, segment.top_ads) == (tags.count(segment.id), (f"{topic}-0",))
        assert all(word.startswith(topic) for word in segment.label.split(", "))


def test_match_with_user_boosts_relevant_ads_of_their_segment(trained_plugin):
    baseline = trained_plugin.match(query="gift voucher", size=4)
    for topic in TOPICS:
        personalized = trained_plugin.match(query="gift voucher", size=4, user=f"{topic}-1")
        assert get_ad_ids(personalized)[0] == f"{topic}-0"
        assert set(get_ad_ids(personalized)) == set(get_ad_ids(baseline))
    assert get_ad_ids(trained_plugin.match(query="car insurance", user="coffee-1")) == ["other"]
    for unknown_user in ("nobody", "onlooker"):
        assert trained_plugin.match(query="gift voucher", size=4, user=unknown_user).ads == baseline.ads


def test_new_ad_gets_segments_from_text_and_segment_targeting_applies(trained_plugin):
    segment_ids = get_segment_ids(trained_plugin)
    targeting, excluded = {"segment": [segment_ids["garden"]]}, {"segment": [segment_ids["guitar"]]}
    new_ads = [
        {"id": "only", "title": "Coffee hamper", "targeting": targeting},
        {"id": "never", "title": "Large hamper", "excluded": excluded},
    ]
    trained_plugin.index("ads", new_ads, update=True, vectors=False)
    assert export_ad_segments(trained_plugin)["only"] == [segment_ids["coffee"]]
    served = {
        user: set(get_ad_ids(trained_plugin.match(query="hamper", user=user)))
        for user in ("garden-1", "guitar-1", None)
    }
    assert served == {"garden-1": {"only", "never"}, "guitar-1": set(), None: {"never"}}


def test_refit_preserves_ids_and_reports_retired_id(plugin):
    plugin.learn("segments", LOG)
    before = get_segment_ids(plugin)
    result = plugin.learn(
        "segments", to_log_rows(generate_events(["chess", *TOPICS[1:]], users_per_topic=70, seed=1)), seed=5
    )
    assert (result.new, result.retired) == (("s5",), (before.pop("coffee"),))
    assert get_segment_ids(plugin) == before | {"chess": "s5"}
    assert [
        generation.role
        for generation in Generations(plugin.store, "users").find_by_role("live", "previous", "building")
    ] == ["live"]


def test_fold_in_adds_and_updates_users_without_refit(plugin):
    with pytest.raises(NotFoundError, match="learn segments"):
        plugin.fold_in(LOG)
    plugin.learn("segments", LOG)
    segment_ids, before = get_segment_ids(plugin), export_users(plugin)
    new_events = to_log_rows(
        generate_searches("newcomer", "guitar") + generate_searches("coffee-1", "garden", days=(40, 50))
    )
    result = plugin.fold_in(LOG + new_events)
    after = export_users(plugin)
    assert (result.added, result.updated, result.unchanged) == (1, 1, 199)
    assert after["newcomer"]["segments"] == [segment_ids["guitar"]]
    assert after["coffee-1"]["segments"] == [segment_ids["garden"], segment_ids["coffee"]]
    assert after["coffee-2"] == before["coffee-2"]
    plugin.fold_in(new_events)
    assert export_users(plugin) == after
    assert plugin.fold_in(to_log_rows([build_event("onlooker", "impression", item="coffee-0")])).added == 1


@pytest.mark.parametrize("page_size", [2, 5_000])
def test_erased_users_are_found_at_any_page_size(plugin, monkeypatch, page_size):
    monkeypatch.setattr(erasure, "_PAGE_SIZE", page_size)
    erased = erasure.ErasedUsers(plugin.store)
    assert erased.find_erased("abcde") == set()
    for user in "abdx":
        erased.add(user)
    assert erased.find_erased("abcde") == set("abd")


def test_relearn_reuses_options_and_refuses_much_smaller_events_index(plugin):
    def relearn_from(log):
        defaults = {"decision": "d", "time": events.get_time_millis(), "source": "query", "ads": [], "filled": 0}
        decisions = [
            DecisionEvent(id=str(index), user=row["user"], query=row["query"], **defaults)
            for index, row in enumerate(log)
            if row["action"] == "query"
        ]
        events.write_events(plugin.store, decisions)
        context = LearnerContext(plugin.store, plugin.encoder, ignore_progress)
        return SegmentLearner().relearn(context, LogSource(plugin.store))

    plugin.learn("segments", [row for row in LOG if row["action"] == "query"], segments=2)
    with pytest.raises(RefusedError, match="Nothing was changed"):
        relearn_from(LOG[: len(LOG) // 4])
    assert relearn_from(LOG).segments == 2


def test_failed_learn_leaves_previous_segments_intact(trained_plugin):
    def raise_interrupt():
        raise KeyboardInterrupt

    before = export_users(trained_plugin), trained_plugin.segments(), len(trained_plugin.store.find_indices("users"))
    with (
        create_interrupted_plugin(trained_plugin, "Indexing users", raise_interrupt) as interrupted_plugin,
        pytest.raises(KeyboardInterrupt),
    ):
        interrupted_plugin.learn("segments", to_log_rows(generate_events(["chess", "golf"])))
    with pytest.raises(InputError, match="no events with a user"):
        trained_plugin.learn("segments", [{"query": "coffee", "count": 3}])
    with pytest.raises(InputError, match="512"):
        trained_plugin.learn("segments", LOG + to_log_rows([build_event("x" * 513, "query", query="coffee")]))
    assert (
        export_users(trained_plugin),
        trained_plugin.segments(),
        len(trained_plugin.store.find_indices("users")),
    ) == before
