"""Runs each feature in its own process, so that it can neither slow another feature nor lose another's rows."""

import multiprocessing
import sys
import time
from importlib import import_module

import msgspec

from benchmarks import table

OPTIONAL_FEATURES = ("sizes", "shards", "floor", "gains", "window", "transport", "release", "soak")
"""Run only if selected by name, or at full size."""
FEATURES = (
    "inventory",
    "matching",
    "service",
    "commands",
    "export",
    "pause",  # After the other searches of the inventories, since it leaves them a second segment.
    "ads",
    "pages",
    "feeds",
    "spelling",
    "categories",
    "segments",
    *OPTIONAL_FEATURES,
)
INVENTORY_FEATURES = {"matching", "service", "commands", "export", "pause", "sizes", "window", "transport"}


def run_features(context, features, file):
    """Append the rows of `features` to `file`, and return the features that failed or were interrupted."""
    failed = []
    for index, feature in enumerate(features):
        print(f"\n{feature} ({index + 1} of {len(features)})", file=sys.stderr, flush=True)
        process = multiprocessing.get_context("spawn").Process(target=_run_feature, args=(context, feature, file))
        start_time = time.monotonic()
        process.start()
        try:
            process.join()
        except KeyboardInterrupt:  # The child received the signal too, and is cleaning up.
            process.join()
            return [*failed, *features[index:]]
        print(f"{feature} took {time.monotonic() - start_time:.0f} s", file=sys.stderr, flush=True)
        if process.exitcode:
            failed.append(feature)
    return failed


def _run_feature(context, feature, file):
    with file.open("ab", buffering=0) as output:
        for row in import_module(f"benchmarks.features.{feature}").run_benchmark(context):
            output.write(msgspec.json.encode(msgspec.structs.replace(row, feature=feature)) + b"\n")
            print(table.format_row(row), file=sys.stderr, flush=True)
