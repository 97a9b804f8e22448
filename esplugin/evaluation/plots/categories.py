"""Plots the comparison of link types and classification methods."""

from pathlib import Path

from matplotlib.figure import Figure

from esplugin.evaluation.categories import DEFAULT_METHOD, CategoryComparison
from esplugin.evaluation.plots import save_figure

_COLOURS = {"none": "0.55", "LI": "tab:orange", "LE": "tab:blue", DEFAULT_METHOD.links: "tab:green"}
_MEASURES = {"micro_f1": "Micro F1", "macro_f1": "Macro F1", "coverage": "Coverage, %"}


def draw_comparison(comparison: CategoryComparison, file: Path) -> None:
    """Save bar charts of each method's F1 and coverage to `file`. Implicit links are orange, explicit ones blue."""
    results = comparison.results
    figure = Figure(figsize=(11, 1.4 + 0.24 * len(results)), dpi=130, layout="constrained")
    panels = figure.subplots(1, len(_MEASURES), sharey=True)
    colours = [_COLOURS.get(result.links) or _COLOURS[result.links[:2]] for result in results]
    for axes, (measure, title) in zip(panels, _MEASURES.items(), strict=True):
        bars = axes.barh(range(len(results)), [getattr(result, measure) for result in results], color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
        axes.set(title=title, xlim=(0, 115), xticks=range(0, 101, 25), ylim=(len(results) - 0.4, -0.6))
        axes.spines[["top", "right"]].set_visible(False)
    names = [f"{result.links}: {result.document} ({result.classifier})" for result in results]
    panels[0].set_yticks(range(len(results)), [name.removeprefix("none: ") for name in names], fontsize=9)
    figure.suptitle(str(comparison))
    save_figure(figure, file)
