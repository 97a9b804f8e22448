"""Measures each feature against its baseline, and prints one Markdown table. Progress goes to standard error.

It uses the cluster in ESPLUGIN_URL, or else starts the local node. The inventories are retained for the next run.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import table
from benchmarks.context import SCALES, BenchmarkContext, Inventory
from benchmarks.inputs import synthetic_data
from benchmarks.inputs.data import DataSets
from benchmarks.rows import read_rows
from benchmarks.runner import FEATURES, INVENTORY_FEATURES, OPTIONAL_FEATURES, run_features
from esplugin import config
from esplugin.local_node.node import LocalNode

HEAP = "3g"
"""Sufficient for a million ads."""


def parse_arguments():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "data", nargs="?", type=Path, help="a directory of data sets (see benchmarks/inputs/data.py); default synthetic"
    )
    add("--only", nargs="+", choices=FEATURES, metavar="FEATURE", help=f"of {', '.join(FEATURES)}")
    add(
        "--size",
        choices=SCALES,
        default="large",
        help=f"default large; full takes hours and adds {', '.join(OPTIONAL_FEATURES)}",
    )
    add("--ads", nargs="+", type=Inventory.parse, metavar="[flat-]N", help="the inventories; flat has no keywords")
    add("--reload", action="store_true", help="load the inventories even if they look current")
    add("--rows", type=Path, metavar="FILE", help="append rows to this file, and print its earlier rows too")
    add("--release", metavar="PYTHON", help="for the feature release: an interpreter that has another release")
    add("--prefix", default="benchmark", help="the prefix of every index that is created")
    return parser.parse_args()


def select_features(options):
    names = set(
        options.only or FEATURES if options.only or options.size == "full" else {*FEATURES} - {*OPTIONAL_FEATURES}
    )
    if names & INVENTORY_FEATURES:
        names.add("inventory")
    return [name for name in FEATURES if name in names]


def main():
    options = parse_arguments()
    if options.data and not options.data.is_dir():
        sys.exit(f"data must be a directory, got {options.data}.")
    if not config.is_cluster_configured():
        print("Starting the local node. `esplugin engine stop` stops it.", file=sys.stderr)
        os.environ["ESPLUGIN_URL"] = LocalNode(config.get_node_directory(), heap=HEAP).start()
    scale = SCALES[options.size]
    with tempfile.TemporaryDirectory() as temporary_directory:
        data = DataSets(
            options.data or synthetic_data.write_data_sets(Path(temporary_directory, "data"), scale.synthetic_ad_count)
        )
        scale = replace(scale, inventories=options.ads or scale.inventories)
        context = BenchmarkContext(
            data, scale, options.prefix, Path(temporary_directory), options.reload, options.release
        )
        heading, file = (
            table.format_heading(generated=not options.data),
            options.rows or Path(temporary_directory, "rows.jsonl"),
        )
        file.touch()
        failed = run_features(context, select_features(options), file)
        rows = sorted(read_rows(file), key=lambda row: FEATURES.index(row.feature))
    print(heading, table.format_table(rows), *table.format_gaps(rows, failed), sep="\n\n")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
