"""The routes outside the JSON API: the inspector, the API documentation and the metrics."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import msgspec
from litestar import route
from litestar.handlers import HTTPRouteHandler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from esplugin.service.openapi import build_schema
from esplugin.service.request import ServiceRequest

PAGE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}

_STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
_SWAGGER_UI_FILES = ("swagger-ui-bundle.js", "swagger-ui.css")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
"""`mimetypes` reads the Windows registry, where the type of scripts may be one that browsers reject."""


def build_page_handlers(api_handlers: Sequence[HTTPRouteHandler]) -> list[HTTPRouteHandler]:
    """Return a handler for each static file, for the metrics, and for the OpenAPI document of `api_handlers`."""
    render_schema = cache(lambda: msgspec.json.encode(build_schema(api_handlers)))
    metrics_media_type = CONTENT_TYPE_LATEST.partition("; charset=")[0]  # Litestar appends the charset.
    return [
        *(_build_file_handler(path, file) for path, file in _list_static_files().items()),
        _build_handler("/openapi.json", "application/json", lambda request: render_schema()),
        _build_handler(
            "/metrics", metrics_media_type, lambda request: generate_latest(request.context.metrics.registry)
        ),
    ]


def _list_static_files() -> dict[str, Path]:
    """Return the files by URL path. No other file is reachable, since no path is built from a request."""
    swagger_directory = Path(str(distribution("swagger-ui-py").locate_file("swagger_ui/static")))
    files = (file for file in _STATIC_DIRECTORY.rglob("*") if file.suffix in _MEDIA_TYPES)
    return {
        "/": _STATIC_DIRECTORY / "inspector" / "index.html",
        "/docs": _STATIC_DIRECTORY / "docs" / "index.html",
        **{f"/{file.relative_to(_STATIC_DIRECTORY).as_posix()}": file for file in files},
        **{f"/docs/{name}": swagger_directory / name for name in _SWAGGER_UI_FILES},
    }


def _build_file_handler(path: str, file: Path) -> HTTPRouteHandler:
    return _build_handler(path, _MEDIA_TYPES[file.suffix], lambda request: file.read_bytes())


def _build_handler(path: str, media_type: str, render: Callable[[ServiceRequest], bytes]) -> HTTPRouteHandler:
    @route(path, http_method=["GET", "HEAD"], media_type=media_type, sync_to_thread=True)
    def get_page(request: ServiceRequest) -> bytes:
        return render(request)

    return get_page
