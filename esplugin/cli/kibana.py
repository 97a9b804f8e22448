"""The command `kibana`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.options import JsonOption
from esplugin.cli.output import print_json, print_text

commands = Typer()


@commands.command("kibana")
@with_connection_options
def import_kibana_objects(
    kibana_url: Annotated[
        str | None,
        Argument(metavar="KIBANA_URL", help="Append /s/NAME to select a space. Default: ESPLUGIN_KIBANA_URL."),
    ] = None,
    file: Annotated[
        Path | None, Option(metavar="FILE.ndjson", help="Write the saved objects to a file, for manual import.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Import data views, searches and a dashboard into Kibana."""
    with open_plugin() as plugin:
        result = plugin.kibana(kibana_url, file)
    if as_json:
        print_json([result])
        return
    summary = f"{result.data_views} data views, {result.searches} saved searches and a dashboard"
    if result.file:
        print_text(f"Wrote {summary} to {result.file}. Import it under Stack Management > Saved Objects.")
    if result.dashboard:
        print_text(f"Imported {summary}: {result.dashboard}")
