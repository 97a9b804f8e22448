"""The route handlers. Each API handler makes one call to the Python API or the event logger."""

from collections.abc import Awaitable, Callable, Sequence

from litestar import Router
from litestar.handlers import HTTPRouteHandler

from esplugin.service.errors import API_HEADERS
from esplugin.service.hooks import authorize_api_request, authorize_page_request
from esplugin.service.routes import events, inventory, matching, reports
from esplugin.service.routes.pages import PAGE_HEADERS, build_page_handlers

API_HANDLERS = (*matching.HANDLERS, *events.HANDLERS, *inventory.HANDLERS, *reports.HANDLERS)


def build_routers() -> list[Router]:
    """Return the router of the JSON API and that of the pages, each with its access control and headers."""
    return [
        _build_router(API_HANDLERS, authorize_api_request, API_HEADERS),
        _build_router(build_page_handlers(API_HANDLERS), authorize_page_request, PAGE_HEADERS),
    ]


def _build_router(
    handlers: Sequence[HTTPRouteHandler], authorize: Callable[..., Awaitable[None]], headers: dict[str, str]
) -> Router:
    return Router("/", route_handlers=handlers, before_request=authorize, response_headers=headers)
