"""`esplugin serve` against a plain FastAPI service.

Under load, each timed request is new to the service, which reads the page, searches, runs the auction and logs the
decision. Then, sequentially, requests for a cached page are interleaved with the search that they send,
and with the same request to a service that uses Litestar's standard request path.
"""

import asyncio
import operator
import random
import statistics
import sys

import aiohttp
import uvloop

from benchmarks.baselines.service import run_stock_service
from benchmarks.context import MILLION, count_documents
from benchmarks.inputs.workloads import build_workloads
from benchmarks.rows import Row, format_target_size
from benchmarks.serving import CLIENT_COUNT, measure_under_load, run_service, send_checked_request
from benchmarks.table import format_number
from esplugin.serving.candidate_search import EXTRA_HIT_COUNT
from esplugin.serving.options import MatchOptions
from indexer.client.search import get_sources

PAGE_REQUEST_FACTOR = 2
"""Page requests are so fast that the usual count would finish in under a second."""
PAGES, QUERIES = "an indexed page", "a short query"
STANDARD_PATH_COMMAND = (sys.executable, "-m", "benchmarks.baselines.standard_request_path")
OTHERS = (QUERIES, "a long query", "a text")


def run_benchmark(context):
    workloads = build_workloads(context.data, context.scale, page_factor=PAGE_REQUEST_FACTOR)
    for inventory, plugin in context.iter_inventories():
        with (
            run_stock_service(context, inventory, [workloads[name] for name in (PAGES, *OTHERS)]) as baseline_url,
            run_service(plugin) as (_, url),
            run_service(plugin, STANDARD_PATH_COMMAND) as (_, standard_url),
            asyncio.Runner(loop_factory=uvloop.new_event_loop) as loop,
        ):
            baselines = loop.run(_list_baselines(baseline_url))
            yield from _measure_matching(loop, inventory, workloads[PAGES], url, baseline_url, baselines[PAGES])
            pages = workloads[PAGES].values[: context.scale.request_count]
            yield from loop.run(_measure_overhead(inventory, plugin.store, url, standard_url, pages))
            if count_documents(plugin, "queries"):
                calls = [(None, {"q": query}) for query in workloads[QUERIES].values]
                actual, reference = (
                    loop.run(measure_under_load(f"{base_url}/spell", calls)) for base_url in (url, baseline_url)
                )
                yield _build_throughput_row("Spell", inventory, actual, "FastAPI + symspellpy", reference)
            for name in OTHERS:
                yield from _measure_matching(loop, inventory, workloads[name], url, baseline_url, baselines[name])


def _measure_matching(loop, inventory, workload, url, baseline_url, baselines):
    title, is_page = f"Match {workload.name}", workload.field == "page"
    target_size = format_target_size(MILLION, inventory.ad_count, "ads")
    actual = loop.run(measure_under_load(f"{url}/match", [({workload.field: value}, {}) for value in workload.values]))
    for baseline in baselines if is_page else baselines[:1]:
        calls = [({"workload": workload.name, "baseline": baseline, "value": value}, {}) for value in workload.values]
        reference, name = loop.run(measure_under_load(f"{baseline_url}/match", calls)), f"FastAPI + {baseline}"
        yield _build_throughput_row(
            title,
            inventory,
            actual,
            name,
            reference,
            **({"threshold": 2, "target": 4, "target_size": target_size} if is_page else {}),
        )
        if is_page:
            yield Row(
                f"{title}: p99",
                "HTTP",
                inventory.size,
                actual.p99,
                "ms",
                name,
                reference.p99,
                threshold=1,
                target_size=target_size,
            )


def _build_throughput_row(title, inventory, actual, baseline, reference, **targets):
    note = f"{CLIENT_COUNT} callers; p50 {format_number(actual.p50)} vs {format_number(reference.p50)} ms"
    note += f"; p99 {format_number(actual.p99)} vs {format_number(reference.p99)} ms"
    note += f"; with ads {actual.fill_rate:.0%} vs {reference.fill_rate:.0%}" if reference.fill_rate else ""
    return Row(title, "HTTP", inventory.size, actual.rate, "/s", baseline, reference.rate, note=note, **targets)


async def _list_baselines(url):
    async with aiohttp.ClientSession() as session:
        return (await send_checked_request(session, f"{url}/baselines"))[1]


async def _measure_overhead(inventory, store, url, standard_url, pages):
    """Return the rows for the latency that the service adds to a search, and for what its fast path saves of that."""
    stored, rng = get_sources(store.engine, store.get_name("pages"), pages), random.Random(0)
    search_url, times = f"{store.engine.url}/{store.get_name('ads')}/_search/template", ([], [], [])
    async with aiohttp.ClientSession() as session:
        for page in pages:
            params = stored[page]["match_params"] | {"size": MatchOptions().size + EXTRA_HIT_COUNT}
            matches = [(f"{base_url}/match", {"page": page}) for base_url in (url, standard_url)]
            for call in matches:
                await send_checked_request(session, *call)  # Caches the page's parameters.
            calls = [*matches, (search_url, {"id": store.get_name("match"), "params": params})]
            for index in rng.sample(range(len(calls)), len(calls)):
                times[index].append((await send_checked_request(session, *calls[index]))[0])
    overhead, standard_overhead = (
        max(statistics.median(map(operator.sub, match_times, times[2], strict=True)), 0) for match_times in times[:2]
    )
    actual, _, engine = map(statistics.median, times)
    note = (
        f"the median over {len(pages)} pages; {format_number(actual)} ms, and the search alone {format_number(engine)}"
    )
    title, baseline = "Added to a cached page's search", "Litestar's standard path"
    return [
        Row(title, "HTTP", inventory.size, overhead, "ms", threshold=1, note=note),
        Row(f"{title}: fast path", "HTTP", inventory.size, overhead, "ms", baseline, standard_overhead),
    ]
