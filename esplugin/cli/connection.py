"""`--url` and `--prefix`, and the `Plugin` that they select."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option

from esplugin.cli.option_groups import with_options
from indexer.domain.progress import ProgressReporter, ignore_progress

if TYPE_CHECKING:
    from esplugin.plugin import Plugin

UrlOption = Annotated[
    str | None, Option(metavar="URL", help="The cluster's URL. Default: ESPLUGIN_URL, or the local node.")
]
PrefixOption = Annotated[
    str | None, Option(metavar="NAME", help="The index name prefix. Default: ESPLUGIN_PREFIX, or esplugin.")
]

_connection_options: dict[str, str] = {}


def set_connection_options(url: UrlOption = None, prefix: PrefixOption = None) -> None:
    """Store the options that are set. They may precede or follow a subcommand, and the last value applies."""
    _connection_options.update({name: value for name, value in (("url", url), ("prefix", prefix)) if value})


def get_connection_option(name: str) -> str | None:
    """Return the last value of `--url` or `--prefix`, or None."""
    return _connection_options.get(name)


with_connection_options = with_options(set_connection_options)


@contextmanager
def open_plugin(*, progress: bool = False, cache_seconds: float = 0) -> Iterator[Plugin]:
    """Yield a `Plugin` for the connection options, and close it on exit.

    With `progress`, standard error shows progress bars, so print nothing until the plugin is closed.
    """
    from esplugin.plugin import Plugin

    with ExitStack() as stack:
        reporter: ProgressReporter = ignore_progress
        if progress:
            from esplugin.cli.progress import show_progress_bars

            reporter = stack.enter_context(show_progress_bars())
        plugin = Plugin(
            _connection_options.get("url"),
            prefix=_connection_options.get("prefix"),
            progress=reporter,
            cache_seconds=cache_seconds,
        )
        yield stack.enter_context(plugin)
