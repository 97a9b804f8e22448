"""The settings that all API routes share."""

from typing import Any, Literal

from litestar import route
from litestar.handlers import HTTPRouteHandler
from litestar.middleware import DefineMiddleware
from litestar.openapi import ResponseSpec

from esplugin.service.routes.fast_path import ArgumentParser, FastPathMiddleware
from esplugin.service.schemas import ErrorResponse

MAX_BODY_BYTES = 1_000_000
MAX_BATCH_BODY_BYTES = 10_000_000
"""For pages, and for events: a decision token grows with its ads, to over a thousand characters."""

_ERROR_DESCRIPTIONS = {
    400: "The request is invalid",
    401: "The token is missing or invalid",
    403: "The request is cross-site, or its host is not allowed",
    404: "The ad, page, model or index doesn't exist",
    409: "The request was refused, and nothing was changed",
    413: "The body is too large",
    415: "The content type is not JSON",
    503: "The engine is unavailable. It is safe to retry",
}


def api_route(
    method: Literal["GET", "POST"],
    path: str,
    summary: str,
    *,
    is_public: bool = False,
    max_body_bytes: int = MAX_BODY_BYTES,
    unavailable_type: Any = ErrorResponse,
    fast_path: ArgumentParser | None = None,
) -> HTTPRouteHandler:
    """Return a decorator that declares an API route. A GET route also accepts HEAD.

    The route needs the token unless `is_public`. `unavailable_type` is the body type of its 503 response.
    With `fast_path`, the route is served by `FastPathMiddleware`.
    """
    return route(
        path,
        http_method=["GET", "HEAD"] if method == "GET" else method,
        status_code=200,
        request_max_body_size=max_body_bytes,
        opt={"is_public": is_public},
        middleware=[DefineMiddleware(FastPathMiddleware, parse_argument=fast_path)] if fast_path else [],
        summary=summary,
        response_description=summary,
        operation_id=lambda handler, http_method, components: path[1:] if http_method == method else f"head{path}",
        security=[{"token": []}, {}] if is_public else [{"token": []}],
        responses={
            status: ResponseSpec(unavailable_type if status == 503 else ErrorResponse, False, description)
            for status, description in _ERROR_DESCRIPTIONS.items()
        },
    )
