"""A match on an indexed page through libcurl, and through Elastic's default node.

The service runs on one core, so the client's CPU time per match bounds its throughput.
"""

import time
from functools import partial
from statistics import median

from elastic_transport import HttpHeaders, Urllib3HttpNode
from elastic_transport.client_utils import url_to_node_config

from benchmarks.inputs.workloads import build_workloads
from benchmarks.latency import build_latency_row, run_interleaved, split_warm_up
from benchmarks.rows import Row

BASELINE = "Urllib3HttpNode"
MIN_SPEEDUP = 1.1
"""Below this, the libcurl transport is not worth its code."""


class StockHttpClient:
    """`indexer.client.curl.HttpClient` on Elastic's node."""

    def __init__(self, url):
        self._url = url
        self._node = Urllib3HttpNode(url_to_node_config(url, use_default_ports_for_scheme=True))

    def send(self, request):
        target, headers = request.url.removeprefix(self._url), HttpHeaders(request.headers)
        response = self._node.perform_request(request.method, target, request.body, headers, request.timeout)
        return response.meta.status, response.body

    def close(self):
        self._node.close()


def run_benchmark(context):
    page_ids = build_workloads(context.data, context.scale)["an indexed page"].values
    for inventory, plugin in context.iter_inventories():
        with context.open_plugin(inventory) as baseline:
            yield from compare_transports(plugin, baseline, page_ids, inventory.size)


def compare_transports(plugin, baseline, page_ids, size):
    baseline.store.engine._channel._http = StockHttpClient(baseline.store.engine.url)
    plugins = {"libcurl": plugin, BASELINE: baseline}
    cpu_times = {name: [] for name in plugins}

    def match_page(name, page_id):
        start = time.thread_time()
        ads = plugins[name].match(page=page_id).ads
        cpu_times[name].append(1000 * (time.thread_time() - start))
        return ads

    timings = run_interleaved({name: partial(match_page, name) for name in plugins}, page_ids)
    yield build_latency_row("Match an indexed page", "Python", size, timings["libcurl"], BASELINE, timings[BASELINE])
    actual, stock = (median(split_warm_up(times)[1]) for times in cpu_times.values())
    yield Row("CPU time to match an indexed page", "Python", size, actual, "ms", BASELINE, stock, threshold=MIN_SPEEDUP)
