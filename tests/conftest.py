"""Fixtures for the test engine, and for prefixes that no other test uses."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

import pytest

from esplugin import Plugin
from indexer.client.connection import ConnectionConfig
from indexer.client.engine import Engine, create_client
from indexer.domain.types import Json
from indexer.storage import scripts
from indexer.storage.store import Store
from tests.support.caching_encoder import CachingEncoder
from tests.support.checking_proxy import CheckingProxy
from tests.support.engines import delete_indices, delete_scripts, get_stored_scripts, open_test_engine, temporary_prefix
from tests.support.sample import SAMPLE_DIRECTORY
from tests.support.specification import Specification

SCHEMAS = os.environ.get("ESPLUGIN_TEST_SPEC")
_CHECKED_COUNTS = []
_SKIPPED_TESTS = []


def pytest_configure(config):
    """Parallel workers share one engine."""
    if config.getoption("numprocesses", None):
        engine = ExitStack()
        config.add_cleanup(engine.close)
        os.environ["ESPLUGIN_TEST_URL"] = engine.enter_context(open_test_engine())


def pytest_make_parametrize_id(val, argname):
    """Workers must generate identical test ids, and an archive's bytes contain a timestamp."""
    return argname if isinstance(val, bytes) else None


def pytest_runtest_logreport(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        _SKIPPED_TESTS.append(report.nodeid)


def pytest_collectreport(report):
    pytest_runtest_logreport(report)


def pytest_sessionfinish(session):
    """CI installs every prerequisite, so a skip there is a failure."""
    if _SKIPPED_TESTS and os.environ.get("ESPLUGIN_TEST_FORBID_SKIPS"):
        print(f"\nESPLUGIN_TEST_FORBID_SKIPS is set, but these tests were skipped: {', '.join(_SKIPPED_TESTS)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_testnodedown(node):
    _CHECKED_COUNTS.extend(getattr(node, "workeroutput", {}).get("checked", ()))


def pytest_terminal_summary(terminalreporter):
    if _CHECKED_COUNTS:
        terminalreporter.line(f"Checked {sum(_CHECKED_COUNTS)} requests against Elastic's specification.")


@pytest.fixture(scope="session", autouse=True)
def _isolate_environment(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Hide the user's settings and their local node from the tests, and from the commands that tests run."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("ESPLUGIN_") and not name.startswith("ESPLUGIN_TEST_"):
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("ESPLUGIN_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("ESPLUGIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _use_caching_encoder() -> Iterator[None]:
    """For each `Plugin` of this process. The encoder's own tests have imported the plain one by now."""
    with mock.patch("indexer.encoders.minilm.MiniLMEncoder", CachingEncoder):
        yield


@pytest.fixture(scope="session")
def specifications() -> list[Specification]:
    return Specification.load_all(Path(SCHEMAS)) if SCHEMAS else []


@pytest.fixture(scope="session")
def unchecked_engine_url() -> Iterator[str]:
    """The engine itself, for the rare test whose requests aren't meant for Elasticsearch."""
    with open_test_engine() as url:
        yield url


@pytest.fixture(scope="session")
def engine_url(
    unchecked_engine_url: str, specifications: list[Specification], pytestconfig: pytest.Config
) -> Iterator[str]:
    """With ESPLUGIN_TEST_SPEC set, whatever is sent here must also be valid on Elasticsearch."""
    if not specifications:
        yield unchecked_engine_url
        return
    proxy = CheckingProxy(unchecked_engine_url, specifications)
    with proxy.listen() as url:
        yield url
    _CHECKED_COUNTS.append(proxy.checked_count)
    getattr(pytestconfig, "workeroutput", {})["checked"] = _CHECKED_COUNTS
    if proxy.violations:
        pytest.fail("\n".join(["Requests that break Elastic's specification:", *proxy.violations]), pytrace=False)


@pytest.fixture(scope="session")
def engine(engine_url: str) -> Iterator[Engine]:
    with closing(create_client(ConnectionConfig(engine_url))) as engine:
        yield engine


@pytest.fixture(scope="session")
def _installed_prefix(engine: Engine) -> Iterator[tuple[str, Json]]:
    with temporary_prefix(engine) as prefix:
        scripts.install_scripts(Store(engine, prefix))
        yield prefix, get_stored_scripts(engine, prefix)


@pytest.fixture
def prefix(engine: Engine, request: pytest.FixtureRequest) -> Iterator[str]:
    """A prefix with no indices. It has the scripts, since storing them would take a third of a test's time."""
    if request.node.get_closest_marker("uninstalled"):
        with temporary_prefix(engine) as prefix:
            yield prefix
        return
    prefix, installed = request.getfixturevalue("_installed_prefix")
    yield prefix
    delete_indices(engine, prefix)
    if get_stored_scripts(engine, prefix) != installed:
        delete_scripts(engine, prefix)
        scripts.install_scripts(Store(engine, prefix))


@pytest.fixture(scope="module")
def module_prefix(engine: Engine) -> Iterator[str]:
    with temporary_prefix(engine) as prefix:
        yield prefix


@pytest.fixture
def plugin(engine_url: str, prefix: str) -> Iterator[Plugin]:
    """A plugin with nothing indexed."""
    with Plugin(engine_url, prefix=prefix) as plugin:
        yield plugin


@pytest.fixture(scope="session")
def sample(engine: Engine, engine_url: str) -> Iterator[Plugin]:
    """A plugin with the bundled sample indexed. Tests only read it."""
    with temporary_prefix(engine) as prefix, Plugin(engine_url, prefix=prefix) as plugin:
        plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl")
        plugin.index("pages", SAMPLE_DIRECTORY / "pages.jsonl")
        yield plugin
