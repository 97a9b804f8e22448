"""Configuration of a local node's directory, and launch of its process."""

import json
import os
import pwd
import shutil
import stat
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from esplugin.local_node.directory import NodeDirectory, is_root, lock_file
from esplugin.local_node.distribution import Distribution
from indexer.domain.errors import EngineError

HOST = "127.0.0.1"

_DEFAULT_SETTINGS = {
    "cluster.name": "esplugin",
    "node.name": "local",
    "discovery.type": "single-node",
    "network.host": HOST,
    "transport.port": 0,
    "node.portsfile": True,
    # The default watermarks are percentages, which block writes on a laptop that has tens of gigabytes free.
    "cluster.routing.allocation.disk.watermark.low": "500mb",
    "cluster.routing.allocation.disk.watermark.high": "300mb",
    "cluster.routing.allocation.disk.watermark.flood_stage": "100mb",
    # Each prefix has its own templates, and by default OpenSearch compiles only 75 in five minutes.
    "script.context.template.max_compilations_rate": "1000/1m",
}
# Default JVM options that write inside the shared installation, or that fail on a path with a space.
_REMOVED_JVM_OPTIONS = ("gc.log", "HeapDump", "ErrorFile", "java.io.tmpdir")


def prepare_directory(directory: NodeDirectory) -> None:
    """Create the node's directory, writable only by the current user.

    Raise `EngineError` if another user owns it or if, under root, the user `nobody` can't traverse it.
    """
    ancestors = [directory.path, *directory.path.parents]
    existing = next(path for path in ancestors if path.exists())
    if is_root() and existing.stat().st_uid == 0 and existing != Path.home() and not any(existing.iterdir()):
        # As created by `mktemp -d`: private but empty, so allowing traversal exposes nothing.
        existing.chmod(existing.stat().st_mode | stat.S_IXOTH)
    for path in reversed(ancestors[: ancestors.index(existing)]):
        path.mkdir(exist_ok=True)
        path.chmod(0o711 if is_root() else 0o700)
    if directory.path.stat().st_uid != os.geteuid():
        raise EngineError(f"{directory.path} belongs to another user. Set ESPLUGIN_HOME to a directory that you own.")
    if is_root() and subprocess.run(["test", "-x", directory.path], **_get_account_arguments()).returncode != 0:
        raise EngineError(
            f"OpenSearch refuses to run as root, and the user `nobody` can't access {directory.path}. "
            "Unset ESPLUGIN_HOME, or set it to a directory that other users can traverse."
        )


def launch_node(
    directory: NodeDirectory, distribution: Distribution, settings: Mapping[str, Any], java_options: str
) -> None:
    """Start the node in its own session, so that it outlives the caller, and record its process id."""
    _write_configuration(directory, distribution, settings)
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "LC_ALL": "C.UTF-8",
        "OPENSEARCH_JAVA_HOME": str(distribution.java_home),
        "OPENSEARCH_PATH_CONF": str(directory.config),
        "OPENSEARCH_TMPDIR": str(directory.temporary),
        "OPENSEARCH_JAVA_OPTS": java_options,
        "JDK_JAVA_OPTIONS": f'"-Djava.io.tmpdir={directory.temporary}" "-XX:ErrorFile={directory.logs}/hs_err_%p.log"',
    }
    directory.write_state(pid=None)
    with lock_file(directory.liveness_lock) as liveness_descriptor, directory.log.open("wb") as log:
        process = subprocess.Popen(
            [distribution.home / "bin" / "opensearch"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=distribution.home,
            env=environment,
            pass_fds=[liveness_descriptor],
            start_new_session=True,
            **_get_account_arguments(),
        )
    directory.write_state(process.pid)
    threading.Thread(target=process.wait, daemon=True).start()  # Reaps the node, so a long-lived caller has no zombie.


def _write_configuration(directory: NodeDirectory, distribution: Distribution, overrides: Mapping[str, Any]) -> None:
    """Rewrite the configuration, and only then change its owner, so that root never writes where `nobody` can."""
    for stale_directory in (directory.config, directory.temporary):
        shutil.rmtree(stale_directory, ignore_errors=True)
    shutil.copytree(distribution.home / "config", directory.config)
    settings = {**_DEFAULT_SETTINGS, **overrides, "path.data": str(directory.data), "path.logs": str(directory.logs)}
    (directory.config / "opensearch.yml").write_text(json.dumps(settings, indent=2, ensure_ascii=False), "utf-8")
    options_file = directory.config / "jvm.options"
    retained_lines = [
        line
        for line in options_file.read_text().splitlines()
        if not any(option in line for option in _REMOVED_JVM_OPTIONS)
    ]
    options_file.write_text("\n".join(retained_lines) + "\n")
    for writable_directory in (directory.data, directory.logs, directory.temporary):
        writable_directory.mkdir(mode=0o700, exist_ok=True)
    directory.ports_file.unlink(missing_ok=True)
    _change_owner([*directory.config.rglob("*"), directory.config, directory.data, directory.logs, directory.temporary])


def _change_owner(paths: list[Path]) -> None:
    if account := _get_account_arguments():
        for path in paths:
            os.chown(path, account["user"], account["group"], follow_symlinks=False)


def _get_account_arguments() -> dict[str, Any]:
    """Return the `subprocess` arguments that drop root privileges, since OpenSearch refuses to run as root."""
    if not is_root():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
