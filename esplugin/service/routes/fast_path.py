"""Calls a handler without Litestar's argument injection and response objects, for the latency-critical routes.

Those take about a quarter of the service's CPU time for a match. The benchmark `service` compares both paths.
"""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from litestar.types import ASGIApp, Receive, Scope, Send

from esplugin.service.errors import API_HEADERS
from esplugin.service.hooks import authorize_api_request
from esplugin.service.request import ServiceRequest

ArgumentParser = Callable[[ServiceRequest], Awaitable[Any]]
"""Returns the handler's argument after `request`, or None to leave the request to Litestar."""

_HEADERS = [
    (b"content-type", b"application/json"),
    *((name.encode(), API_HEADERS[name].encode()) for name in API_HEADERS),
]


class FastPathMiddleware:
    """Serves the successful requests of one route. Routing and error responses remain Litestar's."""

    def __init__(self, app: ASGIApp, parse_argument: ArgumentParser) -> None:
        self._app, self._parse_argument = app, parse_argument

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = ServiceRequest(scope, receive, send)
        await authorize_api_request(request)
        if (argument := await self._parse_argument(request)) is None:
            await self._app(scope, receive, send)
            return
        body = msgspec.json.encode(await request.route_handler.fn(request, argument))
        headers = [*_HEADERS, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body, "more_body": False})
