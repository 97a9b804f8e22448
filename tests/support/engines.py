"""Finds or starts the engine for a test run, and cleans up after a test."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path

from esplugin.local_node.node import LocalNode
from indexer.client.engine import Engine, build_path

SHORT_LIVED = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:-AlwaysPreTouch -XX:-UseG1GC -XX:+UseSerialGC "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
"""A test's node starts in half the time, and stops before Java's optimizing compiler would pay off."""
_TMPFS_DIRECTORY = Path("/dev/shm")


@contextmanager
def open_test_engine() -> Iterator[str]:
    """Yield the URL of the engine that the ESPLUGIN_TEST_* variables name, or of a temporary local node."""
    if url := os.environ.get("ESPLUGIN_TEST_URL"):
        yield url
    elif image := os.environ.get("ESPLUGIN_TEST_IMAGE"):
        with _start_container(image) as url:
            yield url
    else:
        with temporary_node() as node:
            yield node.start()


@contextmanager
def temporary_node(name: str = "node", **options: object) -> Iterator[LocalNode]:
    """Yield a node that is not started. It is outside pytest's directories, which the user `nobody` can't enter."""
    if version := os.environ.get("ESPLUGIN_TEST_VERSION"):
        options.setdefault("version", version)
    with tempfile.TemporaryDirectory(prefix="esplugin-test-", dir=_find_tmpfs_directory()) as home:
        node = LocalNode(Path(home, name), **{"port": 0, "java_options": SHORT_LIVED, **options})
        try:
            yield node
        finally:
            node.stop()


def _find_tmpfs_directory() -> Path | None:
    """Return a tmpfs with enough space, or None. On a disk, syncing cluster state takes half of a test's time."""
    return _TMPFS_DIRECTORY if _TMPFS_DIRECTORY.is_dir() and shutil.disk_usage(_TMPFS_DIRECTORY).free > 4e9 else None


@contextmanager
def _start_container(image: str) -> Iterator[str]:
    from testcontainers.community.elasticsearch import ElasticSearchContainer

    container = ElasticSearchContainer(image)
    container.with_env("discovery.type", "single-node").with_env("ES_JAVA_OPTS", "-Xms1g -Xmx1g")
    container.with_env("cluster.routing.allocation.disk.threshold_enabled", "false")
    with container:
        yield f"http://{container.get_container_host_ip()}:{container.get_exposed_port(container.port)}"


@contextmanager
def temporary_prefix(engine: Engine) -> Iterator[str]:
    """Yield a new prefix, then delete the indices and stored scripts under it."""
    prefix = f"test-{secrets.token_hex(4)}"
    yield prefix
    delete_indices(engine, prefix)
    delete_scripts(engine, prefix)


def delete_indices(engine: Engine, prefix: str) -> None:
    aliases = engine.request("GET", f"/{prefix}-*/_alias", params={"expand_wildcards": "all"})
    # The pattern also finds other indices, through their aliases.
    for names in batched((index for index in aliases if index.startswith(f"{prefix}-")), 40):
        engine.request("DELETE", build_path(",".join(names)), params={"ignore_unavailable": True})


def delete_scripts(engine: Engine, prefix: str) -> None:
    for script in get_stored_scripts(engine, prefix):
        engine.request("DELETE", build_path("_scripts", script), ignore_statuses=[404])


def get_stored_scripts(engine: Engine, prefix: str) -> dict[str, dict[str, str]]:
    params = {"filter_path": f"metadata.stored_scripts.{prefix}-*"}
    state = engine.request("GET", "/_cluster/state/metadata", params=params)
    return state.get("metadata", {}).get("stored_scripts", {})
