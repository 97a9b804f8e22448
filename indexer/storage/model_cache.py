"""Local copies of models, which processes share by memory mapping. Files are named by checksum, so none is stale."""

import mmap
import os
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

MAX_FILES_PER_FAMILY = 8
"""The most recently used files of a family are retained. Each prefix has one, and prefixes may share the directory."""


@dataclass(frozen=True)
class ModelCache:
    """The files of one `prefix` and model `family`. If `directory` is not writable, every lookup misses."""

    directory: Path
    prefix: str
    family: str

    def map_model(self, checksum: str) -> mmap.mmap | None:
        """Return a read-only mapping of the model with `checksum`, or None if it is not cached."""
        with suppress(OSError, ValueError), self._get_path(checksum).open("rb") as file:
            os.utime(file.fileno())
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return None

    def add_model(self, checksum: str, data: bytes) -> None:
        """Cache `data` in place of the family's other models, which may hold the words of an erased user."""
        self.evict_models([f"{self.family}-{checksum}"])
        with suppress(OSError):
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(
                dir=self.directory, prefix=f"{self.family}-", suffix=f"@{self.prefix}"
            ) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
                os.link(file.name, self._get_path(checksum))
            for path in sorted(self.directory.glob(f"{self.family}-*"), key=os.path.getmtime)[:-MAX_FILES_PER_FAMILY]:
                path.unlink()

    def evict_models(self, retained_ids: Collection[str]) -> None:
        """Delete the cached models, except those with `retained_ids`."""
        for path in self.directory.glob(f"{self.family}-*@{self.prefix}"):
            if not path.name.startswith(tuple(retained_ids)):
                with suppress(OSError):
                    path.unlink()

    def _get_path(self, checksum: str) -> Path:
        return self.directory / f"{self.family}-{checksum}@{self.prefix}"
