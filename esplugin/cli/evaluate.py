"""The command group `evaluate`, and `evaluate matching`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.input_options import InputOptions, with_text_input_options
from esplugin.cli.options import JsonOption, PagesFileOption, PlotOption, QueriesFileOption
from esplugin.cli.output import print_json, print_table

commands = Typer(name="evaluate", help="Evaluate on your own data, against baselines.", no_args_is_help=True)


@commands.command("matching")
@with_connection_options
@with_text_input_options
def evaluate_matching(
    *,
    judgments: Annotated[Path, Argument(help="TREC qrels, or a table of query_id, ad_id and grade.")],
    pages: PagesFileOption = None,
    queries: QueriesFileOption = None,
    relevant_from: Annotated[int, Option(metavar="GRADE", help="The minimum grade that counts as relevant.")] = 1,
    topic_only: Annotated[
        bool, Option("--topic-only", help="Ignore intentions, sentiment and brand safety, for topical judgments.")
    ] = False,
    plot: PlotOption = Path("precision-recall.png"),
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Compare the rankers and stock BM25 on your judgments."""
    from esplugin.evaluation.plots.matching import draw_precision_recall

    with open_plugin(progress=True) as plugin:
        results = plugin.evaluate_matching(
            judgments, pages=pages, queries=queries, relevant_from=relevant_from, topic_only=topic_only, **input_options
        )
    if as_json:
        print_json(results)
    else:
        rows = [[result.ranker, *(f"{value:.3f}" for value in result.measures.values())] for result in results]
        print_table(["ranker", *results[0].measures], rows)
        if tones := results[0].by_tone:
            print("\nAccuracy of the first ad, by the kind of page:")
            rows = [
                [result.ranker, *(f"{group.accuracy:.3f}" for group in result.by_tone.values())] for result in results
            ]
            print_table(["ranker", *(f"{tone} ({group.pages:,})" for tone, group in tones.items())], rows)
    draw_precision_recall(results, plot)
    if not as_json:
        print(f"\nMeans over {results[0].judged:,} judged {'pages' if pages else 'queries'}. The curves are in {plot}.")
