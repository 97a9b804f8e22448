"""Tests the import against a mock server that enforces the rules of Kibana's route."""

import json
from base64 import b64encode
from contextlib import contextmanager
from email import message_from_bytes, policy

import pytest

from indexer.domain.errors import EngineError, InputError
from tests.support.command import run_command
from tests.support.server import Response, serve_http


def build_response(status, **body):
    return Response(status, json.dumps(body).encode())


@contextmanager
def serve_kibana(base="", **result):
    """Yield the mock's URL, and a list that records each import's request and file."""
    imports = []

    def handle_request(request):
        if (request.method, request.target) != ("POST", f"{base}/api/saved_objects/_import?overwrite=true"):
            return build_response(404, statusCode=404, error="Not Found", message="Not Found")
        if "kbn-xsrf" not in request.headers:
            return build_response(400, statusCode=400, message="Request must contain a kbn-xsrf header.")
        head = f"content-type: {request.headers['content-type']}\r\n\r\n".encode()
        form = message_from_bytes(head + request.body, policy=policy.HTTP)
        [part] = form.iter_parts()
        name = part.get_param("name", header="content-disposition")
        if (form.get_content_type(), name) != ("multipart/form-data", "file") or part.get_filename()[-7:] != ".ndjson":
            return build_response(400, statusCode=400, message="Invalid file")
        imports.append((request, part.get_payload(decode=True)))
        return build_response(200, success=True, successCount=len(imports[-1][1].splitlines()), **result)

    with serve_http(handle_request) as url:
        yield url + base, imports


def test_command_imports_same_objects_as_it_writes(plugin, tmp_path):
    file = tmp_path / "ads.ndjson"
    with serve_kibana("/s/shop") as (url, imports):
        output = run_command(plugin, "kibana", f"{url}/", "--file", file)
    assert f"{url}/app/dashboards#/view/{plugin.store.prefix}-dashboard" in output
    assert f"Wrote 5 data views, 6 saved searches and a dashboard to {file}." in output
    assert [body for _, body in imports] == [file.read_bytes()]
    object_types = [json.loads(line)["type"] for line in file.read_text().splitlines()]
    assert object_types == ["index-pattern"] * 5 + ["search"] * 6 + ["dashboard"]


def test_import_uses_cluster_credentials_unless_url_has_login(plugin, monkeypatch):
    monkeypatch.setenv("ESPLUGIN_API_KEY", "c2VjcmV0")
    with serve_kibana() as (url, imports):
        monkeypatch.setenv("ESPLUGIN_KIBANA_URL", url)
        plugin.kibana()
        result = plugin.kibana(url.replace("//", "//ann:hunter2@"))
    basic = f"Basic {b64encode(b'ann:hunter2').decode()}"
    assert [request.headers["authorization"] for request, _ in imports] == ["ApiKey c2VjcmV0", basic]
    assert result.dashboard.startswith(url)


def test_file_without_url_imports_nothing(plugin, tmp_path, monkeypatch):
    with serve_kibana() as (url, imports):
        monkeypatch.setenv("ESPLUGIN_KIBANA_URL", url)
        assert plugin.kibana(file=tmp_path / "ads.ndjson").dashboard is None
    assert not imports


def test_dashboard_url_uses_destination_id(plugin):
    moved = [{"type": "dashboard", "id": f"{plugin.store.prefix}-dashboard", "destinationId": "1f2e"}]
    with serve_kibana(successResults=moved) as (url, _):
        assert plugin.kibana(url).dashboard == f"{url}/app/dashboards#/view/1f2e"


UNRESOLVED = {"type": "search", "id": "shop-clicks", "error": {"type": "missing_references"}}


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (
            build_response(200, success=False, successCount=0, errors=[UNRESOLVED]),
            "search shop-clicks: missing_references",
        ),
        (build_response(401, statusCode=401, message="no user with hunter2"), "401.*ESPLUGIN_USERNAME"),
        (build_response(403, statusCode=403, message="Unable to bulk_create"), "Saved Objects Management"),
        (
            build_response(422, statusCode=422, message="hunter2 is from a more recent version"),
            "from a more recent version",
        ),
        (build_response(404, statusCode=404, message="Not Found"), "base path and space"),
        (build_response(400, error="no handler found for uri"), "names Kibana and not the engine"),
        (Response(200, b"<html>Sign in</html>", {}), "names Kibana"),
        (Response(302, b"", {"location": "/login"}), "answered 302"),
        (None, "Can't reach"),
    ],
)
def test_import_error_names_reason_without_password(plugin, response, message):
    with serve_http(lambda request: response) as url, pytest.raises(EngineError, match=message) as raised:
        plugin.kibana(url.replace("//", "//ann:hunter2@"))
    assert "hunter2" not in str(raised.value)


def test_invalid_url_is_rejected_before_any_request(plugin):
    with serve_kibana() as (url, imports):
        for invalid_url in url.removeprefix("http://"), f"{url},{url}/s/b", f"{url}/app/home", f"{url}/app/home#/":
            with pytest.raises(InputError, match="Kibana's URL must look like"):
                plugin.kibana(invalid_url)
    assert not imports


def test_invalid_file_is_rejected(plugin, tmp_path):
    (ads := tmp_path / "ads.jsonl").write_text("mine")
    for file, message in (
        (ads, "end in .ndjson"),
        (tmp_path / "no" / "ads.ndjson", "Can't write"),
        (None, "or a --file"),
    ):
        with pytest.raises(InputError, match=message):
            plugin.kibana(file=file)
    assert ads.read_text() == "mine"
