"""A temporary on-disk store of validated records, so that all input is read before any is loaded, in flat memory."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator

import msgspec

from indexer.domain.errors import PluginError
from indexer.domain.records import Ad, Page
from indexer.readers import Entry

MAX_BATCH_RECORDS = 500
_MAX_BATCH_BYTES = 5_000_000


class Spool[R: (Ad, Page)]:
    """Entries with unique ids, in insertion order. The caller must `close` it."""

    def __init__(self, record_type: type[R]) -> None:
        self._decoder: msgspec.json.Decoder[Entry[R]] = msgspec.json.Decoder(Entry[record_type])  # type: ignore[valid-type]
        self._database = sqlite3.connect("")  # A temporary file, which is deleted even if the process is killed.
        self._database.execute("CREATE TABLE entries (id TEXT UNIQUE, original_id TEXT, id_hash INTEGER, entry BLOB)")
        self._database.execute("CREATE INDEX qualified ON entries (original_id) WHERE original_id IS NOT NULL")
        self._entry_count = 0

    def __len__(self) -> int:
        return self._entry_count

    def add(self, entry: Entry[R]) -> Entry[R] | None:
        """Add `entry`. If its id is taken, add nothing and return the entry that has it."""
        record_id, original_id = entry.record.id, getattr(entry.record, "original_id", None)
        row = record_id, original_id, zlib.crc32(record_id.encode()), msgspec.json.encode(entry)
        try:
            self._database.execute("INSERT INTO entries VALUES (?, ?, ?, ?)", row)
        except sqlite3.IntegrityError:
            return next(self._select_entries("WHERE id = ?", record_id))
        except sqlite3.OperationalError as error:
            raise PluginError(
                f"Can't write the input to a temporary file: {error}. Set TMPDIR to a larger disk."
            ) from error
        self._entry_count += 1
        return None

    def remove(self, record_id: str) -> None:
        """Remove the entry with `record_id`, if there is one."""
        self._entry_count -= self._database.execute("DELETE FROM entries WHERE id = ?", (record_id,)).rowcount

    def __contains__(self, record_id: str) -> bool:
        return self._database.execute("SELECT 1 FROM entries WHERE id = ?", (record_id,)).fetchone() is not None

    def get_entries(self, file_id: str) -> list[Entry[R]]:
        """Return the entries, of any advertiser, that have `file_id` in their files, in input order."""
        clause = "WHERE (id = ?1 AND original_id IS NULL) OR original_id = ?1 ORDER BY rowid"
        return list(self._select_entries(clause, file_id))

    def get_original_ids(self) -> set[str]:
        """Return the file ids of the entries that have qualified ids."""
        rows = self._database.execute("SELECT original_id FROM entries WHERE original_id IS NOT NULL")
        return {original_id for (original_id,) in rows}

    def iter_file_ids(self) -> Iterator[str]:
        """Yield each distinct file id. Entries may be replaced meanwhile. It can be called once."""
        self._database.execute("CREATE TABLE file_ids AS SELECT DISTINCT coalesce(original_id, id) FROM entries")
        return (file_id for (file_id,) in self._database.execute("SELECT * FROM file_ids"))

    def replace(self, entry: Entry[R]) -> None:
        """Replace the entry that has the same id and original id, retaining its order."""
        self._database.execute(
            "UPDATE entries SET entry = ? WHERE id = ?", (msgspec.json.encode(entry), entry.record.id)
        )

    def iter_records(self) -> Iterator[R]:
        """Yield the records in insertion order. No query runs until the first is requested."""
        for entry in self._select_entries("ORDER BY rowid"):
            yield entry.record

    def compute_digest(self, serialize: Callable[[R], bytes]) -> str:
        """Return a digest of `serialize(record)` for all records, independent of their order."""
        hashes = (hashlib.blake2b(serialize(record), digest_size=8).digest() for record in self.iter_records())
        return f"{sum(map(int.from_bytes, hashes)) % 2**64:016x}"

    def sample_records(self, size: int) -> Iterator[R]:
        """Return up to `size` pseudorandom records. The sample and its order are independent of insertion order."""
        rows = self._database.execute("SELECT rowid FROM entries ORDER BY id_hash, id LIMIT ?", (size,)).fetchall()
        return (next(self._select_entries("WHERE rowid = ?", rowid)).record for (rowid,) in rows)

    def iter_batches(self) -> Iterator[list[Entry[R]]]:
        """Yield the entries in insertion order, in batches that each fit in one bulk request."""
        batch: list[Entry[R]] = []
        byte_count = 0
        for (data,) in self._database.execute("SELECT entry FROM entries ORDER BY rowid"):
            batch.append(self._decoder.decode(data))
            byte_count += len(data)
            if len(batch) == MAX_BATCH_RECORDS or byte_count >= _MAX_BATCH_BYTES:
                yield batch
                batch, byte_count = [], 0
        if batch:
            yield batch

    def close(self) -> None:
        """Delete the temporary file."""
        self._database.close()

    def _select_entries(self, clause: str, *values: object) -> Iterator[Entry[R]]:
        rows: Iterable[tuple[bytes]] = self._database.execute(f"SELECT entry FROM entries {clause}", values)
        return (self._decoder.decode(data) for (data,) in rows)
