"""Keeps `esplugin serve` under load through a rebuild and a relearn, on a copy of the first inventory.

It requests only pages and queries that initially had an ad well above the floor, so an empty response is an error. It
sends each impression and click twice, and finally compares the report with its own counts. If the rebuild and the
relearn exceed the duration, it continues for a fifth of the duration after them.
"""

import asyncio
import random
import sys
import time
from collections import Counter

import aiohttp
import uvloop

from benchmarks.features.inventory import load_ads, load_pages
from benchmarks.inputs.workloads import build_workloads
from benchmarks.measurement import measure_command, read_memory_megabytes
from benchmarks.rows import Row
from benchmarks.serving import run_service, send_concurrently, send_request

CLIENT_COUNT = 4
CLICK_RATE = 0.02
MODEL_RELOAD_SECONDS = 5
"""The time within which the service loads a new model."""
RAISED_FLOOR = {"floor": 0.31}
"""Above the defaults, since a relearn moves the terms' statistics a little."""
MIN_MEMORY_RATIO = 0.98
"""A change in memory of up to 2% does not count as growth."""


class LoadGenerator:
    def __init__(self, session, url):
        self._session, self._url, self._rng = session, url, random.Random(0)
        self.counts, self.max_latency_ms = Counter(), 0.0

    async def match(self, request):
        elapsed, status, payload = await send_request(self._session, f"{self._url}/match", request)
        self.max_latency_ms = max(self.max_latency_ms, elapsed)
        return payload if status == 200 else {"ads": [], "reason": f"status {status}"}

    async def visit(self, request):
        payload = await self.match(request)
        self.counts[payload["reason"] or "with ads"] += 1
        if payload["reason"]:
            print(f"{payload['reason']}: {request}, corrected to {payload.get('corrected')}", file=sys.stderr)
        if payload["ads"] and self._rng.random() < CLICK_RATE:
            event = {"decision": payload["decision"], "ad": payload["ads"][0]["id"]}
            events = [event | {"action": action} for action in ("impression", "click")]
            for reason in (None, "repeated"):
                _, status, result = await send_request(self._session, f"{self._url}/events", {"events": events})
                if status != 200 or any(outcome["reason"] != reason for outcome in result["outcomes"]):
                    self.counts["events gone wrong"] += 1
            self.counts["clicks"] += 1


def run_benchmark(context):
    inventory = context.scale.inventories[0]
    with context.open_temporary_plugin() as plugin:
        load_ads(context, inventory, plugin)
        load_pages(context, inventory, plugin)
        with run_service(plugin) as (process, url):
            generator, memory = uvloop.run(_run_soak(context, inventory, plugin, process, url))
        billed = sum(line.clicks for line in plugin.report())
    counts, size = generator.counts, f"{inventory.size}, {context.scale.soak_seconds} s"
    error_count = counts.total() - counts["with ads"] - counts["clicks"]
    note = f"{counts['with ads']:,} answers with ads; the slowest {generator.max_latency_ms:.0f} ms"
    yield Row("Soak: errors and empty answers", "HTTP", size, error_count, "faults", threshold=0, note=note)
    note = f"{counts['clicks']:,} clicks, each sent twice; {billed:,} in the report"
    yield Row("Soak: clicks miscounted", "HTTP", size, abs(billed - counts["clicks"]), "faults", threshold=0, note=note)
    note = ", ".join(f"{value:.1f} MB {stage}" for stage, value in memory.items())
    baseline = "before the rebuild", memory["at first"]
    yield Row(
        "Soak: memory at the end",
        "HTTP",
        size,
        memory["at the end"],
        "MB",
        *baseline,
        threshold=MIN_MEMORY_RATIO,
        note=note,
    )


async def _run_soak(context, inventory, plugin, process, url):
    """Return the load generator, and the service's memory at each step."""
    seconds, rng, stopped = context.scale.soak_seconds, random.Random(1), asyncio.Event()
    workloads = [
        workload for workload in build_workloads(context.data, context.scale).values() if workload.field != "text"
    ]
    steps = {
        "with new ads": lambda: load_ads(context, inventory, plugin),
        "with new pages": lambda: load_pages(context, inventory, plugin),
        "relearned": lambda: measure_command(plugin, "learn", "spelling"),
    }

    def report_state(label):
        """Print and return the anonymous memory. Models are mapped files, whose residency depends on the page cache."""
        memory, elapsed = read_memory_megabytes("RssAnon", process.pid), time.monotonic() - start_time
        print(f"{elapsed:6.0f} s  {label:16}{memory:6.1f} MB  {dict(generator.counts)}", file=sys.stderr, flush=True)
        return memory

    async def report_periodically():
        while not stopped.is_set():
            await asyncio.sleep(seconds / 20)
            report_state("")

    async with aiohttp.ClientSession() as session:
        generator, requests = (
            LoadGenerator(session, url),
            [{workload.field: value} for workload in workloads for value in workload.values],
        )
        for request in requests:
            await generator.match(request)
        await asyncio.to_thread(steps["relearned"])  # From those decisions, like the later relearn.
        await asyncio.sleep(MODEL_RELOAD_SECONDS)
        requests = [request for request in requests if (await generator.match(request | RAISED_FLOOR))["ads"]]

        start_time, request_stream = (
            time.monotonic(),
            iter(lambda: None if stopped.is_set() else rng.choice(requests), None),
        )
        tasks = asyncio.gather(send_concurrently(CLIENT_COUNT, request_stream, generator.visit), report_periodically())
        await asyncio.sleep(seconds / 5)
        memory = {"at first": report_state("at first")}
        for label, step in steps.items():
            await asyncio.to_thread(step)
            await asyncio.sleep(MODEL_RELOAD_SECONDS)
            memory[label] = report_state(label)
        await asyncio.sleep(max(seconds / 5, start_time + seconds - time.monotonic()))
        stopped.set()
        await tasks
        return generator, memory | {"at the end": report_state("at the end")}
