"""The retention period belongs to the prefix, and only an explicit option changes it."""

import threading

import pytest

from esplugin.tracking.event_logger import EventLogger
from esplugin.tracking.schemas import DecisionRequest
from indexer.storage import events
from tests.support.service import run_service

DAY_MILLISECONDS = 86_400_000
AGES_IN_DAYS = [800, 400, 60, 1]


@pytest.fixture
def run_pruning(plugin, monkeypatch):
    """Log a decision of each age. Return a function that runs a service's pruning and returns the remaining ages."""
    now, prune, pruned = events.get_time_millis(), events.delete_expired, threading.Event()
    for age in AGES_IN_DAYS:
        with monkeypatch.context() as patch:
            patch.setattr(events, "get_time_millis", lambda age=age: now - age * DAY_MILLISECONDS)
            EventLogger(plugin.store).log_decision(DecisionRequest(query=str(age), ads=[]))
    monkeypatch.setattr(events, "delete_expired", lambda store: (prune(store), pruned.set()))
    monkeypatch.setattr(plugin, "warm", lambda: None)

    def run_pruning(**settings):
        pruned.clear()
        with run_service(plugin, **settings):
            assert pruned.wait(60)
        return [int(event.query) for batch in events.iter_event_batches(plugin.store) for event in batch]

    return run_pruning


def test_new_prefix_retains_90_days(run_pruning):
    assert run_pruning() == [60, 1]


def test_default_options_keep_the_stored_period(run_pruning):
    assert run_pruning(retention_days=730) == [400, 60, 1]
    assert run_pruning() == [400, 60, 1]
    assert run_pruning(retention_days=30) == [1]


def test_nothing_expires_without_a_stored_period(run_pruning, plugin):
    plugin.store.engine.request("DELETE", f"/{plugin.store.get_name('settings')}/_doc/retention")
    assert run_pruning() == AGES_IN_DAYS
