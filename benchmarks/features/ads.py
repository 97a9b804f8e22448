"""Indexing ads with vectors, against float MiniLM and a bulk helper, and then a rebuild with the same texts.

Both models are loaded in advance. The baseline embeds each whole ad. The baseline is timed
before and after esplugin, since the machine's speed may drift.
"""

from functools import partial
from itertools import islice
from statistics import median_low

from benchmarks.baselines import embedding
from benchmarks.inputs import corpus
from benchmarks.inputs.data import read_rows, write_rows
from benchmarks.measurement import measure_call, measure_command
from benchmarks.rows import Row
from benchmarks.table import format_number

BASELINE = "fastembed + a bulk helper"
TUNING_STRIDE = 10
"""The baseline is tuned on one in this many of its ads."""


def run_benchmark(context):
    count, catalogue = context.scale.ad_count, context.data.catalogue
    yield from _measure_indexing(
        context, f"ads of {corpus.AD_WORDS} words", list(corpus.generate_ads(context.data, count, seed=1))
    )
    yield from _measure_indexing(
        context, f"ads of {catalogue.name}", list(islice(read_rows(catalogue / "ads.jsonl.gz"), count))
    )


def _measure_indexing(context, description, ads):
    size, file, subset = (
        f"{len(ads):,} {description}",
        context.directory / "ads.jsonl",
        ads[:: -(-len(ads) // context.scale.baseline_ad_count)],
    )
    settings = embedding.find_best_settings(subset[::TUNING_STRIDE])
    with context.open_temporary_plugin() as plugin:
        baseline = partial(embedding.index_ads, plugin.store.engine.url, ads=subset, settings=settings)
        seconds_before = baseline(plugin.store.get_name("baseline-before"))
        plugin.encoder.static.embed_texts(["awake"])
        initial_rate = len(ads) / measure_call(plugin.index, "ads", write_rows(ads, file)).seconds
        reference = 2 * len(subset) / (seconds_before + baseline(plugin.store.get_name("baseline-after")))
        note = "the baseline on {:,} of them: {} to a batch, {} at a time".format(len(subset), *settings)
        yield Row("Index ads", "Python", size, initial_rate, "/s", BASELINE, reference, threshold=2, note=note)

        files = (write_rows((ad | {"bid": 2.5 + run} for ad in ads), file) for run in range(context.scale.run_count))
        rates = [len(ads) / measure_call(plugin.index, "ads", path).seconds for path in files]
        rebuild_rate, note = median_low(rates), f"the median of {len(rates)}; the first {format_number(rates[0])}/s"
        yield Row(
            "Rebuild with new bids",
            "Python",
            size,
            rebuild_rate,
            "/s",
            "the first load",
            initial_rate,
            threshold=0.8,
            note=note,
        )
        yield Row(
            "Rebuild with new bids",
            "command",
            size,
            len(ads) / measure_command(plugin, "index", "ads", file).seconds,
            "/s",
        )
