"""A proxy for the test engine that checks every request, from any process, against Elastic's specification."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from elastic_transport import HttpHeaders, Urllib3HttpNode
from elastic_transport.client_utils import url_to_node_config

from tests.support.server import Request, Response, serve_http
from tests.support.specification import Specification

_FORWARDED_HEADERS = ("accept", "content-type", "x-elastic-product")
# A request with one of these statuses is invalid on purpose. The risk lies in requests that OpenSearch accepts.
_MALFORMED_STATUSES = (400, 405)
_TIMEOUT_SECONDS = 600
_JSON_HEADERS = HttpHeaders({"content-type": "application/json"})


class CheckingProxy:
    def __init__(self, engine_url: str, specifications: list[Specification]) -> None:
        config = url_to_node_config(engine_url.split(",")[0], use_default_ports_for_scheme=True)
        self._engine = Urllib3HttpNode(config.replace(connections_per_node=64, request_timeout=_TIMEOUT_SECONDS))
        self._specifications = specifications
        self._violations: dict[tuple[str, str], str] = {}
        self.checked_count = 0

    @property
    def violations(self) -> list[str]:
        """Each distinct violation, with the first request and test that caused it."""
        return list(self._violations.values())

    @contextmanager
    def listen(self) -> Iterator[str]:
        with serve_http(self._forward_request) as url:
            yield url
        self._engine.close()

    def _forward_request(self, request: Request) -> Response:
        meta, body = self._engine.perform_request(
            request.method, request.target, request.body, _filter_headers(request.headers)
        )
        if meta.status not in _MALFORMED_STATUSES:
            name = f"{request.method} {request.target}"
            try:
                self._check_request(name, request.method, request.target, request.body)
                if meta.status == 200:  # Before the response, while the stored template still exists.
                    for search in self._render_templates(request):
                        self._check_request(f"{name}, rendered", "POST", "/_search", search)
            except Exception as error:  # An error in the check must fail the run, not look like a lost connection.
                self._record_violation("any", name, f"couldn't be checked: {error!r}")
        return Response(meta.status, body, dict(_filter_headers(meta.headers)))

    def _check_request(self, name: str, method: str, target: str, body: bytes) -> None:
        self.checked_count += 1
        for specification in self._specifications:
            for problem in specification.check(method, target, body):
                self._record_violation(specification.version, name, problem)

    def _record_violation(self, version: str, name: str, problem: str) -> None:
        test = os.environ.get("PYTEST_CURRENT_TEST", "no test")
        self._violations.setdefault((version, problem), f"{name}: {problem} (Elasticsearch {version}; {test})")

    def _render_templates(self, request: Request) -> Iterator[bytes]:
        path = request.target.partition("?")[0]
        if path.endswith("/_search/template"):
            calls = [request.body]
        elif path.endswith("/_msearch/template"):
            calls = request.body.splitlines()[1::2]
        else:
            return
        for call in calls:
            template = {key: value for key, value in json.loads(call).items() if key in ("id", "source", "params")}
            meta, body = self._engine.perform_request(
                "POST", "/_render/template", json.dumps(template).encode(), _JSON_HEADERS
            )
            if meta.status == 200:  # Else this item of a multi-search failed too.
                yield json.dumps(json.loads(body)["template_output"]).encode()


def _filter_headers(headers: HttpHeaders) -> HttpHeaders:
    return HttpHeaders({name: headers[name] for name in _FORWARDED_HEADERS if name in headers})
