import pytest
from typer.testing import CliRunner

from esplugin.cli import app, connection, demo
from indexer.domain.errors import InputError

LOCAL_URL, CONFIGURED_URL, OPTION_URL = (
    "http://local.invalid:1",
    "http://configured.invalid:1",
    "http://option.invalid:1",
)


class PluginCreatedError(Exception):
    """Stops the demo before its first request."""


@pytest.fixture
def run_demo(monkeypatch):
    def create_plugin(connection, prefix, progress):
        raise PluginCreatedError(connection.url, prefix)

    monkeypatch.setattr("esplugin.plugin.Plugin", create_plugin)
    monkeypatch.setattr(demo, "start_node", lambda port: LOCAL_URL)
    monkeypatch.setattr(connection, "_connection_options", {})
    monkeypatch.setenv("ESPLUGIN_PREFIX", "production")
    return lambda arguments: CliRunner().invoke(app, arguments).exception


@pytest.mark.parametrize(
    ("configured_url", "arguments", "expected"),
    [
        ("", ["demo"], (LOCAL_URL, "esplugin-demo")),
        (CONFIGURED_URL, ["demo"], (CONFIGURED_URL, "esplugin-demo")),
        (CONFIGURED_URL, ["demo", "--port", "0"], (LOCAL_URL, "esplugin-demo")),
        (CONFIGURED_URL, ["demo", "--url", OPTION_URL], (OPTION_URL, "esplugin-demo")),
        (CONFIGURED_URL, ["--url", OPTION_URL, "--prefix", "other", "demo"], (OPTION_URL, "other")),
    ],
)
def test_demo_selects_cluster_and_prefix(run_demo, monkeypatch, configured_url, arguments, expected):
    monkeypatch.setenv("ESPLUGIN_URL", configured_url)
    assert run_demo(arguments).args == expected


def test_demo_rejects_port_with_url(run_demo):
    assert isinstance(run_demo(["demo", "--port", "0", "--url", OPTION_URL]), InputError)
