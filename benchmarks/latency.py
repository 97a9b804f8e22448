"""Latency of several implementations on the same requests, interleaved in random order to cancel drift."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.measurement import measure_call
from benchmarks.rows import Row
from benchmarks.table import format_number

CLIENT_COUNT = 4


@dataclass(frozen=True)
class Timing:
    """Latency percentiles in milliseconds, with the fill rate and throughput."""

    p50: float
    p99: float
    fill_rate: float
    """The fraction of responses that were not empty."""
    rate: float | None = None
    """Requests per second, with concurrent clients."""

    @classmethod
    def from_samples(cls, samples, rate=None):
        """Summarize `samples`, each a request's milliseconds and whether its response was non-empty."""
        milliseconds, fill_rate = zip(*samples, strict=True)
        return cls(*np.percentile(milliseconds, [50, 99]).tolist(), float(np.mean(fill_rate)), rate)


def split_warm_up(requests):
    """Return the first third of `requests` for warm-up, and the rest for timing."""
    return requests[: len(requests) // 3], requests[len(requests) // 3 :]


def run_interleaved(implementations, requests, *, concurrent=()):
    """Return each implementation's `Timing`. Those named in `concurrent` are also measured for throughput."""
    rng, samples = random.Random(0), {name: [] for name in implementations}
    for request in requests:
        for name in rng.sample(list(implementations), len(implementations)):
            measurement = measure_call(implementations[name], request)
            samples[name].append((1000 * measurement.seconds, bool(measurement.result)))
    timings = {name: Timing.from_samples(split_warm_up(values)[1]) for name, values in samples.items()}
    with ThreadPoolExecutor(CLIENT_COUNT) as executor:
        for name in concurrent:
            timed_requests = split_warm_up(requests)[1]
            seconds = measure_call(
                lambda func, batch: list(executor.map(func, batch)), implementations[name], timed_requests
            ).seconds
            timings[name] = replace(timings[name], rate=len(timed_requests) / seconds)
    return timings


def build_latency_row(title, interface, size, actual, baseline, reference, *, with_fill_rate=True, **targets):
    """Return the row that compares two timings."""
    notes = [f"p99 {format_number(actual.p99)} vs {format_number(reference.p99)} ms"]
    if actual.rate and reference.rate:
        notes.append(f"{format_number(actual.rate)} vs {format_number(reference.rate)}/s")
    if with_fill_rate:
        notes.append(f"with ads {actual.fill_rate:.0%} vs {reference.fill_rate:.0%}")
    return Row(title, interface, size, actual.p50, "ms", baseline, reference.p50, note="; ".join(notes), **targets)
