"""The read-only routes for reports, the inspector's statistics and the health check."""

from datetime import date
from typing import Annotated, Any

from litestar import Response
from litestar.params import FromQuery, QueryParameter

from esplugin.reporting.overview import Overview
from esplugin.reporting.report import ReportRow
from esplugin.service.request import ServiceRequest, build_invalid_request_error
from esplugin.service.routes.decorator import api_route
from esplugin.service.schemas import HealthResponse
from esplugin.tracking.schemas import MAX_NAME_CHARACTERS
from indexer.client.engine import build_path
from indexer.domain.errors import EngineError


@api_route("GET", "/report", "Report impressions, clicks and spend by advertiser and day")
async def get_report(
    request: ServiceRequest,
    since: FromQuery[date | None] = None,
    until: FromQuery[date | None] = None,
    advertiser: Annotated[str | None, QueryParameter(max_length=MAX_NAME_CHARACTERS)] = None,
    timezone: Annotated[str, QueryParameter(max_length=100)] = "UTC",
) -> list[ReportRow]:
    """Return the result of `Plugin.report`."""
    _reject_unknown_parameters(request)
    context = request.context
    return await context.executors.reports.run(
        lambda: context.plugin.report(since=since, until=until, advertiser=advertiser, timezone=timezone)
    )


@api_route("GET", "/segments", "List the user segments")
async def list_segments(request: ServiceRequest) -> list[dict[str, Any]]:
    """Return the result of `Plugin.segments`."""
    segments: list[Any] = await request.context.executors.reports.run(request.context.plugin.segments)
    return segments


@api_route("GET", "/overview", "Summarize categories, misspellings, and fill and click rates")
async def get_overview(request: ServiceRequest, days: Annotated[int, QueryParameter(ge=1, le=365)] = 14) -> Overview:
    """Return the result of `Plugin.overview`."""
    _reject_unknown_parameters(request)
    context = request.context
    return await context.executors.reports.run(lambda: context.plugin.overview(days=days))


@api_route("GET", "/health", "Check that the engine is available", is_public=True, unavailable_type=HealthResponse)
async def get_health(request: ServiceRequest) -> Response[HealthResponse]:
    """Return status 200 if the engine responds within the deadline, and otherwise 503."""
    context, store = request.context, request.context.plugin.store
    ads_path = build_path(store.get_name("ads"))
    try:
        await context.executors.matches.run(lambda: store.engine.request("HEAD", ads_path, ignore_statuses=(404,)))
    except EngineError:
        return Response(HealthResponse("engine_unavailable", request.caller.trusted), status_code=503)
    return Response(HealthResponse("ok", request.caller.trusted))


def _reject_unknown_parameters(request: ServiceRequest) -> None:
    """Raise a 400 error for an unknown query parameter: ignoring a misspelled filter would change the totals."""
    known_names = request.route_handler.parsed_fn_signature.parameters.keys() - {"request"}
    if unknown_names := request.query_params.keys() - known_names:
        raise build_invalid_request_error(f"unknown parameter `{min(unknown_names)}`")


HANDLERS = (get_report, list_segments, get_overview, get_health)
