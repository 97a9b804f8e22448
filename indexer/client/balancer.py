"""Round-robin node selection with dead-node backoff, by Elastic's `NodePool`."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from elastic_transport import BaseNode, NodePool
from elastic_transport.client_utils import url_to_node_config

_UNAVAILABLE_STATUSES = (502, 503, 504)


class NodeBalancer:
    """Distributes requests over `node_urls`. Thread-safe."""

    def __init__(self, node_urls: Sequence[str]) -> None:
        configs = {url_to_node_config(url, use_default_ports_for_scheme=True) for url in node_urls}
        self._pool = NodePool(list(configs), BaseNode)
        self._nodes_by_url = {node.base_url: node for node in self._pool.all()}
        self._lock = threading.Lock()  # `NodePool` iterates over its live nodes without one.

    @contextmanager
    def select_node(self) -> Iterator[str]:
        """Yield the next live node's URL, and mark that node dead if the block raises `OSError`."""
        with self._lock:
            node = self._pool.get()
        try:
            yield node.base_url
        except OSError:
            with self._lock:
                self._pool.mark_dead(node)
            raise

    def record_status(self, node_url: str, status: int) -> None:
        """Mark the node live or dead by the HTTP `status` of its response."""
        mark_node = self._pool.mark_dead if status in _UNAVAILABLE_STATUSES else self._pool.mark_live
        with self._lock:
            mark_node(self._nodes_by_url[node_url])
