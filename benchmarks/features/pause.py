"""The time until a pause is visible to searches, against the engine's own update. One ad alternates state."""

import statistics

import aiohttp
import uvloop

from benchmarks.latency import build_latency_row, run_interleaved
from benchmarks.measurement import measure_cold_start
from benchmarks.rows import Row
from benchmarks.serving import run_service, send_checked_request

BASELINE = "`_update` and a refresh, with one ad"
ACTIONS = ["pause", "resume"] * 15


def run_benchmark(context):
    for inventory, plugin in context.iter_inventories():
        ad = next(ad["id"] for ad in plugin.export("ads") if ad.get("status", "active") == "active")
        try:
            yield _measure_python(context, inventory, plugin, ad)
            with run_service(plugin) as (_, url):
                yield Row("Pause an ad", "HTTP", inventory.size, uvloop.run(_measure_http(url, ad)), "ms")
            yield Row(
                "Pause an ad",
                "command",
                inventory.size,
                measure_cold_start(plugin, context.scale.run_count, "pause", ad),
                "s",
            )
        finally:
            plugin.resume(ad)


def _measure_python(context, inventory, plugin, ad):
    def update(action):
        body = {"doc": {"status": action}, "doc_as_upsert": True}
        baseline_plugin.store.engine.request(
            "POST", f"/{baseline_plugin.store.get_name('baseline')}/_update/1?refresh=true", body
        )

    with context.open_temporary_plugin() as baseline_plugin:
        timings = run_interleaved({"ours": lambda action: getattr(plugin, action)(ad), BASELINE: update}, ACTIONS)
    return build_latency_row(
        "Pause an ad", "Python", inventory.size, timings["ours"], BASELINE, timings[BASELINE], with_fill_rate=False
    )


async def _measure_http(url, ad):
    async with aiohttp.ClientSession() as session:
        return statistics.median(
            [(await send_checked_request(session, f"{url}/{action}", {"ad": ad}))[0] for action in ACTIONS]
        )
