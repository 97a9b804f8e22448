"""An erased user is in no index, generation, model or local cache, and no later operation restores them."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from esplugin import Plugin
from esplugin.tracking.event_logger import EventLogger
from esplugin.tracking.schemas import DecisionRequest
from indexer.models.spelling.evidence import LogEvidence
from indexer.storage import model_store
from tests.support import synthetic_logs, two_day_scenario
from tests.support.fault_injection import BeforeRequestHook, intercept_requests
from tests.support.sample import create_interrupted_plugin
from tests.support.two_day_scenario import fetch_documents

PERSONAL_STRINGS = ("coffee-ottoline", "brackenbury", "helmmet")
USER = PERSONAL_STRINGS[0]
USER_EVENTS = synthetic_logs.to_log_rows(
    [
        *synthetic_logs.generate_searches(USER, "coffee"),
        synthetic_logs.build_event(USER, "click", query="brackenbury", item="p000"),
        synthetic_logs.build_event(USER, "query", query="bicycle helmmet"),
    ]
)
OTHER_EVENTS = [
    *two_day_scenario.build_user_events(0),
    {"user": "other", "action": "click", "query": "wolverhampton", "item": "p001"},
]
LEARN_STEPS = {
    "spelling": lambda plugin: plugin.learn(
        "spelling", two_day_scenario.build_query_counts(0), OTHER_EVENTS + USER_EVENTS, without=["lexicon"]
    ),
    "categories": lambda plugin: plugin.learn("categories", OTHER_EVENTS + USER_EVENTS),
    "segments": lambda plugin: plugin.learn("segments", OTHER_EVENTS + USER_EVENTS, segments=4, min_size=5),
}


@pytest.fixture(autouse=True)
def _use_temporary_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("ESPLUGIN_CACHE", str(tmp_path / "local"))


def read_cached_models():
    return b"".join(file.read_bytes() for file in Path(os.environ["ESPLUGIN_CACHE"]).glob("models/*"))


def find_stored_strings(plugin, candidates=PERSONAL_STRINGS):
    """Return those of `candidates` that occur in any document, model or cached model."""
    contents, prefix = [read_cached_models()], plugin.store.get_name("")
    for index in plugin.store.find_indices(""):
        stored = fetch_documents(plugin, index.name.removeprefix(prefix))
        contents.append(json.dumps(stored).encode())
        for name in (key for key, document in stored.items() if "sha256" in document):
            contents.append(model := bytes(model_store.load_model(plugin.store, name, skip_cache=True)))
            if name.startswith("spelling_log"):
                contents += [
                    table.write_csv().encode() for table in LogEvidence.from_bytes(model) if not isinstance(table, int)
                ]
    return {candidate for candidate in candidates if any(candidate.encode() in content for content in contents)}


def test_erasure_removes_user_everywhere_and_survives_rollback_and_relearning(
    plugin, engine_url, prefix, monkeypatch, tmp_path
):
    def read_other_machine_cache():
        with monkeypatch.context() as patch, Plugin(engine_url, prefix=prefix) as other_plugin:
            patch.setenv("ESPLUGIN_CACHE", str(tmp_path / "remote"))
            other_plugin.spell("tent")
            return read_cached_models()

    two_day_scenario.run_steps(plugin, "pages", "ads")
    for learn in LEARN_STEPS.values():
        learn(plugin)
    plugin.index("ads", two_day_scenario.build_ads(0)[1:], vectors=False)
    EventLogger(plugin.store).log_decision(DecisionRequest(user=USER, query="brackenbury", ads=[]))
    assert find_stored_strings(plugin) == set(PERSONAL_STRINGS)
    assert "helmmet" in fetch_documents(plugin, "ads-previous")["lid"]["misspellings"]
    assert b"brackenbury" in read_other_machine_cache()

    plugin.delete("user", USER)
    assert find_stored_strings(plugin, [*PERSONAL_STRINGS, "wolverhampton", "coffee-7"]) == {
        "wolverhampton",
        "coffee-7",
    }
    assert b"brackenbury" not in read_other_machine_cache()
    plugin.rollback("ads")
    assert (plugin.fold_in(USER_EVENTS).added, find_stored_strings(plugin)) == (0, set())
    for learn in LEARN_STEPS.values():
        learn(plugin)
    assert find_stored_strings(plugin) == set()


@pytest.mark.parametrize(
    ("operation", "request_pattern"),
    [
        (LEARN_STEPS["segments"], "-users-.*/_bulk"),
        (
            lambda plugin: (two_day_scenario.run_steps(plugin, "segments"), plugin.fold_in(USER_EVENTS)),
            "-users-.*/_mget",
        ),
        (LEARN_STEPS["categories"], "PUT .*-leases/_doc/categories_log"),
    ],
    ids=["segments", "folding in", "categories"],
)
def test_user_erased_after_log_was_read_stays_erased(plugin, operation, request_pattern):
    operation(
        intercept_requests(plugin, hook := BeforeRequestHook(request_pattern, lambda: plugin.delete("user", USER)))
    )
    assert (hook.has_run, find_stored_strings(plugin)) == (True, set())


def test_erasure_waits_for_running_spelling_learner(plugin):
    def start_erasure_and_wait_until_blocked():
        erasures.append(executor.submit(eraser.delete, "user", USER))
        assert is_blocked.wait(60)

    erasures, is_blocked = [], Event()
    eraser = intercept_requests(plugin, BeforeRequestHook("GET .*-leases/_doc/spelling", is_blocked.set))
    with ThreadPoolExecutor(1) as executor:
        LEARN_STEPS["spelling"](
            create_interrupted_plugin(plugin, "Learning spelling", start_erasure_and_wait_until_blocked)
        )
        erasures[0].result()
    assert find_stored_strings(plugin, [*PERSONAL_STRINGS, "wolverhampton"]) == {"wolverhampton"}


def test_erasing_only_user_leaves_working_speller(plugin):
    plugin.learn("spelling", USER_EVENTS, without=["lexicon"])
    plugin.delete("user", USER)
    assert (find_stored_strings(plugin), plugin.spell("tent").suggestion) == (set(), "tent")


def test_concurrent_erasures_all_take_effect(plugin):
    names = ("anonymuncle", "blatherskite", "cockalorum")
    plugin.learn("categories", [{"user": name, "action": "click", "query": name, "item": "p"} for name in names])
    assert find_stored_strings(plugin, names) == set(names)
    with ThreadPoolExecutor(3) as executor:
        list(executor.map(lambda name: plugin.delete("user", name), names))
    assert find_stored_strings(plugin, names) == set()
