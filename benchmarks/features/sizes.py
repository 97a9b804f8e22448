"""An inventory's footprint: disk for one copy of its indices, and the service's memory."""

import aiohttp
import uvloop

from benchmarks.context import count_documents
from benchmarks.inputs.workloads import build_workloads
from benchmarks.measurement import read_memory_megabytes
from benchmarks.rows import Row
from benchmarks.serving import run_service, send_checked_request

REQUEST_COUNT = 30
"""Per workload, so that the service has loaded all its models."""


def run_benchmark(context):
    workloads = build_workloads(context.data, context.scale).values()
    for inventory, plugin in context.iter_inventories():
        for kind, description in {
            "ads": "an ad",
            "pages": "a page",
            "users": "a user",
            "queries": "a frequent query",
        }.items():
            if count := count_documents(plugin, kind):
                yield Row(
                    f"Disk for {description}", "", inventory.size, _get_store_bytes(plugin, kind) / count / 2**10, "KB"
                )
        yield Row("Disk for the models", "", inventory.size, _get_store_bytes(plugin, "models") / 2**20, "MB")
        with run_service(plugin) as (process, url):
            uvloop.run(
                _send_requests(
                    url,
                    [{workload.field: value} for workload in workloads for value in workload.values[:REQUEST_COUNT]],
                )
            )
            anonymous_megabytes, note = (
                read_memory_megabytes("RssAnon", process.pid),
                f"and {read_memory_megabytes('RssFile', process.pid):.0f} MB mapped",
            )
        yield Row("A service's own memory", "HTTP", inventory.size, anonymous_megabytes, "MB", note=note)


def _get_store_bytes(plugin, kind):
    stats = plugin.store.engine.request("GET", f"/{plugin.store.get_name(kind)}/_stats/store")
    return stats["_all"]["primaries"]["store"]["size_in_bytes"]


async def _send_requests(url, requests):
    async with aiohttp.ClientSession() as session:
        for request in requests:
            await send_checked_request(session, f"{url}/match", request)
