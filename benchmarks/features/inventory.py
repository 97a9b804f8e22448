"""Loads the inventories that other features search, unless they exist and are current."""

import sys

from benchmarks.context import MILLION, count_documents
from benchmarks.inputs import corpus, logs
from benchmarks.inputs.data import write_rows
from benchmarks.measurement import measure_call, read_memory_megabytes, run_in_subprocess
from benchmarks.rows import Row, format_target_size
from esplugin import Plugin
from indexer.client.search import get_sources

_SAMPLE_SIZE = 10
_MIN_UNCHANGED_WINNERS = 7
"""Learning and pausing shift the term statistics slightly, which can change a narrow winner."""


def run_benchmark(context):
    for inventory, plugin in context.iter_inventories():
        plugin.install()
        if needs_reload := context.reload or not _has_ads(context, inventory, plugin):
            print(f"Loading {inventory.size}", file=sys.stderr, flush=True)
            yield from load_ads(context, inventory, plugin)
        if needs_reload or not _has_pages(context, plugin):
            yield load_pages(context, inventory, plugin)
        if inventory.ad_count <= context.scale.max_ads_for_learning:
            if needs_reload or not count_documents(plugin, "queries"):
                plugin.learn("spelling", context.data.shop / "log.tsv.gz")
            if needs_reload or not count_documents(plugin, "users"):
                plugin.learn("segments", logs.generate_clicks(inventory.ad_count))


def load_ads(context, inventory, plugin):
    file = write_rows(
        corpus.generate_ads(context.data, inventory.ad_count, flat=inventory.flat),
        context.directory / "inventory.jsonl",
    )
    seconds, peak = run_in_subprocess(_index_ads, plugin.store.prefix, file)
    limit = {"threshold": 1000, "target_size": format_target_size(MILLION, inventory.ad_count, "ads")}
    return [
        Row("Load an inventory", "Python", inventory.size, inventory.ad_count / seconds, "/s"),
        Row("Load an inventory: peak memory", "Python", inventory.size, peak, "MB", **limit),
    ]


def load_pages(context, inventory, plugin):
    pages = list(corpus.generate_pages(context.data, context.scale.page_count))
    seconds = measure_call(plugin.index, "pages", pages, force=True).seconds
    return Row(f"Index {len(pages):,} pages", "Python", inventory.size, len(pages) / seconds, "/s")


def _index_ads(prefix, file):
    with Plugin(prefix=prefix) as plugin:
        return measure_call(plugin.index, "ads", file).seconds, read_memory_megabytes()


def _has_ads(context, inventory, plugin):
    """Return whether the ads have the expected count and texts, and the current index definition."""
    if count_documents(plugin, "ads") != inventory.ad_count:
        return False
    ads = list(corpus.generate_ads(context.data, _SAMPLE_SIZE, flat=inventory.flat))
    with context.open_temporary_plugin() as new:
        new.index("ads", ads, vectors=False)
        return _has_texts(plugin, "ads", ads, "body") and _get_index_definition(plugin) == _get_index_definition(new)


def _has_pages(context, plugin):
    """Return whether the pages have the expected count and texts, and match the same ads as new profiles do."""
    pages = list(corpus.generate_pages(context.data, _SAMPLE_SIZE))
    if count_documents(plugin, "pages") != context.scale.page_count or not _has_texts(plugin, "pages", pages, "text"):
        return False
    pairs = ((plugin.match(page=new.id, size=1), new) for new in plugin.match_all(pages=pages, size=1))
    return sum([ad.id for ad in old.ads] == [ad.id for ad in new.ads] for old, new in pairs) >= _MIN_UNCHANGED_WINNERS


def _has_texts(plugin, kind, records, field):
    stored = get_sources(plugin.store.engine, plugin.store.get_name(kind), [record["id"] for record in records])
    return all(stored.get(record["id"], {}).get(field) == record[field] for record in records)


def _get_index_definition(plugin):
    [index] = plugin.store.engine.request("GET", f"/{plugin.store.get_name('ads')}").values()
    settings = index["settings"]["index"]
    return index["mappings"]["properties"], settings["analysis"], settings["similarity"]
