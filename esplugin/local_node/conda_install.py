"""A script that installs packages from conda-forge. Arguments: the prefix, a cache directory, the package specs."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install_packages(prefix: Path, cache_directory: Path, specs: list[str]) -> None:
    """Solve `specs` and install them in `prefix`, caching the downloads in `cache_directory`."""
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache_directory / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache_directory / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install_packages(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:  # Rattler's errors have no narrower common base class.
        sys.exit(str(error))
    os._exit(0)  # Rattler's native threads may outlive the interpreter, so skip its finalization.
