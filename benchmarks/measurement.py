"""Time and memory of a call, a command or a subprocess. Memory is read from Linux's /proc."""

import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ESPLUGIN = str(Path(sys.executable).with_name("esplugin"))
_POLL_INTERVAL_SECONDS = 0.1


@dataclass(frozen=True)
class Measurement:
    """A call's result, with its wall-clock and CPU time."""

    result: Any
    seconds: float
    cpu_seconds: float
    """Of this process and its children, excluding the engine."""


def measure_call(func, *arguments, **options):
    """Call `func` with the arguments, and return its `Measurement`."""
    start_cpu_seconds, start_time = _get_cpu_seconds(), time.perf_counter()
    result = func(*arguments, **options)
    return Measurement(result, time.perf_counter() - start_time, _get_cpu_seconds() - start_cpu_seconds)


def measure_command(plugin, *arguments):
    """Time an `esplugin` command on the prefix of `plugin`, including start-up. The result is (output, peak MB)."""
    return measure_call(
        _run_with_peak_memory, [ESPLUGIN, *map(str, arguments)], os.environ | {"ESPLUGIN_PREFIX": plugin.store.prefix}
    )


def measure_cold_start(plugin, run_count, *arguments):
    """Return a command's low median in seconds, since the first run may have to fill disk caches."""
    return statistics.median_low(measure_command(plugin, *arguments).seconds for _ in range(run_count))


def run_in_subprocess(func, *arguments):
    """Return the result of `func` run in a new process, which isolates its peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(func, *arguments).result()


def read_memory_megabytes(field="VmHWM", process="self"):
    """Return a memory field of `process` in MB, by default the peak. `getrusage` would inherit the parent's."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def _get_cpu_seconds():
    return time.process_time() + sum(os.times()[2:4])


def _run_with_peak_memory(arguments, environment):
    peaks = [0.0]

    def poll_memory():
        with suppress(OSError, IndexError):  # The child has exited.
            while True:
                peaks.append(read_memory_megabytes(process=child.pid))
                time.sleep(_POLL_INTERVAL_SECONDS)

    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as child:
        threading.Thread(target=poll_memory, daemon=True).start()
        output, errors = child.communicate()
    if child.returncode:
        raise RuntimeError(f"{' '.join(arguments)} exited with status {child.returncode}:\n{errors}")
    return output, max(peaks)
