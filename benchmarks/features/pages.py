"""Profiling and indexing of long pages, against embedding every sentence, and a profile's cost per request.

The ads come from the pages' own set. The baseline runs our 8-bit model on every core, and neither classifies nor
searches.
"""

from benchmarks.inputs import corpus
from benchmarks.inputs.data import write_rows
from benchmarks.latency import build_latency_row, run_interleaved
from benchmarks.measurement import measure_call, measure_command
from benchmarks.rows import Row
from indexer.client.search import get_sources
from indexer.text.sentences import split_sentences

MAX_PROFILE_SLOWDOWN = 1.15


def run_benchmark(context):
    pages = list(corpus.generate_long_pages(context.data, context.scale.long_page_count))
    size = f"{len(pages):,} pages of {corpus.LONG_PAGE_WORDS} words"

    def build_rate_row(title, interface, measurement, **fields):
        note = f"{1000 * measurement.cpu_seconds / len(pages):.1f} ms of our CPU a page"
        return Row(title, interface, size, len(pages) / measurement.seconds, "/s", note=note, **fields)

    with context.open_temporary_plugin() as plugin:
        plugin.index("ads", context.data.find_first_set("matching", "site.jsonl.gz") / "ads.jsonl.gz")
        list(plugin.profile([page | {"title": "Warm up"} for page in pages[: len(pages) // 5]]))
        profiled = measure_call(lambda: list(plugin.profile(pages)))
        yield build_rate_row("Profile pages", "Python", profiled, threshold=25, target=60)
        reference = _measure_sentence_rate(plugin.encoder, pages[::2])
        yield build_rate_row(
            "Profile pages", "Python", profiled, baseline="embedding every sentence", baseline_value=reference
        )
        yield build_rate_row("Index pages", "Python", measure_call(plugin.index, "pages", pages))
        yield build_rate_row("Index pages again, unchanged", "Python", measure_call(plugin.index, "pages", pages))
        file = write_rows((page | {"title": f"{page['title']}."} for page in pages), context.directory / "pages.jsonl")
        yield build_rate_row("Index pages", "command", measure_command(plugin, "index", "pages", file))

        stored = get_sources(plugin.store.engine, plugin.store.get_name("pages"), [page["id"] for page in pages])
        yield _measure_requests(context, plugin, "any page", list(stored))
        if avoiding := [key for key, page in stored.items() if "avoid" in page["match_params"]]:
            yield _measure_requests(context, plugin, "a page with complaints", avoiding)


def _measure_sentence_rate(encoder, pages):
    texts = [page["text"] for page in pages]
    passages = [text[start:end] for text in texts for start, end in split_sentences(text, 0, len(text))]
    return len(pages) / measure_call(encoder.encode, passages).seconds


def _measure_requests(context, plugin, description, keys):
    implementations = {
        "whole": lambda key: plugin.match(page=key).ads,
        "topic": lambda key: plugin.match(page=key, topic_only=True).ads,
    }
    with_profile, topic_only = run_interleaved(
        implementations, [keys[n % len(keys)] for n in range(context.scale.request_count)]
    ).values()
    size = f"{len(keys):,} pages"
    return build_latency_row(
        f"Match {description} by its profile",
        "Python",
        size,
        with_profile,
        "by topic",
        topic_only,
        threshold=1 / MAX_PROFILE_SLOWDOWN,
    )
