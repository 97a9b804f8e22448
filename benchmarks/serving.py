"""`esplugin serve` in a subprocess, and HTTP clients for it."""

import asyncio
import re
import subprocess
import time
from contextlib import contextmanager

import aiohttp
import msgspec

from benchmarks.latency import Timing, split_warm_up
from benchmarks.measurement import ESPLUGIN

CLIENT_COUNT = 8
_JSON_HEADERS = {"content-type": "application/json"}


@contextmanager
def run_service(plugin, command=(ESPLUGIN,)):
    """Start the service on `plugin.prefix`, and yield its process and URL once it is ready."""
    arguments = [*command, "serve", "--port", "0", "--prefix", plugin.prefix]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.findall(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


async def send_request(session, url, body=None, **params):
    """Send a GET, or a POST of `body`. Return the milliseconds until the last byte, the status and the payload."""
    method, data = ("GET", None) if body is None else ("POST", msgspec.json.encode(body))
    start_time = time.perf_counter()
    async with session.request(method, url, data=data, params=params, headers=_JSON_HEADERS) as response:
        payload = await response.read()
    elapsed = 1000 * (time.perf_counter() - start_time)
    return elapsed, response.status, msgspec.json.decode(payload) if response.status == 200 else payload


async def send_checked_request(session, url, body=None, *, allow_timeout=False, **params):
    """Return the milliseconds and payload of a request. Raise `RuntimeError` if it fails."""
    elapsed, status, payload = await send_request(session, url, body, **params)
    if status != 200 or (payload.get("reason") == "engine_unavailable" and not allow_timeout):
        raise RuntimeError(f"{url} returned status {status}: {payload}")
    return elapsed, payload


async def send_concurrently(client_count, requests, send):
    """Send `requests` from `client_count` closed-loop clients."""
    requests = iter(requests)

    async def run_client():
        for request in requests:
            await send(request)

    await asyncio.gather(*(run_client() for _ in range(client_count)))


async def measure_under_load(url, calls):
    """Time `calls`, each a body and parameters. A timeout counts towards latency, but not throughput."""
    (warm_up, timed_calls), samples, timed_out = split_warm_up(calls), [], []

    async def send(request):
        elapsed, payload = await send_checked_request(session, url, request[0], allow_timeout=True, **request[1])
        samples.append((elapsed, bool(payload.get("ads"))))
        timed_out.append(payload.get("reason") == "engine_unavailable")

    async with aiohttp.ClientSession() as session:
        await send_concurrently(CLIENT_COUNT, warm_up, send)
        start_time = time.perf_counter()
        await send_concurrently(CLIENT_COUNT, timed_calls, send)
        completed_count = len(timed_calls) - sum(timed_out[len(warm_up) :])
        return Timing.from_samples(samples[len(warm_up) :], completed_count / (time.perf_counter() - start_time))
