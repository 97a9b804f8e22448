"""Streams the members of a ZIP archive, without extracting them to disk."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from indexer.domain.values import sanitize_text
from indexer.readers.formats.files import CHUNK_BYTES

MAX_COMPRESSION_RATIO = 100
"""The limit for a workbook, whose strings are held in memory. Real ones have a ratio of about 5 to 30."""


def open_members(file: IO[bytes]) -> list[tuple[str, Iterator[bytes]]] | None:
    """Return the name and chunks of each non-hidden file, or None if the archive is an office document.

    Raise `ValueError` if it is corrupt or empty, can't be streamed, or is a workbook above `MAX_COMPRESSION_RATIO`.
    """
    with _translate_errors():
        archive = zipfile.ZipFile(file)
    names = sorted(archive.namelist())
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise ValueError("the archive uses a compression method other than Deflate, so it can't be streamed; unpack it")
    if "[Content_Types].xml" in names or "mimetype" in names:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_COMPRESSION_RATIO * max(file.seek(0, 2), 1e6):
            limit = f"{MAX_COMPRESSION_RATIO} times its size"
            raise ValueError(f"the workbook unpacks to {size:,} bytes, over {limit}; use CSV")
        return None
    visible = (name for name in names if not name.endswith("/") and "/." not in f"/{name}")
    if not (members := [(sanitize_text(name), _read_member(archive, name)) for name in visible]):
        raise ValueError("the archive holds no files")
    return members


def _read_member(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with _translate_errors(), archive.open(name) as member:
        while chunk := member.read(CHUNK_BYTES):
            yield chunk


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise ValueError(f"the workbook or ZIP archive is truncated, corrupt or encrypted ({error})") from None
