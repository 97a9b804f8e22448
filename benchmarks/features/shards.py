"""The first inventory on three shards and on one: how many of the top three ads are the same, and the time."""

from benchmarks.features.inventory import load_ads
from benchmarks.inputs.workloads import build_workloads
from benchmarks.latency import build_latency_row, run_interleaved
from benchmarks.rows import Row

SHARD_COUNT = 3


def run_benchmark(context):
    inventory, workloads = context.scale.inventories[0], build_workloads(context.data, context.scale)
    pages = workloads["an indexed page"]
    with context.open_temporary_plugin() as sharded, context.open_temporary_plugin() as single:
        sharded.layout(shards=SHARD_COUNT)
        for plugin in sharded, single:
            load_ads(context, inventory, plugin)
            plugin.index("pages", [pages.pages[key] for key in pages.values])
        for workload in pages, workloads["a short query"], workloads["a long query"]:
            yield from _compare_shard_counts(inventory, workload, sharded, single)


def _compare_shard_counts(inventory, workload, sharded, single):
    def build_matcher(plugin):
        return lambda value: {ad.id for ad in plugin.match(**{workload.field: value}).ads}

    pairs = [(build_matcher(sharded)(value), build_matcher(single)(value)) for value in workload.values]
    overlap = sum(len(actual & reference) for actual, reference in pairs) / sum(max(map(len, pair)) for pair in pairs)
    title = f"Match {workload.name} on {SHARD_COUNT} shards"
    yield Row(f"{title}: the same ads as on one", "Python", inventory.size, 100 * overlap, "%", threshold=90)
    actual, reference = run_interleaved(
        {"several": build_matcher(sharded), "one": build_matcher(single)}, workload.values
    ).values()
    yield build_latency_row(title, "Python", inventory.size, actual, "one shard", reference)
