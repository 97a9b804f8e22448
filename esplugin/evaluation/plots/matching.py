"""Plots the rankers' precision against recall."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from esplugin.evaluation.matching import BASELINE_NAME, RankerMetrics
from esplugin.evaluation.plots import save_figure
from esplugin.evaluation.ranking_metrics import RECALL_LEVELS


def draw_precision_recall(results: Sequence[RankerMetrics], file: Path) -> None:
    """Save each ranker's interpolated precision-recall curve to `file`."""
    figure = Figure(figsize=(7, 4.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    for result, marker in zip(results, "os^Dvx", strict=False):
        label = f"{result.ranker} (MAP {result.measures['MAP']:.3f})"
        is_baseline = result.ranker == BASELINE_NAME
        colour, line_style = ("0.4", "--") if is_baseline else (None, "-")
        axes.plot(
            RECALL_LEVELS,
            result.precision,
            marker=marker,
            markersize=4,
            color=colour,
            linestyle=line_style,
            label=label,
        )
    axes.set(xlabel="Recall", ylabel="Interpolated precision", xlim=(-0.02, 1.02), ylim=(0, 1.02))
    axes.set_title(f"Precision and recall over {results[0].judged:,} judged requests")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    save_figure(figure, file)
