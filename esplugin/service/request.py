"""The request class of every route, with strict decoding of JSON bodies."""

import json
from typing import Any

import msgspec
from litestar import Request
from litestar.datastructures import State
from litestar.exceptions import ClientException, HTTPException, InternalServerException

from esplugin.service.context import ServiceContext
from esplugin.tracking.callers import Caller

_MAX_REASON_CHARACTERS = 300


class ServiceRequest(Request[Any, Any, State]):
    """A request whose JSON body is decoded directly into the type of its handler's `data` parameter.

    Litestar's own decoding coerces types, so it would accept `"size": "3"`.
    """

    @property
    def context(self) -> ServiceContext:
        """The dependencies of the route handlers."""
        context: ServiceContext = self.app.state["context"]
        return context

    @property
    def caller(self) -> Caller:
        """The sender, as determined by the `before_request` hook."""
        caller: Caller = self.scope["state"]["caller"]
        return caller

    @property
    def content_length(self) -> int | None:
        """The declared length, which Uvicorn has validated. The base class would decode every header to find it."""
        header = dict(self.scope["headers"]).get(b"content-length")
        return None if header is None else int(header)

    async def body(self) -> bytes:
        """Return the body. Raise a 413 error if it exceeds the route's limit, and a 400 error if it is empty."""
        try:
            body = await super().body()
        except InternalServerException:  # The client disconnected, which is not an error of the service.
            self.scope["state"].pop("start_time", None)
            raise build_invalid_request_error("the body is incomplete") from None
        except HTTPException as error:
            if error.status_code == 413:
                limit = self.route_handler.resolve_request_max_body_size()
                error.detail = f"The body of {self.scope['path']} must be at most {limit:,} bytes."
            raise
        if not body:
            raise build_invalid_request_error("the body is empty")
        return body

    async def json(self) -> Any:
        """Return the decoded body. Raise a 400 error if it is malformed or violates the schema."""
        body_type = self.route_handler.parsed_fn_signature.parameters["data"].annotation
        try:
            return _decode_body(await self.body(), body_type)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise build_invalid_request_error(str(error)) from None


def build_invalid_request_error(reason: str) -> ClientException:
    """Return a 400 error that states `reason`, truncated because it may quote the input."""
    return ClientException(f"The request is invalid: {reason[:_MAX_REASON_CHARACTERS]}.")


def _decode_body(body: bytes, body_type: type) -> Any:
    try:
        return msgspec.json.decode(body, type=body_type)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:  # JavaScript can truncate text within a surrogate pair, which only `json` accepts.
        repaired_body = json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(repaired_body, type=body_type)
