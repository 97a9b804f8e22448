"""The local node: OpenSearch on the loopback interface, for users who have no cluster."""

import os
import re
import signal
import socket
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from esplugin.local_node.directory import NodeDirectory, NodeStatus, lock_file
from esplugin.local_node.distribution import install_distribution
from esplugin.local_node.launch import HOST, launch_node, prepare_directory
from indexer.client.connection import ConnectionConfig
from indexer.domain.errors import EngineError, InputError

DEFAULT_PORT = 9280
"""Not 9200, which the user's own Elasticsearch may use."""
START_TIMEOUT_SECONDS = 180
STOP_TIMEOUT_SECONDS = 30
_POLL_INTERVAL_SECONDS = 0.1


class LocalNode:
    """Controls the node in `directory`.

    Port 0 selects a free port. The node runs until it is stopped, independently of the process that started it.
    `settings` are written to its opensearch.yml, and override the defaults.
    """

    def __init__(
        self,
        directory: Path,
        *,
        port: int | None = None,
        heap: str = "1g",
        version: str = "3.5.0",
        settings: Mapping[str, object] | None = None,
        java_options: str = "",
    ) -> None:
        if port is not None and not 0 <= port <= 65535:
            raise InputError(f"port must be from 0 to 65535, got {port}.")
        if not re.fullmatch(r"[1-9]\d*[mMgG]", heap):
            raise InputError(f"heap must be a size such as 512m or 2g, got {heap!r}.")
        self._directory = NodeDirectory(directory)
        self._port, self._version, self._settings = port, version, settings or {}
        self._java_options = f"-Xms{heap} -Xmx{heap} {java_options}"

    def start(self) -> str:
        """Install and start the node unless it is running, and return its URL once it is ready.

        Raise `EngineError` if it fails to start, or is already running on a port other than `port`.
        """
        try:
            prepare_directory(self._directory)
            with lock_file(self._directory.control_lock):
                url = self.get_status().url or self._start_process()
        except OSError as error:
            raise EngineError(f"Can't set up the local node in {self._directory.path}: {error}") from error
        if self._port and url != f"http://{HOST}:{self._port}":
            raise EngineError(f"The local node is already running at {url}. Stop it first to change its port.")
        return url

    def stop(self) -> None:
        """Stop the node if it is running. Its data is retained."""
        if self.get_status().running:
            with lock_file(self._directory.control_lock):
                self._stop_process()

    def get_status(self) -> NodeStatus:
        """Return the node's status, without creating any file."""
        return self._directory.get_status()

    def _start_process(self) -> str:
        try:
            if not self.get_status().running:  # Otherwise, wait for the node of an interrupted start.
                port = DEFAULT_PORT if self._port is None else self._port
                self._require_free_port(port)
                launch_node(
                    self._directory,
                    install_distribution(self._version),
                    {**self._settings, "http.port": port},
                    self._java_options,
                )
            url = self._wait_for_address()
            self._wait_for_shards(url)
        except BaseException:
            self._stop_process()
            raise
        self._directory.write_state(self.get_status().pid, url)
        return url

    def _stop_process(self) -> None:
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            if pid := self.get_status().pid:
                with suppress(ProcessLookupError):
                    os.killpg(pid, signal_number)
            deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
            while time.monotonic() < deadline:
                if not self.get_status().running:
                    return
                time.sleep(_POLL_INTERVAL_SECONDS)
        raise self._build_error("did not stop after SIGKILL")

    def _require_free_port(self, port: int) -> None:
        """Fail immediately if `port` is in use. The node would take many seconds to detect that."""
        try:
            socket.create_server((HOST, port)).close()
        except OSError as error:
            reason = f"can't listen on port {port} ({os.strerror(error.errno or 0)})"
            with self._directory.log.open("a") as log:
                print(f"The node {reason}.", file=log)
            raise self._build_error(f"{reason}. Choose another with `esplugin engine start --port N`") from error

    def _wait_for_address(self) -> str:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not self._directory.ports_file.exists():
            if not self.get_status().running:
                raise self._build_error(f"exited while starting: {self._read_last_error()}")
            if time.monotonic() > deadline:
                raise self._build_error(f"didn't start within {START_TIMEOUT_SECONDS} s")
            time.sleep(_POLL_INTERVAL_SECONDS)
        return f"http://{HOST}:{int(self._directory.ports_file.read_text().rpartition(':')[2])}"

    def _wait_for_shards(self, url: str) -> None:
        from indexer.client.engine import create_client

        with closing(create_client(ConnectionConfig(url, timeout=START_TIMEOUT_SECONDS + 10))) as engine:
            params = {"wait_for_status": "yellow", "wait_for_no_initializing_shards": "true"}
            try:
                # Tolerate a timeout: a damaged index causes one, and only a running node can delete that index.
                engine.request("GET", "/_cluster/health", params=params | {"timeout": "60s"}, ignore_statuses=[408])
            except EngineError as error:
                raise self._build_error(f"started but failed its health check: {error}") from error

    def _read_last_error(self) -> str:
        lines = [line.strip() for line in self._directory.log.read_text(errors="replace").splitlines() if line.strip()]
        error_lines = [line for line in lines if re.search(r"Exception[:\[]|Error:|[Hh]eap\b(?! size \[)", line)]
        return (error_lines or lines or ["the log is empty"])[-1][:300]

    def _build_error(self, reason: str) -> EngineError:
        return EngineError(f"The local node {reason.rstrip('.')}. Its log is {self._directory.log}")
