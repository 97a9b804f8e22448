import pytest

from esplugin import Plugin
from indexer.client import retries
from indexer.storage import lease
from tests.support import two_day_scenario


@pytest.fixture
def zero_backoff(monkeypatch):
    """Remove the delays before a retry and before the takeover of a lease."""
    monkeypatch.setattr(retries, "RESPONSE_BACKOFF_SECONDS", (0, 0))
    monkeypatch.setattr(retries, "CONNECTION_BACKOFF_SECONDS", (0, 0))
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0)


@pytest.fixture(scope="module")
def publisher(engine_url, module_prefix):
    """A plugin that has indexed and learned all of the first day's inputs. A test must leave its exports unchanged."""
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        two_day_scenario.run_steps(plugin)
        yield plugin
