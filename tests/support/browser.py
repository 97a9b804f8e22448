"""Chromium, for the inspector's tests."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
"""These restrict the browser's network access to the test's own server."""


@contextmanager
def launch_chromium():
    """Yield a browser. If none is installed, fail when ESPLUGIN_TEST_BROWSER is set, and otherwise skip the test."""
    configured_name = os.environ.get("ESPLUGIN_TEST_BROWSER")
    executable = next(filter(None, map(shutil.which, [configured_name] if configured_name else EXECUTABLE_NAMES)), None)
    if executable is None and configured_name:
        pytest.fail(f"ESPLUGIN_TEST_BROWSER names {configured_name}, which isn't installed.", pytrace=False)
    if executable is None:
        pytest.skip("The inspector's tests need Chromium. Install it, or name a Chrome in ESPLUGIN_TEST_BROWSER.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=OFFLINE_FLAGS) as browser,
    ):
        yield browser
