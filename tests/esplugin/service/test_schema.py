"""Fuzzes the API with valid and invalid requests from its schema. ESPLUGIN_TEST_FUZZ sets the number of examples."""

import json
import os
import re

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import CHECKS, load_all_checks

from tests.support.service import TOKEN

EXAMPLE_COUNT = int(os.environ.get("ESPLUGIN_TEST_FUZZ", "15"))
CHECK_NAMES = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


@pytest.fixture(scope="module")
def api(url):
    return schemathesis.openapi.from_url(f"{url}/openapi.json")


def repair_request(case):
    """Make most requests pass the first validation, which rejects an unknown ad, or both a page and a query."""
    body = case.body
    if not isinstance(body, dict) or len(str(body)) % 4 == 0:
        return
    if case.path in ("/match", "/explain"):
        subject = {name: value for name in ("query", "text", "page") if (value := body.pop(name, None))}
        body.update([next(iter(subject.items()), ("page", "espresso"))])
    if "ad" in body:
        body["ad"] = "mill"
    if isinstance(body.get("pages"), list):
        body["pages"] = [{"id": "new"} | page for page in body["pages"][:1] if isinstance(page, dict)]


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_responses_conform_to_schema(api, mode):
    load_all_checks()
    checks = CHECKS.get_by_names(CHECK_NAMES)
    for operation in (result.ok() for result in api.get_all_operations()):
        if mode == schemathesis.GenerationMode.NEGATIVE and not (operation.body or operation.query):
            continue

        @hypothesis.settings(
            max_examples=EXAMPLE_COUNT,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
            phases=[hypothesis.Phase.generate],
        )
        @hypothesis.given(operation.as_strategy(generation_mode=mode))
        def check_response(case):
            repair_request(case)
            response = case.call_and_validate(headers={"Authorization": f"Bearer {TOKEN}"}, checks=checks)
            assert case.path != "/match" or response.json().get("reason") != "engine_unavailable"

        check_response()


def test_schema_resolves_every_reference_and_states_limits(public_client):
    schema = public_client.get("/openapi.json")
    components = schema["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(.*?)"', json.dumps(schema))) == components.keys()
    assert components["MatchRequest"]["additionalProperties"] is False
    assert '"maximum": 100' in json.dumps(components["MatchRequest"]["properties"]["size"])
    assert schema["paths"]["/match"]["post"]["operationId"] == "match"
