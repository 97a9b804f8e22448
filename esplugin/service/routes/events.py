"""The routes that log decisions, impressions and clicks."""

from litestar.params import JSONBody

from esplugin.service.request import ServiceRequest
from esplugin.service.routes.decorator import MAX_BATCH_BODY_BYTES, api_route
from esplugin.service.schemas import DecisionResponse, EventsRequest, EventsResponse
from esplugin.tracking.schemas import DecisionRequest


@api_route("POST", "/events", "Count impressions and clicks", max_body_bytes=MAX_BATCH_BODY_BYTES)
async def record_events(request: ServiceRequest, data: JSONBody[EventsRequest]) -> EventsResponse:
    """Return a result for each event, once the accepted events are durable."""
    context = request.context

    def record_and_count() -> EventsResponse:  # In the thread, so that the metric is also updated after a timeout.
        results = context.event_logger.record_events(data.events)
        for event, result in zip(data.events, results, strict=True):
            context.metrics.get_event_counter(event.action, result.reason or "accepted").inc()
        return EventsResponse(results)

    return await context.executors.events.run(record_and_count)


@api_route("POST", "/decisions", "Log a decision made with the search template")
async def log_decision(request: ServiceRequest, data: JSONBody[DecisionRequest]) -> DecisionResponse:
    """Store the decision, and return its token."""
    context = request.context
    return DecisionResponse(await context.executors.events.run(lambda: context.event_logger.log_decision(data)))


HANDLERS = (record_events, log_decision)
