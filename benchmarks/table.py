"""Markdown formatting of the rows, and of the largest shortfalls among them."""

import os

from benchmarks.rows import LESS_IS_BETTER
from esplugin import Plugin

COLUMNS = (
    "What",
    "Interface",
    "Size",
    "esplugin",
    "Baseline",
    "Its value",
    "Ratio",
    "Threshold",
    "Target",
    "Verdict",
    "Notes",
)
_MAX_LISTED_ROWS = 5


def format_heading(generated):
    with Plugin() as plugin:
        engine = plugin.store.engine.server_info
    inputs = "**synthetic,** so the quality figures are not meaningful" if generated else "derived from real data sets"
    return (
        f"On {engine.name} {engine.version}, with {os.cpu_count()} cores. The inputs are {inputs}. "
        "A ratio is esplugin's improvement factor over the baseline. A request's time is the median; "
        "in the notes, esplugin's value comes first."
    )


def format_table(rows):
    return "\n".join([_format_cells(COLUMNS), "|---" * len(COLUMNS) + "|", *map(format_row, rows)])


def format_row(row):
    baseline_value, ratio = (
        ("", "") if row.baseline_value is None else (_format_value(row.baseline_value, row.unit), f"{row.ratio:.2f}x")
    )
    figures = (
        _format_value(row.value, row.unit),
        row.baseline,
        baseline_value,
        ratio,
        _format_target(row, row.threshold),
        _format_target(row, row.target),
    )
    return _format_cells([row.title, row.interface, row.size, *figures, get_verdict(row), row.note])


def get_verdict(row):
    if _misses_threshold(row):
        return f"**MISSED: {_format_margin(row)}**"
    if row.threshold is not None and not row.target_size:
        return "target met" if row.target is not None and row.compute_margin(row.target) >= 1 else "threshold met"
    comparison = "" if row.baseline_value is None else "*behind*" if _is_behind(row) else "ahead"
    return "; ".join(filter(None, [comparison, row.target_size and f"set for {row.target_size}"]))


def format_gaps(rows, failed):
    """Return the paragraphs that follow the table, each with its worst row first."""
    missed = sorted(filter(_misses_threshold, rows), key=lambda row: row.compute_margin(row.threshold))
    behind = sorted(filter(_is_behind, rows), key=lambda row: row.ratio)[:_MAX_LISTED_ROWS]
    sections = {
        "Failed or interrupted": failed,
        "Below the threshold": [f"{_format_name(row)}: {_format_margin(row)}" for row in missed],
        "Furthest behind a baseline, with no threshold": [f"{_format_name(row)}: {row.ratio:.2f}x" for row in behind],
    }
    return [f"{title}:\n" + "".join(f"\n- {item}" for item in items) for title, items in sections.items() if items]


def format_number(value):
    """Format `value` with three significant digits, or as an integer from 100 up."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _misses_threshold(row):
    return row.threshold is not None and not row.target_size and row.compute_margin(row.threshold) < 1


def _is_behind(row):
    return row.baseline_value is not None and row.ratio < 1 and (row.threshold is None or bool(row.target_size))


def _format_margin(row):
    percent = int(100 * row.compute_margin(row.threshold))  # Rounded down, so that a miss never reads 100%.
    return f"{percent}% of the threshold"


def _format_name(row):
    return f"{row.title} ({', '.join(filter(None, [row.interface, row.size]))})" + (
        row.baseline and f" against {row.baseline}"
    )


def _format_value(value, unit):
    return format_number(value) + (unit if unit[0] in "/%" else f" {unit}")


def _format_target(row, target):
    if target is None:
        return ""
    if row.baseline_value is not None:
        return f"≥ {format_number(target)}x"
    return f"{'≤' if row.unit in LESS_IS_BETTER else '≥'} {_format_value(target, row.unit)}"


def _format_cells(cells):
    return f"| {' | '.join(cells)} |"
