"""Commands for the local node."""

from typing import Annotated

from typer import Exit, Option, Typer

from esplugin.cli.options import JsonOption, PortOption
from esplugin.cli.output import print_json

commands = Typer(name="engine", help="Start and stop an OpenSearch node on this machine.", no_args_is_help=True)


def start_node(port: int | None, heap: str = "1g") -> str:
    """Start the local node, showing progress, and return its URL."""
    from esplugin.cli.progress import show_progress_bars
    from esplugin.config import get_node_directory
    from esplugin.local_node.node import LocalNode

    with show_progress_bars() as progress:
        progress("Starting the local node (the first time, this installs it)", None)
        return LocalNode(get_node_directory(), port=port, heap=heap).start()


@commands.command("start")
def start_engine(
    port: PortOption = None, heap: Annotated[str, Option(metavar="SIZE", help="The JVM heap size.")] = "1g"
) -> None:
    """Install the node if necessary, start it, and print its URL."""
    print(start_node(port, heap))


@commands.command("stop")
def stop_engine() -> None:
    """Stop the node. Its data is retained."""
    from esplugin.config import get_node_directory
    from esplugin.local_node.node import LocalNode

    LocalNode(get_node_directory()).stop()
    print("The local node is stopped.")


@commands.command("status")
def print_status(as_json: JsonOption = False) -> None:
    """Print whether the node is running. Exits with 1 if not."""
    from esplugin.config import get_node_directory
    from esplugin.local_node.node import LocalNode

    status = LocalNode(get_node_directory()).get_status()
    if as_json:
        print_json(
            [
                {
                    "running": status.running,
                    "url": status.url,
                    "pid": status.pid,
                    "data": str(status.data),
                    "log": str(status.log),
                }
            ]
        )
    else:
        state = f"running at {status.url or 'no address yet'}, as process {status.pid}" if status.running else "stopped"
        print(f"The local node is {state}.\nData: {status.data}\nLog:  {status.log}")
    if not status.running:
        raise Exit(1)
