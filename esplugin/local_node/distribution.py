"""OpenSearch and Java from conda-forge, installed once per user and shared by that user's nodes."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from esplugin.local_node.directory import is_root, lock_file
from indexer.domain.errors import EngineError, InputError

JAVA_VERSIONS = {"3.5.0": "25", "2.19.1": "21"}
"""The newest LTS Java for each OpenSearch version. 2.x needs the security manager, which Java 24 removed."""


@dataclass(frozen=True)
class Distribution:
    """The paths of an installation under a conda prefix."""

    prefix: Path

    @property
    def home(self) -> Path:
        """The OpenSearch home directory."""
        return self.prefix / "libexec" / "opensearch"

    @property
    def java_home(self) -> Path:
        """The Java home directory."""
        return self.prefix / "lib" / "jvm"


def install_distribution(version: str) -> Distribution:
    """Install OpenSearch `version` unless it is already installed, and return its paths.

    Concurrent callers wait on a lock. An interrupted installation is deleted and repeated.
    """
    if version not in JAVA_VERSIONS:
        raise InputError(f"version must be {' or '.join(JAVA_VERSIONS)}, got {version!r}.")
    cache_directory = Path("/var/cache/esplugin") if is_root() else platformdirs.user_cache_path("esplugin")
    distribution = Distribution(cache_directory / f"opensearch-{version}")
    completion_marker = distribution.prefix / ".complete"
    if completion_marker.exists():
        return distribution
    cache_directory.mkdir(parents=True, exist_ok=True)
    if is_root():
        cache_directory.chmod(0o755)
    with lock_file(cache_directory / "install.lock") as lock_descriptor:
        if not completion_marker.exists():
            shutil.rmtree(distribution.prefix, ignore_errors=True)
            _run_installer(
                distribution,
                [f"opensearch=={version}", f"openjdk={JAVA_VERSIONS[version]}"],
                cache_directory / "downloads",
                lock_descriptor,
            )
            completion_marker.touch()
    return distribution


def _run_installer(
    distribution: Distribution, specs: list[str], download_directory: Path, lock_descriptor: int
) -> None:
    """Install in a subprocess, which has its own umask and event loop, and holds the lock if it outlives this one."""
    script = Path(__file__).with_name("conda_install.py")
    result = subprocess.run(
        [sys.executable, "-P", script, distribution.prefix, download_directory, *specs],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        umask=0o022,
        pass_fds=[lock_descriptor],
    )
    if result.returncode != 0:
        raise EngineError(
            f"Couldn't install {' and '.join(specs)} from conda-forge in {distribution.prefix}: "
            f"{result.stderr.strip()[-1000:]}\nCheck the network and disk space, or set ESPLUGIN_URL to a cluster."
        )
    plugins_directory = (
        distribution.home / "plugins"
    )  # The node requires it, and conda packages omit empty directories.
    plugins_directory.mkdir(exist_ok=True)
    plugins_directory.chmod(0o755)
