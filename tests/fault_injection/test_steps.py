"""The steps produce the same exports in any order, and wherever one is interrupted.

By default a few seeded cases run. ESPLUGIN_TEST_EXHAUSTIVE=1 interrupts each step at every write and tries more orders.
"""

import os
import random
import threading
from contextlib import suppress

import pytest

from indexer.domain.errors import EngineError
from tests.support import two_day_scenario
from tests.support.fault_injection import DisconnectInjector, intercept_requests, is_write
from tests.support.sample import get_ad_ids, get_titles
from tests.support.two_day_scenario import RECORD_TYPES, STEPS, export_records, find_leftovers, strip_learned_fields

EXHAUSTIVE = bool(os.environ.get("ESPLUGIN_TEST_EXHAUSTIVE"))

pytestmark = pytest.mark.usefixtures("zero_backoff")


def update_ads(plugin, day):
    plugin.index("ads", two_day_scenario.build_ads(day)[-5:], update=True)


def roll_back_ads(plugin, day):
    """Roll back to the ads of `day`. That takes two calls if an interrupted rollback had already swapped."""
    plugin.rollback("ads")
    if get_titles(plugin)["lid"] != two_day_scenario.build_ads(day)[-1]["title"]:
        plugin.rollback("ads")


def assert_consistent(plugin, name, old, new):
    """Assert that the records are all `old` or all `new`. Updates and backfills are atomic only per record."""
    current = export_records(plugin)
    for kind in RECORD_TYPES:
        actual, before, after = (strip_learned_fields(state[kind]) for state in (current, old, new))
        if name == "update":
            assert actual.keys() == before.keys()
            assert all(row in (before[key], after[key]) for key, row in actual.items())
        else:
            assert actual in (before, after)
        if name in ("spelling", "categories", "segments"):
            assert all(row in (old[kind].get(key), new[kind].get(key)) for key, row in current[kind].items())
    assert get_ad_ids(plugin.match(query="watr filter", user="coffee-1")) == ["jug"]
    assert plugin.match(page="p001").id == "p001"
    assert len(plugin.segments()) == 4


@pytest.mark.parametrize("name", [*STEPS, "update", "rollback"])
def test_interrupted_step_leaves_consistent_data_and_rerun_cleans_up(publisher, name):
    step = (STEPS | {"update": update_ads, "rollback": roll_back_ads})[name]
    if name == "rollback":
        two_day_scenario.run_steps(publisher, "ads", day=1)
        publisher.rollback("ads")
    if name == "update":  # The first update that adds new words makes more writes than later ones.
        update_ads(publisher, 1)
        update_ads(publisher, 0)
    states, day = [export_records(publisher)], 1
    step(intercept_requests(publisher, write_counter := DisconnectInjector()), day)
    states.append(export_records(publisher))
    assert states[0] != states[1]
    write_limits = range(1, write_counter.write_count)
    for write_limit in write_limits if EXHAUSTIVE else [random.Random(name).choice(write_limits[1:])]:
        day = 1 - day
        with suppress(EngineError):
            step(intercept_requests(publisher, injector := DisconnectInjector(write_limit)), day)
        assert injector.is_disconnected or EXHAUSTIVE  # The two days may differ by a write or two.
        assert_consistent(publisher, name, states[1 - day], states[day])
        step(publisher, day)
        assert (write_limit, export_records(publisher), find_leftovers(publisher)) == (write_limit, states[day], [])
    if day:
        step(publisher, 0)


class FlakyInterceptor(threading.local):
    """Returns 429 to each request's first attempt. Most writes are then delivered twice, as a response is dropped."""

    def __init__(self, seed):
        self.rng, self.attempt_count = random.Random(seed), 0

    def __call__(self, request, deliver):
        self.attempt_count += 1
        if self.attempt_count == 1:
            return 429, {"error": {"type": "es_rejected_execution_exception", "reason": "the queue is full"}}
        response = deliver()
        if self.attempt_count == 2 and is_write(request) and self.rng.random() < 0.7:
            raise ConnectionError("connection reset")
        self.attempt_count = 0
        return response


@pytest.mark.parametrize("seed", range(8 if EXHAUSTIVE else 1))
def test_steps_in_any_order_over_flaky_connection_produce_same_exports(publisher, plugin, seed):
    """Some steps first run on the other day's inputs. Segments don't, since they inherit their ids by design."""
    plugin.layout(shards=1 + seed % 3)
    rng, flaky_plugin = random.Random(seed), intercept_requests(plugin, FlakyInterceptor(seed))
    order = [*STEPS, *rng.sample(["ads", "pages", "spelling", "categories"], 2)]
    rng.shuffle(order)
    for position, name in enumerate(order):
        STEPS[name](flaky_plugin, day=int(name in order[position + 1 :]))
    assert (order, export_records(plugin), find_leftovers(plugin)) == (order, export_records(publisher), [])


def test_scores_after_learning_equal_those_after_rebuild(plugin):
    """The deleted copies of rewritten ads would count in the term statistics."""

    def get_scores():
        return {ad.id: ad.relevance for ad in plugin.match(query="canon 30d camera", size=10, floor=0).ads}

    two_day_scenario.run_steps(plugin, "ads", day=1)
    two_day_scenario.run_steps(plugin, "ads", "spelling")
    learned_scores = get_scores()
    assert [generation.documents for generation in plugin.status() if generation.kind == "ads"] == [12, 11]
    two_day_scenario.run_steps(plugin, "ads")
    assert learned_scores == pytest.approx(get_scores()) != {}
