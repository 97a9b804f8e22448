"""The `esplugin` command. Each subcommand parses its options, calls the Python API once, and prints.

These modules defer their heavy imports, so that `--help` is fast.
"""

import io
import sys

import typer

from esplugin.cli import (
    categories,
    cluster,
    controls,
    demo,
    engine,
    evaluate,
    index,
    kibana,
    learn,
    match,
    profile,
    report,
    segments,
    service,
    spelling,
    upgrade,
)
from esplugin.cli.connection import PrefixOption, UrlOption, set_connection_options
from esplugin.cli.startup import configure_garbage_collector
from indexer.domain.errors import EngineError, InputError, NotFoundError, PluginError, RefusedError

EXIT_STATUSES: dict[type[PluginError], int] = {InputError: 2, NotFoundError: 3, RefusedError: 4, EngineError: 5}

# A traceback with its local variables could leak a password.
app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for learner_module in (spelling, categories, segments):
    learn.commands.add_typer(learner_module.learn_commands)
    evaluate.commands.add_typer(learner_module.evaluate_commands)
for command_module in (  # In the order of `--help`.
    *(demo, engine, index, match, profile, controls),
    *(learn, spelling, segments, evaluate),
    *(service, report, kibana, cluster, upgrade),
):
    app.add_typer(command_module.commands)


@app.callback()
def set_global_options(url: UrlOption = None, prefix: PrefixOption = None) -> None:
    """Contextual and search ads on the Elasticsearch that you already run."""
    set_connection_options(url, prefix)


def main() -> None:
    """Run the command in `sys.argv`. A `PluginError` is printed, and exits with its status in `EXIT_STATUSES`."""
    configure_garbage_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # For a terminal whose encoding lacks an ad's characters.
    try:
        app()
    except PluginError as error:
        from esplugin.cli.output import strip_control_characters

        print(f"esplugin: {strip_control_characters(str(error))}", file=sys.stderr)
        sys.exit(EXIT_STATUSES.get(type(error), 1))
