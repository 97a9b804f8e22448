"""The commands `learn spelling`, `spell` and `evaluate spelling`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.input_options import EncodingOption, InputOptions, with_log_input_options
from esplugin.cli.options import JsonOption, LogFilesArgument
from esplugin.cli.output import print_json, print_table
from indexer.domain.errors import InputError
from indexer.models.spelling.components import COMPONENTS

if TYPE_CHECKING:
    from indexer.models.spelling.speller import Suggestion

commands, learn_commands, evaluate_commands = Typer(), Typer(), Typer()

WordsOption = Annotated[Path | None, Option(metavar="FILE", help="Custom words, which are never corrected.")]


@learn_commands.command("spelling")
@with_connection_options
@with_log_input_options
def learn_spelling(
    *,
    logs: LogFilesArgument = None,
    words: WordsOption = None,
    without: Annotated[
        list[str] | None, Option(metavar="PART", help=f"A component to disable: {', '.join(COMPONENTS)}.")
    ] = None,
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Learn spelling from the query log and the indexed ads."""
    with open_plugin(progress=True) as plugin:
        report = plugin.learn("spelling", *logs or (), **input_options, words=words or (), without=without or ())
    if as_json:
        print_json([report])
    else:
        print(report)


@commands.command("spell")
@with_connection_options
def correct_spelling(
    query: Annotated[list[str] | None, Argument(metavar="[QUERY]", show_default=False)] = None,
    file: Annotated[Path | None, Option(metavar="FILE", help="One query per line.")] = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correct a query's spelling, or that of each line of a file."""
    if (query is None) == (file is None):
        raise InputError(f"Exactly one of QUERY or --file is required, got {'both' if file else 'neither'}.")
    with open_plugin() as plugin:
        if file:
            results = plugin.spell_all(_read_queries(file, encoding or "utf-8"))
        else:
            results = iter([plugin.spell(" ".join(query or ()))])
        if as_json:
            print_json(results)
        else:
            print_table(
                ["query", "suggestion", "confidence", "runners-up"], [_format_row(result) for result in results]
            )


@evaluate_commands.command("spelling")
@with_connection_options
@with_log_input_options
def evaluate_spelling(
    *,
    labelled: Annotated[Path, Argument(help="A table with the columns query and correction.")],
    logs: Annotated[
        list[Path] | None, Argument(metavar="[LOG]...", help="Default: the log that spelling was learned from.")
    ] = None,
    words: WordsOption = None,
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Measure the speller's accuracy, in full and with each component disabled."""
    with open_plugin(progress=True) as plugin:
        results = plugin.evaluate_spelling(*logs or (), **input_options, labelled=labelled, words=words or ())
    if as_json:
        print_json(results)
    else:
        valid, misspelled = results[0].valid_queries, results[0].misspelled_queries
        headings = ["% right", f"all ({valid + misspelled:,})", f"valid ({valid:,})", f"misspelled ({misspelled:,})"]
        rows = [[row.variant, *map(_format_percent, (row.all, row.valid, row.misspelled))] for row in results]
        print_table(headings, rows)


def _read_queries(file: Path, encoding: str) -> Iterator[str]:
    from indexer.readers.formats.files import read_lines

    return (line.rstrip("\r\n") for line in read_lines(file, encoding))


def _format_row(result: Suggestion) -> list[str]:
    runners_up = ", ".join(f"{candidate.text} ({candidate.confidence:.2f})" for candidate in result.runners_up)
    return [result.query, result.suggestion, f"{result.confidence:.2f}", runners_up]


def _format_percent(percent: float | None) -> str:
    return "" if percent is None else f"{percent:.1f}"
