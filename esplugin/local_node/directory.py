"""A local node's directory and state. It must import quickly, since every command without a URL reads it.

The node inherits a file lock and holds it for its lifetime. The kernel releases it however the node exits, so a
recorded process id is trusted only while the lock is held, and can't belong to a process that reused the id.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class NodeStatus:
    """The state of a local node, and the paths of its log and data."""

    running: bool
    url: str | None
    """None until the node is ready."""
    pid: int | None
    log: Path
    data: Path


def is_root() -> bool:
    """Return whether the effective user is root."""
    return os.geteuid() == 0


@contextmanager
def lock_file(file: Path) -> Iterator[int]:
    """Acquire an exclusive lock on `file`, blocking, and yield its descriptor.

    A child process that inherits the descriptor holds the lock until it exits.
    """
    descriptor = os.open(file, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


class NodeDirectory:
    """The files of one node under `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.config = self.path / "config"
        self.data = self.path / "data"
        self.logs = self.path / "logs"
        self.temporary = self.path / "tmp"
        self.ports_file = self.logs / "http.ports"
        """The file to which the node writes its address once it is listening."""
        self.log = self.path / "node.log"
        self.control_lock = self.path / "control.lock"
        """Held by the process that is starting or stopping the node."""
        self.liveness_lock = self.path / "life.lock"
        """Held by the node for its lifetime."""
        self._state_file = self.path / "node.json"

    def get_status(self) -> NodeStatus:
        """Return the node's status, without creating any file."""
        running = self._is_alive()
        try:
            state = json.loads(self._state_file.read_bytes()) if running else {}
        except FileNotFoundError:
            state = {}
        return NodeStatus(running, state.get("url"), state.get("pid"), self.log, self.data)

    def write_state(self, pid: int | None, url: str | None = None) -> None:
        """Atomically record the node's process id, and its URL once it is ready."""
        temporary_file = self._state_file.with_suffix(".new")
        temporary_file.write_text(json.dumps({"pid": pid, "url": url}))
        temporary_file.replace(self._state_file)

    def _is_alive(self) -> bool:
        try:
            with self.liveness_lock.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError, NotADirectoryError, PermissionError:
            pass  # No node of this user's has run here.
        return False
