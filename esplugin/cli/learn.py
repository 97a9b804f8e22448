"""The command group `learn`, which has a subcommand for each learner."""

from typer import Context, Typer

from esplugin.cli.connection import PrefixOption, UrlOption, open_plugin, set_connection_options
from esplugin.cli.options import JsonOption
from esplugin.cli.output import print_json, print_text

commands = Typer(name="learn")


@commands.callback(invoke_without_command=True)
def learn_all(
    context: Context, as_json: JsonOption = False, url: UrlOption = None, prefix: PrefixOption = None
) -> None:
    """Learn spelling, categories or segments. With no subcommand, refit all from the events index."""
    set_connection_options(url, prefix)
    if context.invoked_subcommand:
        return
    with open_plugin(progress=True) as plugin:
        outcomes = plugin.learn_all()
    if as_json:
        print_json(outcomes)
    else:
        for outcome in outcomes:
            print_text(f"{outcome.sidecar}: {outcome.report or f'left as it was. {outcome.skipped}'}")
