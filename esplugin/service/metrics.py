"""The Prometheus metrics of one service. They reveal no bids, spend or users."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from esplugin.tracking.event_logger import EventLogger

_LATENCY_BUCKETS_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    """The collectors, in a registry of their own so that several services can share a process."""

    def __init__(self, event_logger: EventLogger) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        request_histogram = Histogram(
            "esplugin_request_seconds",
            "Request latency",
            ["route", "status"],
            registry=registry,
            buckets=_LATENCY_BUCKETS_SECONDS,
        )
        decision_counter = Counter("esplugin_decisions", "Decisions by outcome", ["outcome"], registry=registry)
        event_counter = Counter("esplugin_events", "Events by outcome", ["action", "outcome"], registry=registry)
        # `labels` validates its arguments and takes a lock on every call.
        self.get_request_histogram = cache(request_histogram.labels)
        self.get_decision_counter = cache(decision_counter.labels)
        self.get_event_counter = cache(event_counter.labels)
        pending = Gauge("esplugin_decisions_waiting", "Decisions queued for the events index", registry=registry)
        pending.set_function(lambda: event_logger.pending_count)
        dropped = Gauge("esplugin_decisions_dropped", "Decisions dropped because the queue was full", registry=registry)
        dropped.set_function(lambda: event_logger.dropped_count)
