import traceback
from base64 import b64encode

import pytest

from esplugin.config import load_connection_config
from indexer.client.connection import ConnectionConfig
from indexer.domain.errors import EngineError, InputError

SECRET = "hunter2"
CLOUD_ID = "shop:" + b64encode(b"cloud.example:9243$abc$kibana").decode()


@pytest.fixture
def configure(monkeypatch):
    def configure(url_option=None, **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"ESPLUGIN_{name.upper()}", value)
        return load_connection_config(url_option)

    return configure


def test_config_is_read_from_environment(configure, tmp_path):
    (ca := tmp_path / "ca.pem").touch()
    connection = configure(url="https://a.example/", username="me", password=" pw", ca_certs=str(ca), timeout="2.5")
    assert connection == ConnectionConfig("https://a.example", "me", " pw", ca_certs=str(ca), timeout=2.5)


def test_url_credentials_are_extracted_and_take_precedence(configure):
    connection = configure(url="https://m%40e:p%2Fw%2C@a.example:9200/es/, https://[::1]:9201", api_key="other")
    assert connection.nodes == ["https://a.example:9200/es", "https://[::1]:9201"]
    assert connection.authorization == "Basic " + b64encode(b"m@e:p/w,").decode()


def test_cloud_id_resolves_to_https_url(configure):
    assert configure(cloud_id=CLOUD_ID).nodes == ["https://abc.cloud.example:9243"]


def test_url_argument_overrides_address_and_retains_credentials(configure):
    connection = configure("https://b.example", cloud_id=CLOUD_ID, api_key="id:key")
    assert connection.nodes == ["https://b.example"]
    assert connection.authorization == "ApiKey " + b64encode(b"id:key").decode()


def test_config_raises_without_address_or_local_node(configure):
    with pytest.raises(EngineError, match=r"esplugin engine start.*ESPLUGIN_URL"):
        configure()


@pytest.mark.parametrize(
    "settings", [{"url": f"https://me:{SECRET}@a.example"}, {"url": "https://a", "api_key": SECRET}]
)
def test_repr_omits_secrets(settings):
    assert SECRET not in repr(ConnectionConfig(**settings))


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"url": f"me:{SECRET}@a.example:9200"}, "must look like"),
        ({"url": f"ftp://me:{SECRET}@a.example"}, "must look like"),
        ({"url": f"https://me:{SECRET}"}, "must look like"),
        ({"url": f"https://me:{SECRET}/x@a.example"}, "percent-encoded"),
        ({"url": f"https://me:12/{SECRET}@a.example"}, "percent-encoded"),
        ({"url": f"https://me:12#{SECRET}@a.example"}, "percent-encoded"),
        ({"url": f"https://me:12,{SECRET}@a.example"}, "percent-encoded"),
        ({"url": f"https://me:[{SECRET}]@a.example"}, "percent-encoded"),
        ({"url": f"https://a.example?key={SECRET}"}, "must look like"),
        ({"url": f"https://me:{SECRET}@a,https://you:pw@b"}, "different credentials"),
        ({"url": "https://a", "cloud_id": CLOUD_ID}, "only one"),
        ({"url": "https://a", "password": SECRET}, "needs both"),
        ({"url": "https://a", "username": "me", "password": SECRET, "api_key": SECRET}, "not both"),
        ({"url": "https://a", "api_key": f"{SECRET}\nmore"}, "encoded form"),
        ({"url": "https://a", "ca_certs": "missing.pem"}, "missing.pem isn't a file"),
        ({"url": "https://a", "timeout": "soon"}, "positive number"),
        ({"url": "https://a", "timeout": "nan"}, "positive number"),
        ({"cloud_id": SECRET}, "isn't a Cloud ID"),
    ],
)
def test_invalid_config_error_names_cause_and_omits_secrets(configure, settings, advice):
    with pytest.raises(InputError, match=advice) as exception_info:
        _ = configure(**settings).nodes
    assert SECRET not in "".join(traceback.format_exception(exception_info.value))
