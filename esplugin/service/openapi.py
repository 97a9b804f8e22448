"""The OpenAPI document, generated from the route handlers."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, get_args, get_origin

import msgspec
from litestar import Litestar, Response
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.spec import Components, SecurityScheme

from esplugin.service.public import PUBLIC_AD_FIELDS, PUBLIC_ARGUMENTS
from esplugin.service.request import ServiceRequest
from esplugin.service.schemas import ErrorResponse
from indexer.domain.types import Json

_DESCRIPTION = (
    "Contextual and search ads. Where a token is set, a match without it accepts only "
    f"{', '.join(sorted(PUBLIC_ARGUMENTS))}; its ads then have only {', '.join(sorted(PUBLIC_AD_FIELDS))}."
)


def build_schema(handlers: Sequence[HTTPRouteHandler]) -> Json:
    """Return the OpenAPI document of `handlers`."""
    config = OpenAPIConfig(
        title="esplugin",
        version=version("esplugin"),
        description=_DESCRIPTION,
        components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
    )
    # A separate application, because `openapi_config` adds routes that load their assets from a CDN.
    app = Litestar(handlers, request_class=ServiceRequest, openapi_config=config, logging_config=None)
    schema: Json = app.openapi_schema.to_schema()
    for operations in schema["paths"].values():
        operations.pop("head", None)
    del schema["servers"]  # Its "/" is wrong under a proxy's path prefix.
    schema["components"]["schemas"] = _build_components(handlers)
    return schema


def _build_components(handlers: Sequence[HTTPRouteHandler]) -> Json:
    """Return msgspec's schemas of the bodies. Litestar's omit nested limits and `additionalProperties`."""
    body_types: list[Any] = [ErrorResponse]
    for handler in handlers:
        annotations = handler.fn.__annotations__
        for annotation in (annotations[name] for name in ("data", "return") if name in annotations):
            body_types.append(get_args(annotation)[0] if get_origin(annotation) is Response else annotation)
    _, components = msgspec.json.schema_components(body_types, ref_template="#/components/schemas/{name}")
    ad_schema = components["MatchedAd"]
    ad_schema["required"] = [name for name in ad_schema["required"] if name in PUBLIC_AD_FIELDS]
    return components
