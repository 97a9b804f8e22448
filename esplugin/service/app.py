"""The ASGI application, and the server on which `esplugin serve` runs it."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from functools import partial

import uvicorn
from litestar import Litestar
from litestar.datastructures import State

from esplugin.plugin import Plugin
from esplugin.service.auth import AccessControl
from esplugin.service.connections import (
    IDLE_TIMEOUT_SECONDS,
    ConnectionLimiter,
    LimitedProtocol,
    reserve_connection_limit,
)
from esplugin.service.context import ServiceContext
from esplugin.service.errors import EXCEPTION_HANDLERS
from esplugin.service.hooks import record_latency
from esplugin.service.periodic_tasks import run_periodic_tasks
from esplugin.service.request import ServiceRequest
from esplugin.service.routes import build_routers
from esplugin.service.settings import ServiceSettings
from indexer.domain.errors import RefusedError

CACHE_SECONDS = 1.0
"""How long the service's `Plugin` caches the parameters of pages and users. Ads are never cached."""

_TICKS_PER_SECOND = 10
_GRACEFUL_SHUTDOWN_SECONDS = 15


def create_app(plugin: Plugin, settings: ServiceSettings) -> Litestar:
    """Return the application. Its lifespan runs the periodic tasks."""
    context = ServiceContext(plugin, settings)

    @asynccontextmanager
    async def run_lifespan(app: Litestar) -> AsyncIterator[None]:
        with run_periodic_tasks(plugin, context.event_logger, settings), closing(context.executors):
            yield

    return Litestar(
        build_routers(),
        state=State({"context": context}),
        request_class=ServiceRequest,
        exception_handlers=EXCEPTION_HANDLERS,
        before_send=[record_latency],
        lifespan=[run_lifespan],
        openapi_config=None,
        logging_config=None,
        debug=False,  # This and the next would otherwise be read from the environment.
        pdb_on_exception=False,
    )


class Server(uvicorn.Server):
    """A Uvicorn server with connection limits."""

    def __init__(self, plugin: Plugin, settings: ServiceSettings, on_ready: Callable[[str], object]) -> None:
        """Bind the port, or raise `RefusedError`, before any model is loaded. `on_ready` is called with the URL."""
        self._on_ready = on_ready
        is_ipv6 = ":" in settings.host
        try:
            family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
            self._socket = socket.create_server((settings.host, settings.port), family=family)
        except (OSError, TypeError) as error:
            raise RefusedError(f"Can't listen on {settings.host}: {error}. Choose another --port or --host.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url_host = f"[{settings.host}]" if is_ipv6 else settings.host
        self.url = f"http://{url_host}:{self._socket.getsockname()[1]}"
        self._limiter = ConnectionLimiter(reserve_connection_limit(), AccessControl(settings).has_token)
        config = uvicorn.Config(
            create_app(plugin, settings),
            http=partial(LimitedProtocol, self._limiter),  # type: ignore[arg-type]
            ws="none",
            lifespan="on",
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=bool(settings.trusted_proxies),
            forwarded_allow_ips=list(settings.trusted_proxies),
            timeout_keep_alive=IDLE_TIMEOUT_SECONDS,
            timeout_graceful_shutdown=_GRACEFUL_SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Start serving on the bound socket, ignoring `sockets`, and call `on_ready`."""
        await super().startup([self._socket])
        if self.started:
            self._on_ready(self.url)

    async def on_tick(self, counter: int) -> bool:
        """Close timed-out connections once a second. Return whether the server should exit."""
        if counter % _TICKS_PER_SECOND == 0:
            self._limiter.close_expired()
        return await super().on_tick(counter)
