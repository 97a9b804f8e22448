"""Parsing a product feed, against its whole load with --no-vectors.

Parsing is everything before the spool: reading, validating and building each ad.
"""

from itertools import islice

from benchmarks.context import MILLION
from benchmarks.inputs import feed
from benchmarks.measurement import measure_call, read_memory_megabytes, run_in_subprocess
from benchmarks.rows import Row, format_target_size
from indexer.domain.records import Ad
from indexer.readers import Dialect, Entry, RecordReader, Supplement

SUPPLEMENT = {"default_bid": 0.4, "advertiser": "Shop"}


def run_benchmark(context):
    files = {"TSV": context.directory / "feed.tsv", "XML": context.directory / "feed.xml"}
    for count in context.scale.feed_rows:
        feed.write_feeds(feed.generate_products(context.data, count), *files.values())
        for file_format, file in files.items():
            yield from _measure_feed(context, file, count, f"{count:,} rows of {file_format}")


def _measure_feed(context, file, count, size):
    parsed, peak = run_in_subprocess(_parse_feed, file, count)
    seconds, loading_peak = run_in_subprocess(_index_feed, context, file)
    note = f"{parsed.cpu_seconds / count * 1e6:.0f} µs of CPU a row; "
    note += f"peak {parsed.result:.0f} MB after a tenth of the rows, "
    note += f"{peak:.0f} after all, and {loading_peak:.0f} in the load"
    baseline = "the whole load, with no vectors", count / seconds
    targets = {"threshold": 4, "target_size": format_target_size(MILLION, count, "rows")}
    yield Row("Parse a feed", "Python", size, count / parsed.seconds, "/s", *baseline, note=note, **targets)


def _index_feed(context, file):
    with context.open_temporary_plugin() as plugin:
        return measure_call(plugin.index, "ads", file, vectors=False, **SUPPLEMENT).seconds, read_memory_megabytes()


def _parse_feed(file, count):
    """Return the measurement, whose result is the peak memory after a tenth of the rows, and the final peak."""
    reading = RecordReader(Ad, {}, Dialect(), Supplement(**SUPPLEMENT))
    is_accepted = (isinstance(entry, Entry) for entry in reading.iter_entries([(file, None)]))

    def read():
        first, early_peak = sum(islice(is_accepted, count // 10)), read_memory_megabytes()
        if first + sum(is_accepted) != count:
            raise RuntimeError(f"Some rows of {file} were rejected.")
        return early_peak

    return measure_call(read), read_memory_megabytes()
