"""Signatures are recomputed from the received bytes, by AWS's published algorithm and without botocore."""

import hmac
import json
import os
import re
from hashlib import sha256
from urllib.parse import quote, unquote

import pytest

from esplugin.config import load_connection_config
from indexer.client.engine import build_path
from indexer.domain.errors import EngineError, InputError
from tests.support.server import Response

REGION, ACCESS_KEY, SECRET_KEY, SESSION_TOKEN = "eu-west-1", "AKIDEXAMPLE", "fake-secret-key", "FakeToken/123+="


@pytest.fixture(autouse=True)
def _static_credentials(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    monkeypatch.setenv("AWS_SESSION_TOKEN", SESSION_TOKEN)


def compute_authorization(request):
    signed_headers = re.search("SignedHeaders=([^,]+)", request.headers["authorization"])[1]
    assert {"host", "x-amz-date", "x-amz-security-token"} <= set(signed_headers.split(";"))
    raw_path, _, query = request.target.partition("?")
    params = [[quote(unquote(part), safe="") for part in pair.partition("=")[::2]] for pair in query.split("&") if pair]
    canonical_request = [
        request.method,
        quote(raw_path),
        "&".join(map("=".join, sorted(params))),
        "".join(f"{name}:{request.headers[name]}\n" for name in signed_headers.split(";")),
        signed_headers,
        sha256(request.body).hexdigest(),
    ]
    timestamp = request.headers["x-amz-date"]
    scope = f"{timestamp[:8]}/{REGION}/es/aws4_request"
    digest = sha256("\n".join(canonical_request).encode()).hexdigest()
    key = f"AWS4{SECRET_KEY}".encode()
    for message in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{timestamp}\n{scope}\n{digest}"):
        key = hmac.digest(key, message.encode(), "sha256")
    return f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, SignedHeaders={signed_headers}, Signature={key.hex()}"


def test_every_attempt_has_a_valid_signature(start_server, connect):
    server = start_server(Response(429), Response())
    engine = connect(f"{server.url}/prefix", aws_region=REGION)
    engine.request("GET", "/")
    engine.request("GET", "/ads-*,pages/_alias?pretty&filter_path=a.*,b")
    engine.request(
        "PUT", build_path("ads", "_doc", "é a/b+%"), {"title": "thé"}, params={"q": "a b+c&d", "refresh": True}
    )
    engine.request("DELETE", build_path("ads", "_doc", ".."))
    engine.request("POST", "/_bulk", ndjson=b"{}\n", params={"filter_path": "items.*.status,errors"})
    engine.request("POST", "/ads/_refresh")
    assert len(server.requests) == 7
    for request in server.requests:
        assert request.headers["authorization"] == compute_authorization(request), request.target
        assert request.headers["x-amz-security-token"] == SESSION_TOKEN


def test_signature_error_names_the_setting_and_omits_the_session_token(start_server, connect):
    message = f"The request signature we calculated does not match.\nx-amz-security-token:{SESSION_TOKEN}\n"
    server = start_server(Response(403, json.dumps({"message": message}).encode()))
    with pytest.raises(EngineError, match="Check ESPLUGIN_AWS_REGION") as caught:
        connect(server.url, aws_region=REGION).request("GET", "/")
    assert "FakeToken" not in str(caught.value)


def test_missing_credentials_are_reported(connect, closed_url, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(InputError, match="no AWS credentials were found"):
        connect(closed_url, aws_region=REGION)


def test_aws_credentials_alone_do_not_enable_signing(start_server, connect):
    server = start_server(Response())
    connect(server.url).request("GET", "/")
    assert not {"authorization", "x-amz-security-token"} & set(server.requests[0].headers)


@pytest.mark.parametrize("settings", [{"AWS_REGION": "EU West"}, {"AWS_REGION": REGION, "API_KEY": "a2V5"}])
def test_invalid_settings_are_rejected(monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setenv(f"ESPLUGIN_{name}", value)
    with pytest.raises(InputError, match="ESPLUGIN_AWS_REGION"):
        load_connection_config("https://search.example")
