"""The routes that match ads, explain a match, and analyze its query or page."""

from contextlib import suppress
from typing import Annotated, Any, cast
from urllib.parse import parse_qsl

from litestar.params import JSONBody, QueryParameter
from msgspec.structs import asdict, replace

from esplugin.service.context import ServiceContext
from esplugin.service.request import ServiceRequest
from esplugin.service.routes.decorator import api_route
from esplugin.service.schemas import ExplainRequest, MatchRequest, MatchResponse, ProfileRequest
from esplugin.serving.decision import Decision
from esplugin.serving.explanation import Explanation
from esplugin.serving.params import MAX_QUERY_CHARACTERS
from indexer.domain.errors import EngineError, InputError, PluginError
from indexer.models.profiles.profile import Profile
from indexer.models.spelling.speller import Suggestion


@api_route("POST", "/match", "Match ads to a query, a page or a text", is_public=True, fast_path=ServiceRequest.json)
async def match_ads(request: ServiceRequest, data: JSONBody[MatchRequest]) -> MatchResponse:
    """Return the decision within the deadline, with no ads if the engine is unavailable.

    An untrusted caller's request and response are restricted by `PublicPolicy`.
    """
    context, caller = request.context, request.caller
    if not caller.trusted:
        context.public_policy.validate_request(data)
    executor = context.executors.matches if data.text is None else context.executors.text_matches
    arguments = data.to_arguments()
    try:
        decision = await executor.run(lambda: _make_decision(context, arguments))
    except EngineError as error:
        context.match_error_logger.log_error(error)
        decision = Decision(data.page, [], "engine_unavailable")
    token = None
    if data.log:
        logged_request = replace(data, page=decision.id) if data.page else data  # Log the page's id, never its URL.
        token = context.event_logger.enqueue_decision(
            logged_request, decision.ads, caller, decision.reason, client=data.client, ranker=arguments.get("ranker")
        )
        context.metrics.get_decision_counter(decision.reason or "filled").inc()
    response = MatchResponse(**asdict(decision), decision=token)
    # A redacted response is a dict with a subset of the same fields, which the OpenAPI schema marks as optional.
    return response if caller.trusted else cast(MatchResponse, context.public_policy.redact_response(response))


async def _get_valid_query(request: ServiceRequest) -> str | None:
    query = dict(parse_qsl(request.scope["query_string"].decode("latin-1"), keep_blank_values=True)).get("q")
    return query if query is not None and len(query) <= MAX_QUERY_CHARACTERS else None


@api_route("GET", "/spell", "Correct a query's spelling", is_public=True, fast_path=_get_valid_query)
async def spell_query(
    request: ServiceRequest, q: Annotated[str, QueryParameter(max_length=MAX_QUERY_CHARACTERS)]
) -> Suggestion:
    """Return the result of `Plugin.spell`."""
    context = request.context
    return await context.executors.matches.run(lambda: context.plugin.spell(q))


@api_route("POST", "/explain", "Explain why an ad is or is not shown")
async def explain_ad(request: ServiceRequest, data: JSONBody[ExplainRequest]) -> Explanation:
    """Return the result of `Plugin.explain`."""
    context = request.context
    return await context.executors.reports.run(lambda: context.plugin.explain(data.ad, **data.to_arguments()))


@api_route("POST", "/profile", "Analyze a page or a text")
async def profile_page(request: ServiceRequest, data: JSONBody[ProfileRequest]) -> Profile:
    """Return the result of `Plugin.profile` for one page or text."""
    if (data.page is None) == (data.text is None):
        raise InputError(f"Exactly one of page and text is required, got {'neither' if data.page is None else 'both'}.")
    plugin, record = request.context.plugin, {"id": "text", "title": data.title, "text": data.text}
    [profile] = await request.context.executors.reports.run(
        lambda: list(plugin.profile(page=data.page) if data.page else plugin.profile([record]))
    )
    return profile


def _make_decision(context: ServiceContext, arguments: dict[str, Any]) -> Decision:
    decision = context.plugin.match(**arguments)
    # This sends a request only if the engine was unavailable at startup. A periodic task logs any failure.
    with suppress(PluginError):
        context.event_logger.get_cipher()
    return decision


HANDLERS = (match_ads, spell_query, explain_ad, profile_page)
