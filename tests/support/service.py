"""A real service in a thread, and a client for it."""

import threading
from contextlib import contextmanager

import urllib3

from esplugin.service.app import Server
from esplugin.service.settings import ServiceSettings

TOKEN = "a-token-for-tests"


@contextmanager
def run_service(plugin, **settings):
    """Yield the service's URL. The default deadline is long, so that a loaded machine fails no test."""
    ready = threading.Event()
    server = Server(plugin, ServiceSettings(**{"port": 0, "deadline": 60} | settings), lambda url: ready.set())
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        assert ready.wait(120), "The service didn't start within 120 s."
        yield server.url
    finally:
        server.should_exit = True
        thread.join()


class ServiceClient:
    def __init__(self, url, token=None):
        self.url, self._pool = url, urllib3.PoolManager(retries=False, timeout=60, maxsize=16)
        self._headers = {"authorization": f"Bearer {token}"} if token else {}

    def send(self, method, path, headers=None, **options):
        return self._pool.request(method, self.url + path, headers=self._headers | (headers or {}), **options)

    def get(self, path, status=200, **fields):
        return _parse_response(self.send("GET", path, fields=fields), status)

    def post(self, path, status=200, **body):
        return _parse_response(self.send("POST", path, json=body), status)

    def send_event(self, decision, action, ad):
        """Return the reason why the event was ignored, or None if it was accepted."""
        [outcome] = self.post("/events", events=[{"decision": decision, "action": action, "ad": ad}])["outcomes"]
        assert outcome["accepted"] == (outcome["reason"] is None)
        return outcome["reason"]


def _parse_response(response, status):
    assert response.status == status, response.data
    return response.json()
