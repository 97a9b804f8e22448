"""Streams a file or pipe, plain or gzipped, as bytes or as lines."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import webencodings

from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressCallback
from indexer.domain.values import sanitize_text
from indexer.readers.rows import SourceLocation

MAX_LINE_CHARACTERS = 64_000_000  # A 20 MB page still fits when JSON has escaped every letter.
CHUNK_BYTES = 1 << 18
_LINE_BREAK = re.compile("[\r\n]")
_GZIP_MAGIC = b"\x1f\x8b"


class _ProgressFile(io.FileIO):
    """A file that reports the number of bytes of each read."""

    def __init__(self, path: Path, on_progress: ProgressCallback | None) -> None:
        super().__init__(path)
        self._on_progress = on_progress

    def readinto(self, buffer: Any, /) -> int | None:
        byte_count = super().readinto(buffer)
        if byte_count and self._on_progress:
            self._on_progress(byte_count)
        return byte_count


def get_display_name(path: Path) -> str:
    """Return `path` as text that is safe to print and to encode as JSON."""
    return sanitize_text(str(path))


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix that identifies the format: `.csv` for `ADS.CSV.GZ`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_chunks(path: Path, on_progress: ProgressCallback | None) -> Iterator[bytes]:
    """Yield the decompressed bytes of `path`. Raise `ValueError` if it is unreadable; the caller adds the location."""
    try:
        with io.BufferedReader(_ProgressFile(path, on_progress)) as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"the gzip data is truncated or corrupt ({error})") from None
    except OSError as error:
        raise ValueError(f"can't be read: {error.strerror}") from None


def read_lines(path: Path, encoding: str, on_progress: ProgressCallback | None = None) -> Iterator[str]:
    """Yield each line of `path` with its terminator (LF, CRLF or CR). Raise `InputError` if it is unreadable."""
    return decode_lines(get_display_name(path), read_chunks(path, on_progress), encoding)


def decode_lines(source: str, chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Yield the lines in `chunks`. Raise `InputError`, naming the line, if one is undecodable or too long."""
    decoder = webencodings.IncrementalDecoder(encoding, errors="strict")
    line_count, pending = 0, ""
    try:
        for chunk in chunks:
            text = decoder.decode(chunk)
            pending += text
            if len(pending) > MAX_LINE_CHARACTERS and not _LINE_BREAK.search(pending, 0, MAX_LINE_CHARACTERS + 1):
                raise ValueError(f"the line is longer than {MAX_LINE_CHARACTERS:,} characters")
            if "\n" in text or "\r" in text:
                lines = _split_lines(pending)
                pending = "" if pending.endswith("\n") else lines.pop()
                line_count += len(lines)
                yield from lines
        yield from _split_lines(pending + decoder.decode(b"", final=True))
    except UnicodeDecodeError as error:
        valid_text = pending + error.object[: error.start].decode(error.encoding, "replace")
        location = SourceLocation(source, line_count + len(_split_lines(valid_text + ".")))
        encoding_name = decoder.encoding.name if decoder.encoding else encoding
        raise InputError(
            f"{location}: the text isn't {encoding_name}; name its encoding, as in --encoding windows-1252"
        ) from None
    except ValueError as error:
        raise InputError(
            f"{SourceLocation(source, line_count + 1 if line_count or pending else None)}: {error}"
        ) from None


def _split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()  # `str.splitlines` also breaks at form feeds and U+2028.
