"""Maps exceptions to HTTP error responses, whose body is always an `ErrorResponse`."""

import logging
import re
from collections.abc import Callable
from typing import Any

from litestar import Response
from litestar.exceptions import HTTPException, ValidationException

from esplugin.service.request import ServiceRequest, build_invalid_request_error
from esplugin.service.schemas import ErrorResponse
from indexer.domain.errors import EngineError, InputError, NotFoundError, PluginError, RefusedError

API_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
"""The headers of every API response, including errors."""

_STATUS_BY_ERROR_TYPE: dict[type[PluginError], int] = {InputError: 400, NotFoundError: 404, RefusedError: 409}
_CLI_OPTION_ADVICE = re.compile(r"[;.] (?:[^;.]* )?--[a-z][^;.]*")

_logger = logging.getLogger("esplugin")


def _build_response(status: int, message: str, headers: dict[str, str] | None = None) -> Response[ErrorResponse]:
    return Response(ErrorResponse(message), status_code=status, headers=API_HEADERS | (headers or {}))


def _handle_http_error(request: ServiceRequest, error: HTTPException) -> Response[ErrorResponse]:
    if error.status_code == 500:
        return _handle_internal_error(request, error)
    headers = dict(error.headers or {})
    if "allow" in headers:  # Litestar always lists OPTIONS, which the `before_request` hooks reject.
        headers["allow"] = ", ".join(sorted(set(headers["allow"].split(", ")) - {"OPTIONS"}))
    return _build_response(error.status_code, error.detail, headers)


def _handle_parameter_error(request: ServiceRequest, error: ValidationException) -> Response[ErrorResponse]:
    details: Any = error.extra or ()
    reason = "; ".join(f"{detail['message']} - at `{detail['key']}`" for detail in details) or error.detail
    return _handle_http_error(request, build_invalid_request_error(reason))


def _handle_plugin_error(request: ServiceRequest, error: PluginError) -> Response[ErrorResponse]:
    is_trusted = request.caller.trusted
    if not isinstance(error, EngineError) or (is_trusted and error.status == 400):
        return _build_response(_STATUS_BY_ERROR_TYPE.get(type(error), 400), _remove_cli_options(str(error)))
    message = str(error) if is_trusted else "The engine is unavailable."  # The error contains the engine's address.
    return _build_response(503, message, {"retry-after": "1"})


def _handle_internal_error(request: ServiceRequest, error: Exception) -> Response[ErrorResponse]:
    _logger.error("%s %s failed", request.method, request.scope["path"], exc_info=error)
    return _build_response(500, "Internal error. See the service's standard error.", {"connection": "close"})


def _remove_cli_options(message: str) -> str:
    """Remove advice that names a command-line option. A leading option becomes the parameter of the same name."""
    return _CLI_OPTION_ADVICE.sub("", message).removeprefix("--")


EXCEPTION_HANDLERS: dict[int | type[Exception], Callable[..., Response[Any]]] = {
    ValidationException: _handle_parameter_error,
    HTTPException: _handle_http_error,
    PluginError: _handle_plugin_error,
    Exception: _handle_internal_error,
}
