import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from benchmarks import table
from benchmarks.inputs.data import write_rows
from benchmarks.rows import Row


def build_row(value, unit, baseline_value=None, **fields):
    return Row(
        f"took {value}",
        "Python",
        "small",
        value,
        unit,
        "a baseline" if baseline_value else "",
        baseline_value,
        **fields,
    )


@pytest.mark.parametrize(
    ("measured", "verdict"),
    [
        (build_row(5, "ms", 12, threshold=2, target=3), "threshold met"),
        (build_row(4, "ms", 12, threshold=2, target=3), "target met"),
        (build_row(199.9, "/s", 100, threshold=2), "**MISSED: 99% of the threshold**"),
        (build_row(2, "s", threshold=1), "**MISSED: 50% of the threshold**"),
        (build_row(30, "/s", threshold=25, target=60), "threshold met"),
        (build_row(0, "faults", threshold=0), "threshold met"),
        (build_row(1, "faults", threshold=0), "**MISSED: 0% of the threshold**"),
        (build_row(3, "ms", 2, threshold=2, target_size="1,000 ads"), "*behind*; set for 1,000 ads"),
        (build_row(3, "/s", 2), "ahead"),
    ],
)
def test_get_verdict_respects_direction_of_unit(measured, verdict):
    assert table.get_verdict(measured) == verdict


def test_format_gaps_lists_worst_row_first():
    [missed] = table.format_gaps(
        [build_row(2, "s", threshold=1), build_row(0.5, "s", threshold=1), build_row(4, "s", threshold=1)], failed=[]
    )
    assert missed.splitlines()[2:] == [
        "- took 4 (Python, small): 25% of the threshold",
        "- took 2 (Python, small): 50% of the threshold",
    ]


def test_run_with_failing_feature_retains_other_rows(engine_url, prefix, tmp_path):
    (tmp_path / "matching/shop").mkdir(parents=True)
    write_rows([{"id": "1", "title": "Tent", "body": "warm and dry " * 30}], tmp_path / "matching/shop/ads.jsonl.gz")
    rows_file = tmp_path / "rows.jsonl"
    rows_file.write_bytes(msgspec.json.encode(build_row(7, "s", feature="soak")) + b"\n")
    options = ["--size", "tiny", "--only", "feeds", "gains", "--prefix", prefix, "--rows", rows_file]
    process = subprocess.run(
        [sys.executable, "-m", "benchmarks", tmp_path, *options],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"ESPLUGIN_URL": engine_url},
        capture_output=True,
        text=True,
    )
    lines = [line.split(" | ") for line in process.stdout.splitlines() if line.startswith("| ")]
    assert [cells[2] for cells in lines] == ["Size", "300 rows of TSV", "300 rows of XML", "small"], process.stderr
    assert {len(cells) for cells in lines} == {len(table.COLUMNS)}
    assert (process.returncode, "Failed or interrupted:\n\n- gains" in process.stdout) == (1, True)
    assert "matching/*/site.jsonl.gz" in process.stderr
