"""The service's background tasks: reloading the key and the models, flushing decisions and pruning expired events."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from esplugin.plugin import Plugin
from esplugin.service import memory
from esplugin.service.settings import ServiceSettings
from esplugin.tracking.event_logger import EventLogger
from indexer.client.engine import request_deadline
from indexer.domain.errors import PluginError
from indexer.storage import events
from indexer.storage.retention import get_retention_days, set_retention_days
from indexer.storage.store import Store

_STARTUP_TIMEOUT_SECONDS = 5.0
_SHUTDOWN_TIMEOUT_SECONDS = 5.0
_MAX_RETRY_INTERVAL_SECONDS = 60.0
_LOG_INTERVAL_SECONDS = 60.0

_logger = logging.getLogger("esplugin")


class RateLimitedLogger:
    """Logs a recurring error at most once a minute."""

    def __init__(self, message: str) -> None:
        self._message = message
        self._next_log_time = 0.0

    def log_error(self, error: Exception) -> None:
        """Log the message and `error`, with a traceback unless it is a `PluginError`."""
        if time.monotonic() >= self._next_log_time:
            self._next_log_time = time.monotonic() + _LOG_INTERVAL_SECONDS
            _logger.warning("%s: %s", self._message, error, exc_info=not isinstance(error, PluginError))


class _PeriodicTask:
    def __init__(self, func: Callable[[], object], interval_seconds: float, error_message: str) -> None:
        self._func, self._interval_seconds = func, interval_seconds
        self._error_logger = RateLimitedLogger(error_message)

    def run_once(self) -> bool:
        """Call the function, and return whether it succeeded."""
        try:
            self._func()
        except Exception as error:  # No error may prevent the next run.
            self._error_logger.log_error(error)
            return False
        return True

    def run_until(self, stop_event: threading.Event) -> None:
        retry_seconds = min(self._interval_seconds, _MAX_RETRY_INTERVAL_SECONDS)
        while not stop_event.wait(self._interval_seconds if self.run_once() else retry_seconds):
            pass


@dataclass
class _Retention:
    store: Store
    pending_days: int | None
    """The period from the settings, until it is stored. It is stored once, so a later change is preserved."""

    def store_period(self) -> None:
        if (days := self.pending_days) is not None:
            previous_days = get_retention_days(self.store)
            set_retention_days(self.store, days)
            if previous_days and previous_days > days:
                _logger.warning("The retention period is now %d days, and was %d.", days, previous_days)
            self.pending_days = None

    def prune_events(self) -> None:
        self.store_period()
        events.delete_expired(self.store)


@contextmanager
def run_periodic_tasks(plugin: Plugin, event_logger: EventLogger, settings: ServiceSettings) -> Iterator[None]:
    """Run the tasks in threads while the context is open, and flush the queued decisions on exit.

    The models are loaded on entry if the engine is available. If it isn't, the service still starts.
    """
    memory.set_malloc_thresholds()
    retention = _Retention(plugin.store, settings.retention_days)
    key_task = _PeriodicTask(lambda: event_logger.get_cipher(reload=True), 1.0, "Can't read the key for decision ids")
    model_task = _PeriodicTask(plugin.warm, 1.0, "Can't load the current models")
    flush_task = _PeriodicTask(event_logger.flush, 0.5, "Can't log the queued decisions")
    retention_task = _PeriodicTask(retention.store_period, 1.0, "Can't store the retention period")
    prune_task = _PeriodicTask(retention.prune_events, 3600, "Can't prune expired events")
    memory_task = _PeriodicTask(memory.release_free_memory, 10.0, "Can't release free memory")
    start_time = time.monotonic()
    with request_deadline(_STARTUP_TIMEOUT_SECONDS):
        retention_task.run_once()
        key_task.run_once()
    if time.monotonic() - start_time < _STARTUP_TIMEOUT_SECONDS:
        model_task.run_once()
    stop_event = threading.Event()
    tasks = (key_task, model_task, flush_task, retention_task, prune_task, memory_task)
    threads = [threading.Thread(target=task.run_until, args=[stop_event], daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop_event.set()
        deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_SECONDS
        with request_deadline(_SHUTDOWN_TIMEOUT_SECONDS):
            flush_task.run_once()
        for thread in threads:
            thread.join(deadline - time.monotonic())
