"""A queue on disk, for entries that can't be completed until later rows have been read."""

import tempfile
from collections.abc import Iterator

import msgspec

from indexer.domain.errors import PluginError
from indexer.domain.records import Ad
from indexer.readers.rows import Entry, Reject

_BATCH_SIZE = 32
"""Entries per line of the file. Batching amortizes the calls to the codec and to the file."""
_MAX_BUFFER_BYTES = 1 << 16
_TaggedEntry = tuple[Entry[Ad] | None, Reject | None]
_ENCODER, _DECODER = msgspec.json.Encoder(), msgspec.json.Decoder(list[_TaggedEntry])


class DeferredEntries:
    """Stores entries in a temporary file, in constant memory. Use it with `contextlib.closing`."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=_MAX_BUFFER_BYTES)  # noqa: SIM115
        self._batch: list[_TaggedEntry] = []

    def append(self, entry: Entry[Ad] | Reject) -> None:
        """Add `entry` to the queue. Raise `PluginError` if the temporary directory is full."""
        self._batch.append((None, entry) if isinstance(entry, Reject) else (entry, None))
        if len(self._batch) == _BATCH_SIZE:
            self._write_batch()

    def __iter__(self) -> Iterator[Entry[Ad] | Reject]:
        self._write_batch()
        self._file.seek(0)
        for line in self._file:
            yield from [entry for pair in _DECODER.decode(line) for entry in pair if entry is not None]

    def close(self) -> None:
        """Delete the temporary file."""
        self._file.close()

    def _write_batch(self) -> None:
        try:
            self._file.write(_ENCODER.encode(self._batch) + b"\n")
        except OSError as error:
            raise PluginError(f"Can't write a temporary file: {error.strerror}. Set TMPDIR to a larger disk.") from None
        self._batch.clear()
