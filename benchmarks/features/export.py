"""Export, against the client's scroll helper. Only the first ads of a large inventory are exported."""

import json
from itertools import islice

from opensearchpy import OpenSearch, helpers

from benchmarks.measurement import measure_call, measure_command
from benchmarks.rows import Row

BASELINE = "`helpers.scan`"


def run_benchmark(context):
    for inventory, plugin in context.iter_inventories():
        count, client = min(inventory.ad_count, context.scale.exported_ad_count), OpenSearch(plugin.store.engine.url)
        query = {"_source": {"excludes": ["vector"]}}
        actual = _measure_rate(plugin.export("ads"), count)
        reference = _measure_rate(helpers.scan(client, query, index=plugin.store.get_name("ads")), count)
        yield Row(
            "Export ads",
            "Python",
            inventory.size,
            actual,
            "/s",
            BASELINE,
            reference,
            note=f"{count:,} of them, as JSON",
        )
        if count == inventory.ad_count:
            yield Row(
                "Export ads", "command", inventory.size, count / measure_command(plugin, "export", "ads").seconds, "/s"
            )


def _measure_rate(records, count):
    measurement = measure_call(lambda: sum(1 for record in islice(records, count) if json.dumps(record, default=str)))
    return measurement.result / measurement.seconds
