"""Plugins whose requests a test can delay, corrupt or drop."""

import re
from functools import partial
from itertools import count

from esplugin import Plugin
from indexer.domain.errors import EngineError


def is_write(request):
    return bool(re.match(r"PUT|DELETE|POST .*/_(bulk|update|aliases|delete_by_query)\b", request))


def intercept_requests(plugin, interceptor):
    """Return a second plugin that calls `interceptor` with each request's `METHOD target` and a function to send it."""
    intercepted = Plugin(plugin.store.engine.url, prefix=plugin.store.prefix)
    channel = intercepted.store.engine._channel
    send = channel.send
    channel.send = lambda method, target, *arguments: interceptor(
        f"{method} {target}", partial(send, method, target, *arguments)
    )
    return intercepted


class BeforeRequestHook:
    """Runs `action` just before the first request that matches the pattern is delivered."""

    def __init__(self, pattern, action):
        self._pattern, self._action, self.has_run = pattern, action, False

    def __call__(self, request, deliver):
        if not self.has_run and re.search(self._pattern, request):
            self.has_run = True
            self._action()
        return deliver()


class DisconnectInjector:
    """Delivers `writes` writes, drops the response to the last, and then delivers nothing, not even the cleanup.

    To the engine this equals a client that is killed at any time before its next write.
    """

    def __init__(self, writes=None):
        self._max_write_count, self._write_counter = writes, count(1)
        self.write_count, self.is_disconnected = 0, False

    def __call__(self, request, deliver):
        if not self.is_disconnected:
            response = deliver()
            if is_write(request) and "-leases/" not in request:
                self.write_count = next(self._write_counter)
                self.is_disconnected |= self.write_count == self._max_write_count
            if not self.is_disconnected:
                return response
        raise EngineError("The client was cut off.")
