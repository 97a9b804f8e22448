"""The command that runs the HTTP service."""

from contextlib import suppress
from typing import Annotated

from typer import Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.config import get_service_token

commands = Typer()


@commands.command()
@with_connection_options
def serve(
    port: Annotated[int, Option(help="0 selects a free port.")] = 8280,
    host: Annotated[str, Option(metavar="ADDRESS", help="A non-loopback address needs ESPLUGIN_TOKEN.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A public hostname that callers with no token may use.")
    ] = None,
    deadline: Annotated[float, Option(metavar="SECONDS", help="A match that takes longer returns no ads.")] = 1.0,
    retention_days: Annotated[
        int | None, Option(help="Store this as the prefix's retention period for users, queries and decisions.")
    ] = None,
    trusted_proxy: Annotated[
        list[str] | None, Option(metavar="ADDRESS", help="A proxy, or a network, whose X-Forwarded-For is trusted.")
    ] = None,
    public_attribute: Annotated[
        list[str] | None, Option(metavar="NAME", help="An attribute that callers with no token may see and filter by.")
    ] = None,
) -> None:
    """Serve the HTTP API and the inspector, and count clicks."""
    import gc
    import logging

    from esplugin.service.app import CACHE_SECONDS, Server
    from esplugin.service.settings import ServiceSettings

    settings = ServiceSettings(
        host=host,
        port=port,
        token=get_service_token(),
        allowed_hosts=allow_host or (),
        deadline=deadline,
        retention_days=retention_days,
        trusted_proxies=trusted_proxy or (),
        public_attributes=public_attribute or (),
    )

    def on_ready(url: str) -> None:
        gc.freeze()  # Otherwise full collections, which traverse every module and model, delay matches.
        print(f"Serving at {url} (the API is at {url}/docs)", flush=True)

    logging.basicConfig(format="%(asctime)s %(message)s")
    with open_plugin(cache_seconds=CACHE_SECONDS) as plugin, suppress(KeyboardInterrupt):
        Server(plugin, settings, on_ready).run()
