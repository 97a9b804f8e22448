"""Plots the segments' click lift against reach."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from esplugin.evaluation.plots import save_figure
from esplugin.evaluation.segments import CONTROL_METHOD, LiftResult

_MARKERS = {"auto": "o", "fixed": "s", "top-up": "^", "none": "x"}


def draw_lift(results: Sequence[LiftResult], file: Path) -> None:
    """Save a plot to `file`, with a curve for each method's weights and a point for each refinement's tags."""
    figure = Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    methods = dict.fromkeys(result.method for result in results)
    colours = {method: f"C{index}" for index, method in enumerate(methods)} | {CONTROL_METHOD: "0.4"}
    for result in results:
        colour, line_style = colours[result.method], "--" if result.method == CONTROL_METHOD else "-"
        if result.curve:
            label = f"{result.method} ({result.lift:.2f} at {result.reach:.0%})"
            axes.plot(*zip(*result.curve, strict=True), color=colour, linestyle=line_style, label=label)
        else:
            axes.plot(result.reach, result.lift, _MARKERS[result.refinement], color=colour, markersize=5)
    for refinement, marker in _MARKERS.items():
        axes.plot([], [], marker, color="black", markersize=5, label=f"tags: {refinement}")
    axes.axhline(1, color="black", linewidth=0.5)
    axes.set(xlabel="Reach: the audience's share of an ad's users", ylabel="Click lift", xlim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_title(f"Click lift on {results[0].ads:,} later, new ads")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(frameon=False, loc="outside right upper")
    save_figure(figure, file)
