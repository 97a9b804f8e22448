"""A cluster of temporary nodes on loopback."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.support.engines import temporary_node

HEAP_SIZE = "512m"


@contextmanager
def start_cluster(node_count, **settings):
    """Yield the running nodes by name."""
    with ExitStack() as sockets:
        ports = [
            sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(node_count)
        ]
    names = [f"node{number}" for number in range(node_count)]
    shared_settings = settings | {
        "discovery.type": "zen",
        "discovery.seed_hosts": [f"127.0.0.1:{port}" for port in ports],
        "cluster.initial_cluster_manager_nodes": names,
    }
    with ExitStack() as stack:
        nodes = {
            name: stack.enter_context(
                temporary_node(heap=HEAP_SIZE, settings=shared_settings | {"node.name": name, "transport.port": port})
            )
            for name, port in zip(names, ports, strict=True)
        }
        with ThreadPoolExecutor(node_count) as threads:  # None is ready until most are.
            list(threads.map(lambda node: node.start(), nodes.values()))
        yield nodes
        for node in nodes.values():
            kill_node(node)


def get_cluster_url(nodes):
    return ",".join(node.get_status().url for node in nodes.values())


def kill_node(node):
    """Send SIGKILL, so that the node neither flushes nor leaves the cluster cleanly."""
    if pid := node.get_status().pid:
        os.killpg(pid, signal.SIGKILL)
