"""The commands `index`, `delete`, `rollback` and `export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.controls import print_shared_id
from esplugin.cli.input_options import InputOptions, with_record_input_options
from esplugin.cli.options import CsvOption, JsonOption
from esplugin.cli.output import print_csv, print_json, print_table, print_text, strip_control_characters
from indexer.domain.errors import InputError

if TYPE_CHECKING:
    from indexer.indexing.builder import IndexResult
    from indexer.indexing.dry_run import DryRunResult

RecordKindArgument = Annotated[Literal["ads", "pages"], Argument(metavar="ads|pages")]

commands = Typer()

_MAX_LISTED_IDS = 20
_FILES_HELP = "JSON Lines, CSV, TSV or Excel; Google's and Microsoft's campaign files; product feeds; HTML files."


@commands.command("index")
@with_connection_options
@with_record_input_options
def index_records(
    *,
    kind: RecordKindArgument,
    files: Annotated[list[Path] | None, Argument(help=_FILES_HELP)] = None,
    from_index: Annotated[str | None, Option(metavar="NAME", help="Read an existing index on this cluster.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Validate and summarize the input without loading it.")] = False,
    negatives: Annotated[list[Path] | None, Option(metavar="FILE", help="A file of negative keywords.")] = None,
    bids: Annotated[Path | None, Option(metavar="FILE", help="Bids by id, family, brand or category.")] = None,
    default_bid: Annotated[str | None, Option(metavar="BID", help="The bid of ads that have none.")] = None,
    advertiser: Annotated[str | None, Option(metavar="NAME", help="The advertiser of ads that have none.")] = None,
    update: Annotated[bool, Option("--update", help="Upsert by id, instead of rebuilding the index.")] = False,
    partial: Annotated[bool, Option("--partial", help="With --update, don't retire ads that are missing.")] = False,
    force: Annotated[bool, Option("--force", help="Accept an empty input, or far fewer records than before.")] = False,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Load the valid rows, and write the others to a file.")
    ] = False,
    rejects: Annotated[Path, Option(metavar="DIRECTORY", help="The output directory of --skip-bad.")] = Path(),
    no_vectors: Annotated[bool, Option("--no-vectors", help="Use lexical matching only, with no embeddings.")] = False,
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Rebuild or update the ads or the pages."""
    from esplugin import FromIndex
    from esplugin.api.inventory import AdOptions

    sources: list[Path | FromIndex] = [*(files or ())]
    if from_index:
        sources.append(FromIndex(from_index))
    ad_options = AdOptions(bids=bids, default_bid=default_bid, advertiser=advertiser, negatives=negatives or ())
    if dry_run:
        with open_plugin(progress=True) as plugin:
            summary = plugin.survey(kind, *sources, **input_options, **ad_options)
        if as_json:
            print_json([summary])
        else:
            _print_dry_run_result(summary, kind)
        if summary.rejected and not skip_bad:
            bad_rows = _format_count(summary.rejected, "bad row")
            raise InputError(f"{bad_rows} would stop the run; --skip-bad loads the others.")
        return
    with open_plugin(progress=True) as plugin:
        result = plugin.index(
            kind,
            *sources,
            update=update,
            partial=partial,
            force=force,
            vectors=not no_vectors,
            skip_bad=skip_bad,
            rejects=rejects,
            **input_options,
            **ad_options,
        )
    if as_json:
        print_json([result])
    else:
        _print_index_result(result, kind, is_update=update)


@commands.command("delete")
@with_connection_options
def delete_record(
    kind: Annotated[Literal["ad", "page", "user"], Argument(metavar="ad|page|user")],
    record_id: Annotated[str, Argument(metavar="ID")],
) -> None:
    """Delete an ad, a page, or all of a user's data."""
    with open_plugin(progress=True) as plugin:
        ads = plugin.find_ads(record_id) if kind == "ad" else []
        plugin.delete(kind, record_id)
    print_text(f"Deleted the {kind} {record_id}.")
    print_shared_id(ads, record_id)


@commands.command("rollback")
@with_connection_options
def roll_back_index(kind: RecordKindArgument) -> None:
    """Restore the generation that preceded the last rebuild."""
    with open_plugin(progress=True) as plugin:
        generation = plugin.rollback(kind)
    print(f"{generation} is live. Roll back again to undo this.")


@commands.command("export")
@with_connection_options
def export_records(
    kind: Annotated[Literal["ads", "pages", "users", "queries"], Argument(metavar="ads|pages|users|queries")],
    as_json: Annotated[bool, Option("--json", help="Print JSON Lines, which is the default.")] = False,
    as_csv: CsvOption = False,
) -> None:
    """Print the ads, pages, users or queries as JSON Lines or CSV."""
    with open_plugin() as plugin:
        rows = plugin.export(kind)
        if as_csv:
            print_csv(rows, kind)
        else:
            print_json(rows)


def _print_index_result(result: IndexResult, kind: str, *, is_update: bool) -> None:
    verb = "Updated" if is_update else "Indexed"
    print(f"{verb} {_format_count(result.loaded, kind.removesuffix('s'))} in {result.generation}.")
    if result.rejected:
        print(f"Skipped {_format_count(result.rejected, 'bad row')}: see {result.rejects_file}.")
    if result.overridden_count:
        overridden_ads = _format_count(result.overridden_count, "ad")
        print(f"A pause, resume or bid still stands on {overridden_ads}; `reset` undoes it.")
    qualified_ids = [f"{file_id} is now {ad_id}" for ad_id, file_id in result.qualified_ids.items()]
    for heading, lines in (
        ("Ids that another advertiser already has", qualified_ids),
        ("Retired (paused), since they have left their campaign or feed", result.retired_ids),
        ("Deleted ads that the input brought back", result.restored_ids),
        ("Overrides that ended, since the file's value changed", result.expired_override_ids),
    ):
        _print_list(heading, lines[:_MAX_LISTED_IDS], len(lines) - _MAX_LISTED_IDS, ", which --json lists")
    _print_list("Notes", result.notes)


def _print_dry_run_result(result: DryRunResult, kind: str) -> None:
    headings = ["source", "format", kind]
    if kind == "ads":
        headings += ["keywords", "negatives"]
    rows = [
        [source.source, source.format, f"{source.records:,}", f"{source.keywords:,}", f"{source.negatives:,}"]
        for source in result.sources
    ]
    print_table(headings, [row[: len(headings)] for row in rows])
    counts = {"paused": result.paused, "out of stock": result.out_of_stock, "outside their dates": result.out_of_date}
    ineligible = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    records = _format_count(result.records, kind.removesuffix("s"))
    print(f"\n{records} would be loaded{f': {ineligible}' if ineligible else ''}. Nothing was changed.")
    _print_list("Notes", result.notes)
    unread_columns = [f"{source.source}: {', '.join(source.unread)}" for source in result.sources if source.unread]
    _print_list("Columns that have no effect", unread_columns)
    _print_list("Bad rows", result.faults, result.rejected - len(result.faults))


def _print_list(heading: str, lines: Sequence[str], omitted_count: int = 0, omission_hint: str = "") -> None:
    if omitted_count > 0:
        lines = [*lines, f"and {omitted_count:,} more{omission_hint}"]
    if lines:
        print(strip_control_characters("\n  ".join([f"\n{heading}", *lines])), flush=True)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
