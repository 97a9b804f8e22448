"""What runs before every route handler and before every response: access control, and the latency metric.

These are hooks because Litestar's guards copy the route handler, and its middleware adds a layer, on every request.
"""

import time
from urllib.parse import unquote

from litestar.exceptions import HTTPException, MethodNotAllowedException, NotFoundException
from litestar.types import Message, Scope

from esplugin.service.auth import build_unauthorized_error
from esplugin.service.request import ServiceRequest
from esplugin.tracking.callers import Caller


async def authorize_api_request(request: ServiceRequest) -> None:
    """Set `request.caller`. Raise a 401 or 403 error if access is denied, and a 415 error for a non-JSON POST."""
    _reject_implicit_route(request)
    scope, headers = request.scope, dict(request.scope["headers"])
    scope["state"]["start_time"] = time.perf_counter()
    is_trusted = request.context.access_control.authorize(headers)
    if not is_trusted and not request.route_handler.opt["is_public"]:
        raise build_unauthorized_error(f"{scope['path']} needs the token.")
    scope["state"]["caller"] = Caller(is_trusted, scope["client"][0] if scope["client"] else "")
    # A form can't send this media type, and a cross-site script needs a CORS permission that is never granted.
    media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    if scope["method"] == "POST" and media_type != b"application/json":
        detail = f"Content-Type must be application/json, got {media_type[:100].decode('latin-1')!r}."
        raise HTTPException(detail, status_code=415)


async def authorize_page_request(request: ServiceRequest) -> None:
    """Raise a 401 or 403 error if access is denied. Pages need no token, and any site may link to them."""
    _reject_implicit_route(request)
    request.context.access_control.authorize(dict(request.scope["headers"]), is_page=True)


async def record_latency(message: Message, scope: Scope) -> None:
    """Observe the latency of an API request when its response starts."""
    if message["type"] == "http.response.start" and (start_time := scope["state"].get("start_time")):
        metrics = scope["litestar_app"].state["context"].metrics
        metrics.get_request_histogram(scope["path"], message["status"]).observe(time.perf_counter() - start_time)


def _reject_implicit_route(request: ServiceRequest) -> None:
    """Reject the routes that Litestar adds: OPTIONS, and paths with extra slashes, which can evade proxy rules."""
    scope = request.scope
    if unquote(scope["raw_path"]) != scope["path"]:
        raise NotFoundException
    if scope["method"] == "OPTIONS":
        [route] = (route for route in request.app.routes if route.path == scope["path"])
        raise MethodNotAllowedException(headers={"allow": ", ".join(route.methods)})
