"""The command `upgrade`."""

from typer import Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.options import JsonOption
from esplugin.cli.output import print_json

commands = Typer()


@commands.command("upgrade")
@with_connection_options
def upgrade_prefix(as_json: JsonOption = False) -> None:
    """Convert the indices of an older release, in place."""
    with open_plugin(progress=True) as plugin:
        result = plugin.upgrade()
    if as_json:
        print_json([result])
    elif result.previous_format == result.format:
        print(f"Nothing to do: the prefix {result.prefix} has no index older than format {result.format}.")
    else:
        print(f"Upgraded the prefix {result.prefix} from format {result.previous_format} to {result.format}.")
