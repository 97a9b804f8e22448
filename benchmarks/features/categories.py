"""Categories: a synthetic site, the compiled kernels, the paper's SVM, and a query that leads to every page."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median_low

import numpy as np
import polars as pl
from msgspec.structs import replace
from scipy.sparse import hstack
from sklearn.metrics import f1_score

from benchmarks.baselines import category_kernels, svm
from benchmarks.context import MILLION
from benchmarks.inputs.data import read_rows, write_table
from benchmarks.inputs.synthetic_site import CATEGORIES, SyntheticSite
from benchmarks.learning import build_learning_rows
from benchmarks.measurement import measure_call, measure_command
from benchmarks.rows import Row, format_target_size
from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.search import get_sources
from indexer.domain.progress import ignore_progress
from indexer.domain.records import Page
from indexer.models.categories.clicks import Clicks
from indexer.models.categories.corpus import Corpus
from indexer.models.categories.paper_methods import predict_from_documents
from indexer.models.categories.training import encode_provided_labels, train_model
from indexer.models.categories.vectors import decode_vectors
from indexer.readers import parse_html_page
from indexer.storage.generations import Generations

BATCH_SIZE = 1_000
ACCURACY_SAMPLE_SIZE = 2_000
MIN_LINEARITY_RATIO = 0.75
"""At four times the size, linear time would give a ratio of 1 and quadratic time 0.25. The margin allows for noise."""
MAX_KERNEL_PAGES = 20_000
"""The stock kernels would take too long on the largest site."""
MIN_KERNEL_SPEEDUP = 1.1
"""Below this, a compiled kernel is not worth its code."""


def run_benchmark(context):
    for pages in context.scale.site_pages:
        yield from _measure_site(context, SyntheticSite(pages))
    page_count = min(max(context.scale.site_pages), MAX_KERNEL_PAGES)
    yield from _compare_kernels(context, SyntheticSite(page_count))
    yield _compare_svm(context)
    _, quarter, full = map(
        _measure_hub_query, (BATCH_SIZE, context.scale.hub_pages // 4, context.scale.hub_pages)
    )  # The first warms up.
    title, size = "Learn from a query that leads everywhere, a page", f"{context.scale.hub_pages:,} pages"
    yield Row(title, "Python", size, full, "µs", "a quarter of the pages", quarter, threshold=MIN_LINEARITY_RATIO)


def _measure_site(context, site):
    with context.open_temporary_plugin() as plugin:
        _index_site(plugin, site)
        measurement = measure_command(
            plugin,
            "learn",
            "categories",
            write_table([site.generate_clicks()], context.directory / "log.tsv"),
            "--json",
        )
        sample = [str(page) for page in range(0, site.page_count, max(site.page_count // ACCURACY_SAMPLE_SIZE, 1))]
        stored = get_sources(plugin.store.engine, plugin.store.get_name("pages"), sample)
    predicted, report = (
        [page for page in stored.values() if page["category_source"] != "given"],
        json.loads(measurement.result[0]),
    )
    accuracy = np.mean([page["category"] == CATEGORIES[site.labels[int(page["id"])]] for page in predicted])
    note = f"{report['links']:,} links, {report['clicks']:,} distinct clicks; {accuracy:.1%} right"
    return build_learning_rows(
        "categories",
        measurement,
        site.page_count,
        "pages",
        target_count=MILLION,
        max_seconds=900,
        max_gigabytes=8,
        note=note,
    )


def _compare_kernels(context, site):
    """Yield the CPU time of learning against the same with each compiled kernel replaced by a stock library's."""
    log = write_table([site.generate_clicks()], context.directory / "log.tsv")
    cpu_seconds = {name: [] for name in category_kernels.VARIANTS}
    with context.open_temporary_plugin() as plugin:
        _index_site(plugin, site)
        plugin.learn("categories", log)  # Warm-up: compiles the kernels.
        for _ in range(context.scale.run_count):
            for name, use_variant in category_kernels.VARIANTS.items():
                with use_variant():
                    cpu_seconds[name].append(measure_call(plugin.learn, "categories", log).cpu_seconds)
    actual, size = median_low(cpu_seconds.pop(category_kernels.COMPILED)), f"{site.page_count:,} pages"
    limits = {
        "threshold": MIN_KERNEL_SPEEDUP,
        "target_size": format_target_size(MAX_KERNEL_PAGES, site.page_count, "pages"),
    }
    for name, seconds in cpu_seconds.items():
        yield Row("Learn categories: CPU time", "Python", size, actual, "s", name, median_low(seconds), **limits)


