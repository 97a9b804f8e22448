"""The demo on the bundled sample."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from esplugin.cli.connection import UrlOption, get_connection_option
from esplugin.cli.engine import start_node
from esplugin.cli.match import print_decision
from esplugin.cli.options import PortOption
from indexer.domain.errors import InputError

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "sample"
_DEFAULT_PREFIX = "esplugin-demo"
"""Never ESPLUGIN_PREFIX, since the sample would replace the ads there."""
_PAGE_IDS = ("sourdough-first-loaf", "wanted-a-quiet-commute", "parking-consultation", "coach-crash-on-the-pass")
_QUERIES = ("cofee grinder", "my dog pulls on walks")
_USER_PERSONAS = {"u3": "a cyclist", "u7": "a gardener"}

commands = Typer()


@commands.command("demo")
def run_demo(
    port: PortOption = None,
    url: UrlOption = None,
    prefix: Annotated[
        str | None, Option(metavar="NAME", help=f"The index name prefix. Default: {_DEFAULT_PREFIX}.")
    ] = None,
) -> None:
    """Load a sample and show matches. Starts the local node unless a cluster is configured."""
    from esplugin.cli.progress import show_progress_bars
    from esplugin.config import is_cluster_configured, load_connection_config
    from esplugin.plugin import Plugin
    from indexer.client.connection import ConnectionConfig

    url, prefix = url or get_connection_option("url"), prefix or get_connection_option("prefix") or _DEFAULT_PREFIX
    if url and port is not None:
        raise InputError("--port is for the local node, and can't be combined with --url.")
    is_configured = is_cluster_configured()
    is_local = port is not None or not (url or is_configured)
    config = ConnectionConfig(start_node(port)) if is_local else load_connection_config(url)
    with show_progress_bars() as progress, Plugin(config, prefix=prefix, progress=progress) as plugin:
        ads = plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl")
        pages = plugin.index("pages", SAMPLE_DIRECTORY / "pages.jsonl")
        plugin.learn("spelling", SAMPLE_DIRECTORY / "query-counts.tsv")
        plugin.learn("categories", SAMPLE_DIRECTORY / "events.tsv")
        plugin.learn("segments", SAMPLE_DIRECTORY / "events.tsv")
        titles = {page["id"]: page["title"] for page in plugin.export("pages")}
        decisions = [(f"Page: {titles[page_id]}", plugin.match(page=page_id)) for page_id in _PAGE_IDS]
        decisions += [(f"Query: {text}", plugin.match(query=text)) for text in _QUERIES]
        decisions += [
            (f"Query: pump, from {persona}", plugin.match(query="pump", user=user))
            for user, persona in _USER_PERSONAS.items()
        ]
    print(f"Indexed {ads.loaded} ads and {pages.loaded} pages of a model-written sample, at {plugin.store.engine.url}.")
    for heading, decision in decisions:
        print(f"\n{heading}")
        print_decision(decision)
    options = f"--prefix {prefix}"
    if url or (is_local and is_configured):
        options += f" --url {config.url}"
    print(f'\nTry your own:   esplugin match {options} --query "rain jacket"')
    print(f"Look inside:    esplugin serve {options}, and open the address that it prints")
    if is_local:
        print("When finished:  esplugin engine stop")
