"""Decision latency in Python and through the plain search template, against the stock searches."""

import gc
from functools import partial

from benchmarks.baselines.searches import StockSearches
from benchmarks.context import MILLION, count_documents
from benchmarks.inputs.logs import CLICKING_USER_COUNT
from benchmarks.inputs.workloads import build_workloads
from benchmarks.latency import build_latency_row, run_interleaved
from benchmarks.rows import format_target_size
from indexer.client.search import get_hits

WITH_USER = ("an indexed page", "a short query")
MAX_USER_SLOWDOWN = 1.25


def run_benchmark(context):
    workloads = build_workloads(context.data, context.scale)
    for inventory, plugin in context.iter_inventories():
        stock = StockSearches(plugin, context.data)
        gc.freeze()  # Otherwise a request would stall while the garbage collector traverses symspellpy's tables.
        for workload in workloads.values():
            yield from _measure_workload(inventory, plugin, workload, stock.build_baselines(workload))


def _measure_workload(inventory, plugin, workload, baselines):
    field, title, size = workload.field, f"Match {workload.name}", inventory.size
    users = {value: f"user{n % CLICKING_USER_COUNT}" for n, value in enumerate(workload.values)}
    implementations = {"Python": lambda value: plugin.match(**{field: value}).ads}
    if field != "text":
        implementations["template"] = partial(_search_with_template, plugin.store, field)
    if workload.name in WITH_USER and count_documents(plugin, "users"):
        implementations["user"] = lambda value: plugin.match(**{field: value}, user=users[value]).ads
    timings = run_interleaved(
        implementations | baselines,
        workload.values,
        concurrent=[] if field == "text" else [*implementations, *baselines],
    )

    targets = (
        {"threshold": 2, "target": 3, "target_size": format_target_size(MILLION, inventory.ad_count, "ads")}
        if field == "page"
        else {}
    )
    for baseline in baselines:
        yield build_latency_row(title, "Python", size, timings["Python"], baseline, timings[baseline], **targets)
    if "template" in implementations:
        baseline = [*baselines][0 if field == "page" else -1]  # With no Python, a query has no vector.
        yield build_latency_row(title, "template", size, timings["template"], baseline, timings[baseline])
    if "user" in implementations:
        pair = timings["user"], "with no user", timings["Python"]
        yield build_latency_row(f"{title} for a user", "Python", size, *pair, threshold=1 / MAX_USER_SLOWDOWN)


def _search_with_template(store, field, value):
    """Search as docs/template.md describes, reading a page's parameters first."""
    params = {"query": value}
    if field == "page":
        target = f"/{store.get_name('pages')}/_doc/{value}?_source_includes=match_params"
        params = store.engine.request("GET", target)["_source"]["match_params"]
    body = {"id": store.get_name("match"), "params": params}
    hits = get_hits(store.engine.request("POST", f"/{store.get_name('ads')}/_search/template", body))
    return [hit for hit in hits if hit["_score"]]
