"""How often the auction's winner, by window size, is that of an auction among all the ads."""

from functools import partial

import numpy as np

from benchmarks.baselines.searches import render_template
from benchmarks.inputs.workloads import build_workloads
from benchmarks.latency import run_interleaved
from benchmarks.rows import Row
from esplugin.serving.options import MatchOptions
from esplugin.serving.params import ParamsBuilder
from indexer.client.runtime import SyncRuntime, run_sync
from indexer.client.search import search_hits
from indexer.storage.ad_search import search_ads

WINDOWS = (25, 50, 100, 200, 500, 2000)
REQUEST_COUNT = 100


def run_benchmark(context):
    inputs = build_workloads(context.data, context.scale)
    for inventory, plugin in context.iter_inventories():
        for name in "an indexed page", "a short query":
            yield from _measure_windows(inventory, plugin, inputs[name])


def _measure_windows(inventory, plugin, workload):
    store = plugin.store
    builder = ParamsBuilder(SyncRuntime(store.engine), store, lambda: plugin.encoder)
    arguments = (
        {"page": None, "query": None, "text": None, workload.field: value} for value in workload.values[:REQUEST_COUNT]
    )
    inputs = [run_sync(builder.build_request(**fields, options=MatchOptions())).params for fields in arguments]
    best = [(params, score) for params in inputs if (score := _score_exhaustively(store, params))]

    def score(window, params):
        hits = search_ads(store, "match", [params.replace(window=window)])[0]
        return hits[0]["_score"] if hits else 0

    timings = run_interleaved({window: partial(score, window) for window in WINDOWS}, [params for params, _ in best])
    for window, timing in timings.items():
        fractions = np.array([score(window, params) / highest for params, highest in best])
        note = f"{len(best)} with a winner; {fractions.mean():.1%} of its score; {timing.p50:.1f} ms"
        title = f"The best of all ads wins {workload.name}, in a window of {window:,}"
        yield Row(title, "template", inventory.size, 100 * float(np.mean(fractions > 1 - 1e-6)), "%", note=note)


def _score_exhaustively(store, params):
    """Return the top score after ranking every ad by relevance times bid, and the best 2,000 by keyword bid."""
    body = render_template(store, params.replace(size=1, window=max(WINDOWS)).to_json())
    relevance = body["rescore"][0]["query"]["rescore_query"]
    body["query"] = {"function_score": {"query": relevance, "functions": [{"field_value_factor": {"field": "bid"}}]}}
    return max((hit["_score"] for hit in search_hits(store.engine, store.get_name("ads"), body)), default=0)