def _index_site(plugin, site):
    """Write directly to a generation, with synthetic vectors and profiles instead of computed ones."""
    generations = Generations(plugin.store, "pages")
    generation = generations.create("building", {"encoder": plugin.encoder.fingerprint, "texts": "generated"})

    def send_batch(start):
        writes = [
            BulkOperation(document["id"], document) for document in site.generate_documents(start, start + BATCH_SIZE)
        ]
        write_bulk_or_raise(plugin.store.engine, generation.write_alias, writes, require_alias=True)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(send_batch, range(0, site.page_count, BATCH_SIZE)))
    generations.promote(generation)


def _measure_hub_query(pages):
    """Return the microseconds of CPU per page."""
    site = [Page(id=str(n), category=CATEGORIES[n // 10 % 20] if n % 10 == 0 else None) for n in range(pages)]
    log = pl.DataFrame({"item": [page.id for page in site]})
    log = log.with_columns(user=pl.lit("bot"), query=pl.lit("news"), action=pl.lit("click"))

    def learn():
        corpus = Corpus.from_batches([(site, [None] * pages)], Clicks.from_frames([log]))
        labels = encode_provided_labels(corpus)
        train_model(
            corpus, *labels, (), lambda texts: decode_vectors([None] * len(texts)), partial(ignore_progress, "")
        )

    return 1e6 * measure_call(learn).cpu_seconds / pages


def _compare_svm(context):
    file = next(
        file for file in context.data.find_files("categories", "pages.jsonl.gz") if "html" in next(read_rows(file))
    )
    pages = list(read_rows(file))
    pages = random.Random(0).sample(pages, min(len(pages), context.scale.html_pages))
    expected = dict(line.split("\t") for line in file.with_name("answers.tsv").read_text().splitlines())
    test_indices = [n for n, page in enumerate(pages) if page["id"] in expected]

    def measure(classify):
        classify(pages[:100])
        measurement = measure_call(classify, pages)
        pair = [expected[pages[n]["id"]] for n in test_indices], [measurement.result[n] for n in test_indices]
        return measurement.cpu_seconds, "/".join(
            f"{100 * f1_score(*pair, average=mean):.1f}" for mean in ("micro", "macro")
        )

    runs = [(measure(_classify_pages), measure(svm.classify_pages)) for _ in range(context.scale.run_count)]
    (actual, actual_f1), (baseline_result, baseline_f1) = map(median_low, zip(*runs, strict=True))
    size, note = f"{len(pages):,} pages of {file.parent.name}", f"CPU time; micro/macro F1 {actual_f1} vs {baseline_f1}"
    baseline = "BeautifulSoup + scikit-learn"
    return Row(
        "Virtual-document SVM, from HTML",
        "Python",
        size,
        actual,
        "s",
        baseline,
        baseline_result,
        threshold=2,
        note=note,
    )


def _classify_pages(rows):
    def parse_batch(batch):
        pages = (parse_html_page(row["html"], id=row["id"], url=row["url"]) for row in batch)
        labelled = [replace(page, category=row.get("category")) for page, row in zip(pages, batch, strict=True)]
        return labelled, [None] * len(batch)

    corpus = Corpus.from_batches(
        (parse_batch(rows[start : start + BATCH_SIZE]) for start in range(0, len(rows), BATCH_SIZE)),
        Clicks.from_frames([]),
    )
    categories, labels = encode_provided_labels(corpus)
    documents = hstack([corpus.documents["text"], corpus.documents["contexts"]], "csr")
    predicted, _ = predict_from_documents(documents, np.arange(len(rows)), len(categories), "SVM", labels)
    return [categories[label] for label in predicted]
