"""The routes that change ads and pages, and erase users. Each responds once its change has taken effect."""

from collections.abc import Callable

from litestar.params import JSONBody
from msgspec.structs import asdict

from esplugin.service.request import ServiceRequest
from esplugin.service.routes.decorator import MAX_BATCH_BODY_BYTES, api_route
from esplugin.service.schemas import AdRequest, BidRequest, DeleteRequest, EmptyResponse, PagesRequest
from indexer.indexing.builder import IndexResult


@api_route("POST", "/pages", "Add or replace pages", max_body_bytes=MAX_BATCH_BODY_BYTES)
async def index_pages(request: ServiceRequest, data: JSONBody[PagesRequest]) -> IndexResult:
    """Return the result of `Plugin.index` with `update=True`."""
    context = request.context
    return await context.executors.indexing.run(lambda: context.plugin.index("pages", data.pages, update=True))


@api_route("POST", "/pause", "Pause an ad")
async def pause_ad(request: ServiceRequest, data: JSONBody[AdRequest]) -> EmptyResponse:
    """Call `Plugin.pause`."""
    return await _update_ad(request, request.context.plugin.pause, data)


@api_route("POST", "/resume", "Resume a paused ad")
async def resume_ad(request: ServiceRequest, data: JSONBody[AdRequest]) -> EmptyResponse:
    """Call `Plugin.resume`."""
    return await _update_ad(request, request.context.plugin.resume, data)


@api_route("POST", "/bid", "Change the bid of an ad or a keyword")
async def set_bid(request: ServiceRequest, data: JSONBody[BidRequest]) -> EmptyResponse:
    """Call `Plugin.bid`."""
    return await _update_ad(request, request.context.plugin.bid, data)


@api_route("POST", "/reset", "Restore an ad's status and bids from its file")
async def reset_ad(request: ServiceRequest, data: JSONBody[AdRequest]) -> EmptyResponse:
    """Call `Plugin.reset`."""
    return await _update_ad(request, request.context.plugin.reset, data)


@api_route("POST", "/delete", "Delete an ad or a page, or erase a user")
async def delete_record(request: ServiceRequest, data: JSONBody[DeleteRequest]) -> EmptyResponse:
    """Call `Plugin.delete`."""
    context = request.context
    # Erasing a user may refit a model.
    executor = context.executors.indexing if data.kind == "user" else context.executors.controls
    await executor.run(lambda: context.plugin.delete(data.kind, data.id))
    return EmptyResponse()


async def _update_ad(request: ServiceRequest, update: Callable[..., object], data: AdRequest) -> EmptyResponse:
    await request.context.executors.controls.run(lambda: update(**asdict(data)))
    return EmptyResponse()


HANDLERS = (index_pages, pause_ad, resume_ad, set_bid, reset_ad, delete_record)
