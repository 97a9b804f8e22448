import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from esplugin.config import get_node_directory, load_connection_config
from esplugin.local_node.directory import NodeDirectory
from esplugin.local_node.node import LocalNode
from indexer.client.connection import ConnectionConfig
from indexer.client.engine import create_client
from indexer.domain.errors import EngineError, InputError
from tests.support.engines import temporary_node


def send_request(url, *arguments, **options):
    with closing(create_client(ConnectionConfig(url))) as engine:
        return engine.request(*arguments, **options)


def test_node_starts_once_recovers_from_kill_and_stops(monkeypatch):
    """A single scenario, because each start takes many seconds."""
    with temporary_node("my home/node", heap="512m") as node:
        with ThreadPoolExecutor() as pool:
            [url] = set(pool.map(lambda _: node.start(), range(2)))
        initial_status = node.get_status()
        assert (initial_status.running, initial_status.url) == (True, url)

        [info] = send_request(url, "GET", "/_nodes/http,transport,process")["nodes"].values()
        addresses = info["http"]["bound_address"] + info["transport"]["bound_address"]
        assert {address.rpartition(":")[0] for address in addresses} == {"127.0.0.1"}
        assert info["process"]["id"] == initial_status.pid

        monkeypatch.setenv("ESPLUGIN_HOME", str(initial_status.data.parents[1]))
        monkeypatch.setenv("ESPLUGIN_API_KEY", "for-another-cluster")
        assert load_connection_config() == ConnectionConfig(url)
        with pytest.raises(EngineError, match="already running"):
            LocalNode(get_node_directory(), port=1).start()

        send_request(url, "PUT", "/kept/_doc/1", {"n": 1})
        os.kill(initial_status.pid, signal.SIGKILL)
        deadline = time.monotonic() + 30
        while node.get_status().running and time.monotonic() < deadline:
            time.sleep(0.05)
        with pytest.raises(EngineError, match="esplugin engine start"):
            load_connection_config()

        assert send_request(node.start(), "GET", "/kept/_doc/1")["_source"] == {"n": 1}
        node.stop()
        assert (node.get_status().running, node.get_status().url, node.get_status().pid) == (False, None, None)
        assert "closed" in initial_status.log.read_text()


def test_start_with_port_in_use_reports_port_and_log():
    with socket.create_server(("127.0.0.1", 0)) as listener, temporary_node(port=listener.getsockname()[1]) as node:
        with pytest.raises(EngineError, match=f"port {listener.getsockname()[1]}.*--port") as error_info:
            node.start()
        assert str(node.get_status().log) in str(error_info.value)


def test_start_with_crash_reports_reason_and_log():
    with temporary_node(heap="1m") as node:
        with pytest.raises(EngineError, match=r"exited while starting: .*heap") as error_info:
            node.start()
        assert str(node.get_status().log) in str(error_info.value)
        assert not node.get_status().running


def test_stop_with_stale_pid_does_not_signal_unrelated_process(tmp_path):
    blocking_command = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(blocking_command, stdin=subprocess.PIPE, start_new_session=True) as unrelated_process:
        directory = NodeDirectory(tmp_path)
        directory.liveness_lock.touch()
        directory.write_state(unrelated_process.pid, "http://stale.example")
        LocalNode(tmp_path).stop()
        assert LocalNode(tmp_path).get_status().url is None
    assert unrelated_process.returncode == 0


def test_status_of_unstarted_node_creates_no_files(tmp_path):
    node = LocalNode(tmp_path / "node")
    node.stop()
    assert not node.get_status().running
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("options", [{"port": 70000}, {"heap": "lots"}, {"version": "1.0"}])
def test_node_with_invalid_options_raises_input_error(options):
    with pytest.raises(InputError), temporary_node(**options) as node:
        node.start()
