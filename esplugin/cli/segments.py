"""The commands `learn segments`, `segments` and `evaluate segments`."""

from pathlib import Path
from typing import Annotated, cast

from typer import Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.input_options import InputOptions, with_log_input_options
from esplugin.cli.options import JsonOption, LogFilesArgument, PlotOption
from esplugin.cli.output import print_json, print_table
from indexer.domain.errors import InputError
from indexer.models.segments.options import INSTALLED_METHODS, METHODS, Method, Options, Refinement

commands, learn_commands, evaluate_commands = Typer(), Typer(), Typer()

_DEFAULT_OPTIONS = Options()
SegmentCountOption = Annotated[int, Option("--segments", metavar="N", help="The maximum number of segments.")]
ThresholdOption = Annotated[float, Option(metavar="WEIGHT", help="The threshold of the fixed refinement.")]
MinSizeOption = Annotated[int, Option(metavar="USERS", help="The minimum size of a segment.")]
SeedOption = Annotated[int, Option(metavar="N", help="The random seed.")]


@learn_commands.command("segments")
@with_connection_options
@with_log_input_options
def learn_segments(
    *,
    logs: LogFilesArgument = None,
    update: Annotated[bool, Option("--update", help="Fold the log's users into the existing segments.")] = False,
    segment_count: SegmentCountOption = _DEFAULT_OPTIONS.segments,
    method: Annotated[Method, Option(help="The algorithm; lda is the paper's.")] = _DEFAULT_OPTIONS.method,
    refine: Annotated[
        Refinement, Option(help="How users get tags beyond their primary segment.")
    ] = _DEFAULT_OPTIONS.refine,
    threshold: ThresholdOption = _DEFAULT_OPTIONS.threshold,
    min_size: MinSizeOption = _DEFAULT_OPTIONS.min_size,
    seed: SeedOption = _DEFAULT_OPTIONS.seed,
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Group users by what they search for and click."""
    options = Options(
        segments=segment_count, method=method, refine=refine, threshold=threshold, min_size=min_size, seed=seed
    )
    if update and options != _DEFAULT_OPTIONS:
        name, value = next(option for option in vars(options).items() if option not in vars(_DEFAULT_OPTIONS).items())
        raise InputError(f"--update must not be combined with fitting options, got --{name.replace('_', '-')} {value}.")
    with open_plugin(progress=True) as plugin:
        sources = logs or []
        result = (
            plugin.fold_in(*sources, **input_options)
            if update
            else plugin.learn("segments", *sources, **input_options, **vars(options))
        )
    if as_json:
        print_json([result])
    else:
        print(result)


@commands.command("segments")
@with_connection_options
def list_segments(as_json: JsonOption = False) -> None:
    """List the user segments, with their top queries and ads."""
    with open_plugin() as plugin:
        live_segments = plugin.segments()
    if as_json:
        print_json(live_segments)
    else:
        rows = [
            [
                segment.id,
                segment.label,
                f"{segment.size:,}",
                ", ".join(segment.top_queries[:3]),
                ", ".join(segment.top_ads[:3]),
            ]
            for segment in live_segments
        ]
        print_table(["segment", "label", "users", "top queries", "top ads"], rows)


@evaluate_commands.command("segments")
@with_connection_options
@with_log_input_options
def evaluate_segments(
    *,
    logs: LogFilesArgument = None,
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="|".join(METHODS), help="Repeatable. Default: all installed."),
    ] = None,
    later: Annotated[
        float, Option(metavar="FRACTION", help="The fraction of clicks to hold out, latest first.")
    ] = 0.25,
    min_clickers: Annotated[
        int, Option(metavar="USERS", help="The minimum number of users who clicked a new ad.")
    ] = 10,
    segment_count: SegmentCountOption = _DEFAULT_OPTIONS.segments,
    threshold: ThresholdOption = _DEFAULT_OPTIONS.threshold,
    min_size: MinSizeOption = _DEFAULT_OPTIONS.min_size,
    seed: SeedOption = _DEFAULT_OPTIONS.seed,
    plot: PlotOption = Path("lift.png"),
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Measure the segments' click lift on a log's later, new ads."""
    from esplugin.evaluation.plots.segments import draw_lift

    with open_plugin(progress=True) as plugin:
        results = plugin.evaluate_segments(
            *logs or (),
            **input_options,
            methods=cast(list[Method], methods) or INSTALLED_METHODS,
            later=later,
            min_clickers=min_clickers,
            segments=segment_count,
            threshold=threshold,
            min_size=min_size,
            seed=seed,
        )
    if as_json:
        print_json(results)
    else:
        rows = [
            [result.method, result.refinement, str(result.segments), f"{result.lift:.2f}", f"{100 * result.reach:.1f}"]
            for result in results
        ]
        print_table(["method", "audience by", "segments", "lift", "reach %"], rows)
    draw_lift(results, plot)
    if not as_json:
        print(f"\nOver {results[0].ads:,} later, new ads. No targeting has a lift of 1. The curves are in {plot}.")
