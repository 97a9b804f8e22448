"""The handling of the rows that a load rejects."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from indexer.domain.errors import InputError
from indexer.domain.records import Ad, Page
from indexer.readers import Entry, Reject, SourceLocation, convert_to_row
from indexer.readers.ads.supplement import is_bid_missing


def create_reject(location: SourceLocation, record: Ad | Page, reason: str) -> Reject:
    """Return the rejection of a parsed `record`, with a row that can be corrected and loaded again."""
    row = convert_to_row(record)
    if isinstance(record, Ad) and is_bid_missing(record):
        row["bid"] = None
    return Reject(location, reason, row)


class RejectWriter:
    """Writes rejected rows to a new JSON Lines file in `directory`, which is created with the first row."""

    def __init__(self, kind: str, directory: Path | None) -> None:
        self._kind, self._directory = kind, directory
        self.count = 0
        self.file: Path | None = None
        self.sources: set[str] = set()
        """The names of the sources that had a rejected row."""

    def add(self, reject: Reject) -> None:
        """Write `reject` to the file. Raise `InputError` if there is no directory, or if it is not writable."""
        if self._directory is None:
            raise InputError(f"{str(reject).rstrip('.')}. Nothing was changed; --skip-bad loads the other rows.")
        location = reject.location
        fields = {"source": location.source, "line": location.line, "cause": reject.reason, "row": reject.row}
        try:
            if self.file is None:  # The name is unique, since an earlier run's file may be the only copy of its rows.
                descriptor, name = tempfile.mkstemp(".jsonl", f"rejected-{self._kind}-", self._directory)
                os.close(descriptor)
                self.file = Path(name)
            with self.file.open("ab") as file:
                file.write(msgspec.json.encode(fields) + b"\n")
        except OSError as error:
            raise InputError(f"Can't write the rejected rows to {self._directory}: {error.strerror}.") from error
        self.count += 1
        self.sources.add(location.source)

    def add_entry[R: (Ad, Page)](self, entry: Entry[R], reason: str) -> None:
        """Reject a record that was already parsed, as `add` does."""
        self.add(create_reject(entry.location, entry.record, reason))

    def iter_rows(self) -> Iterator[Any]:
        """Yield each rejected row's fields, or its raw text."""
        if self.file:
            with self.file.open("rb") as file:
                yield from (msgspec.json.decode(line)["row"] for line in file)
