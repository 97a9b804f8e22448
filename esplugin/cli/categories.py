"""The `learn categories` and `evaluate categories` commands."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.input_options import InputOptions, with_log_input_options
from esplugin.cli.options import JsonOption, LogFilesArgument, PlotOption
from esplugin.cli.output import print_json, print_table

if TYPE_CHECKING:
    from esplugin.evaluation.categories import CategoryComparison
    from indexer.learners.categories.trainer import CategoryReport

learn_commands, evaluate_commands = Typer(), Typer()

_MAX_PRINTED_CATEGORIES, _MIN_PRINTED_SIGNAL_FRACTION = 15, 0.05
_LINK_DESCRIPTIONS = {
    "LI1": "one user's clicks for one query",
    "LI2": "anyone's clicks for one query",
    "LE1": "hyperlinks in",
    "LE2": "hyperlinks out",
    "LE3": "hyperlinks either way",
}


@learn_commands.command("categories")
@with_connection_options
@with_log_input_options
def learn_categories(
    *,
    logs: LogFilesArgument = None,
    taxonomy: Annotated[
        Path | None, Option(metavar="FILE", help="Category names, one a line, or the IAB Content Taxonomy TSV.")
    ] = None,
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Label every page and ad, from the pages that have a category."""
    with open_plugin(progress=True) as plugin:
        report = plugin.learn("categories", *logs or (), **input_options, taxonomy=taxonomy)
    if as_json:
        print_json([report])
    else:
        _print_report(report)


@evaluate_commands.command("categories")
@with_connection_options
@with_log_input_options
def evaluate_categories(
    *,
    logs: LogFilesArgument = None,
    folds: Annotated[int, Option(metavar="N", help="The number of cross-validation folds.")] = 3,
    plot: PlotOption = Path("categories.png"),
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Compare the link types and classification methods by cross-validation."""
    from esplugin.evaluation.plots.categories import draw_comparison

    with open_plugin(progress=True) as plugin:
        comparison = plugin.evaluate_categories(*logs or (), **input_options, folds=folds)
    if as_json:
        print_json([comparison])
    else:
        _print_comparison(comparison)
    draw_comparison(comparison, plot)
    if not as_json:
        print(f"The chart is in {plot}.")


def _print_report(report: CategoryReport) -> None:
    print(report)
    if not report.pages:
        return
    if non_page_click_count := report.clicks - report.page_clicks:
        print(f"Another {non_page_click_count:,} clicks were on ads, or on pages that aren't indexed.")
    if report.accuracy is not None:
        print(f"Of the given labels, {report.accuracy:.1%} were predicted correctly when held out.")
    if signals := [
        f"{name} ({fraction:.0%})"
        for name, fraction in report.signals.items()
        if fraction >= _MIN_PRINTED_SIGNAL_FRACTION
    ]:
        print(f"The strongest signals: {', '.join(signals).replace(': ', ' by ')}.")
    print("The same model labels the ads that have no category, and later pages.")
    print()
    print_table(
        ["category", "pages"],
        [[name, f"{count:,}"] for name, count in islice(report.categories.items(), _MAX_PRINTED_CATEGORIES)],
    )
    if len(report.categories) > _MAX_PRINTED_CATEGORIES:
        print(f" and {len(report.categories) - _MAX_PRINTED_CATEGORIES:,} more")


def _print_comparison(comparison: CategoryComparison) -> None:
    def format_scores(*scores: float | None, scale: int = 1) -> list[str]:
        return ["" if score is None else f"{scale * score:.1f}" for score in scores]

    print_table(
        ["links", "from", "count", "pages linked, %", "same category, %"],
        [
            [
                row.links,
                _LINK_DESCRIPTIONS[row.links],
                f"{row.count:,}",
                *format_scores(row.coverage, row.consistency, scale=100),
            ]
            for row in comparison.links
            if row.count
        ],
    )
    print(f"\nRandom links would join pages of the same category {comparison.chance:.1%} of the time.\n")
    print_table(
        ["links", "document", "method", "micro F1", "macro F1", "covered, %", "micro there", "macro there"],
        [
            [
                row.links,
                row.document,
                row.classifier,
                *format_scores(row.micro_f1, row.macro_f1, row.coverage, row.covered_micro_f1, row.covered_macro_f1),
            ]
            for row in comparison.results
        ],
    )
    print(f"\nOver {comparison}.")
