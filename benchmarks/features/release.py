"""This checkout against the release in `--release`: the same files and requests, in turns, under separate prefixes."""

import asyncio
import random
import sys
from contextlib import ExitStack
from statistics import median

from benchmarks.baselines.release import Release
from benchmarks.inputs import corpus, feed, logs
from benchmarks.inputs.data import read_table, write_rows, write_table
from benchmarks.inputs.workloads import build_workloads
from benchmarks.latency import Timing, build_latency_row, split_warm_up
from benchmarks.rows import Row
from benchmarks.serving import measure_under_load, run_service

BASELINE = "the other release"
MIN_RATIO = 1 / 1.15
"""No operation may take over 15% longer."""
HTTP_ROUND_COUNT = 3
WARM_UP_ROW_COUNT = 2_000
"""For an untimed run, in which a new installation compiles its kernels."""


def run_benchmark(context):
    if not context.release_python:
        print("Skipped: --release names no other release.", file=sys.stderr)
        return
    workloads = build_workloads(context.data, context.scale)
    for inventory in context.scale.inventories:
        with context.open_temporary_plugin() as current, context.open_temporary_plugin() as other:
            releases = Release(sys.executable, current.prefix), Release(context.release_python, other.prefix)
            yield from _compare_loading(context, inventory, releases)
            yield from _compare_matching(inventory, releases, workloads.values())
            yield from _compare_service(inventory, releases, [workloads["an indexed page"], workloads["a short query"]])
            yield from _compare_short_commands(context, inventory, releases)


def _compare_command(title, size, releases, *arguments, run_count=1):
    runs = [[release.measure_command(*arguments) for release in releases] for _ in range(run_count)]
    seconds, baseline_seconds = map(median, zip(*runs, strict=True))
    return Row(title, "command", size, seconds, "s", BASELINE, baseline_seconds, threshold=MIN_RATIO)


def _compare_loading(context, inventory, releases):
    data, scale, directory, size = context.data, context.scale, context.directory, inventory.size
    ads = write_rows(corpus.generate_ads(data, inventory.ad_count, flat=inventory.flat), directory / "ads.jsonl")
    yield _compare_command("Index ads", size, releases, "index", "ads", ads)
    yield _compare_command("Rebuild ads", size, releases, "index", "ads", ads, run_count=scale.run_count)
    pages = write_rows(corpus.generate_pages(data, scale.page_count), directory / "pages.jsonl")
    yield _compare_command(f"Index {scale.page_count:,} pages", size, releases, "index", "pages", pages)
    if inventory.ad_count <= scale.max_ads_for_learning:
        queries = read_table(data.shop / "log.tsv.gz")["query"]
        warm_up_log = write_table(logs.generate_searches(queries, WARM_UP_ROW_COUNT), directory / "log.tsv")
        for release in releases:
            release.measure_command("learn", "spelling", warm_up_log)
        searches = logs.generate_searches(queries, scale.log_rows[0])
        for learner, frames in (("spelling", searches), ("segments", logs.generate_behaviour(scale.event_counts[0]))):
            log = write_table(frames, directory / "log.tsv")
            yield _compare_command(f"Learn {learner}", size, releases, "learn", learner, log)


def _compare_matching(inventory, releases, workloads):
    rng = random.Random(0)
    with ExitStack() as stack:
        matchers = [stack.enter_context(release.open_matcher()) for release in releases]
        for workload in workloads:
            samples = [], []
            for value in workload.values:
                for side in rng.sample(range(2), 2):
                    samples[side].append(matchers[side]({workload.field: value}))
            actual, reference = (Timing.from_samples(split_warm_up(values)[1]) for values in samples)
            title = f"Match {workload.name}"
            yield build_latency_row(title, "Python", inventory.size, actual, BASELINE, reference, threshold=MIN_RATIO)


def _compare_service(inventory, releases, workloads):
    with ExitStack() as stack:
        urls = [stack.enter_context(run_service(release, release.command))[1] for release in releases]
        for workload in workloads:
            calls = [({workload.field: value}, {}) for value in workload.values]
            rounds = [
                [asyncio.run(measure_under_load(f"{url}/match", calls)).rate for url in urls]
                for _ in range(HTTP_ROUND_COUNT)
            ]
            rate, baseline_rate = map(median, zip(*rounds, strict=True))
            title = f"Match {workload.name}"
            yield Row(title, "HTTP", inventory.size, rate, "/s", BASELINE, baseline_rate, threshold=MIN_RATIO)


def _compare_short_commands(context, inventory, releases):
    row_count, tsv = context.scale.feed_rows[-1], context.directory / "feed.tsv"
    feed.write_feeds(feed.generate_products(context.data, row_count), tsv, tsv.with_suffix(".xml"))
    commands = {
        f"Parse a feed of {row_count:,} rows": ("index", "ads", tsv, "--dry-run", "--advertiser", "shop"),
        "Match an indexed page, from a cold start": ("match", "--page", "page0"),
        "Match a query, from a cold start": ("match", "--query", "garden hose"),
        "Export ads": ("export", "ads"),
        "Change a bid": ("bid", "ad0", 2),
    }
    for title, arguments in commands.items():
        yield _compare_command(title, inventory.size, releases, *arguments, run_count=context.scale.run_count)
