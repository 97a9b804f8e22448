"""Bulk writes that check the result of every item."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from indexer.client import error_handling
from indexer.client.engine import Engine, build_path
from indexer.domain.errors import EngineError
from indexer.domain.types import Json

MAX_REQUEST_BYTES = 5_000_000
"""Under the 10 MB that the smallest managed services accept."""
BACKOFF_SECONDS = (0.1, 0.2, 0.5, 1, 2, 4, 8, 16)
"""The delay before each retry of the items that failed transiently."""
EXPECT_ABSENT: Json = {"found": False}
"""An `expected_version` that conflicts with any existing document."""
_TIMEOUT_SECONDS = 300.0


class BulkOperation(msgspec.Struct, frozen=True):
    """Indexes or deletes one document."""

    id: str
    document: Any
    """None deletes the document."""
    expected_version: Json | None = None
    """A GET response or a hit. If set, the operation conflicts unless the document still has that version."""


class BulkItemResult(msgspec.Struct, frozen=True):
    """The engine's result for one operation."""

    status: int
    seq_no: int = msgspec.field(name="_seq_no", default=-1)
    error: Json | None = None

    @property
    def is_conflict(self) -> bool:
        """Whether the document didn't have the expected version, and so was not written."""
        return self.status == 409

    @property
    def rejection_reason(self) -> str | None:
        """Why the engine rejected the document, or None."""
        return error_handling.describe_failure(self.error) if self.error and not self.is_conflict else None


def write_bulk(
    engine: Engine, target: str, operations: Sequence[BulkOperation], *, require_alias: bool = False
) -> list[BulkItemResult]:
    """Return the result of each operation, in order. An error of the index, not of a document, raises `EngineError`.

    With `require_alias`, `target` must be an alias, so that a concurrently deleted index is not created again.
    """
    lines = [_encode_operation(operation) for operation in operations]
    results: dict[int, BulkItemResult] = {}
    pending_indices = list(range(len(lines)))
    for delay in (0, *BACKOFF_SECONDS):
        time.sleep(delay)
        for chunk in _split_by_size(pending_indices, lines):
            results.update(
                zip(
                    chunk,
                    _send_bulk(engine, target, b"".join(lines[index] for index in chunk), require_alias),
                    strict=True,
                )
            )
        if not (pending_indices := [index for index in pending_indices if _is_transient(results[index])]):
            break
    for result in results.values():
        if result.error and not result.is_conflict and not _is_document_error(result.status, result.error):
            raise EngineError(
                f"Can't write to {target}: {result.rejection_reason}.", result.status, result.error["type"]
            )
    return [results[index] for index in range(len(lines))]


def write_bulk_or_raise(
    engine: Engine, target: str, operations: Sequence[BulkOperation], *, require_alias: bool = False
) -> list[BulkItemResult]:
    """As `write_bulk`, but a rejected document raises `EngineError` too."""
    results = write_bulk(engine, target, operations, require_alias=require_alias)
    for operation, result in zip(operations, results, strict=True):
        if result.rejection_reason:
            raise EngineError(f"{target} rejected {operation.id!r}: {result.rejection_reason}.", result.status)
    return results


def _encode_operation(operation: BulkOperation) -> bytes:
    action, metadata = "delete" if operation.document is None else "index", {"_id": operation.id}
    if operation.expected_version and operation.expected_version.get("found", True):
        metadata |= build_version_condition(operation.expected_version)
    elif operation.expected_version:
        action = "create"
    line = msgspec.json.encode({action: metadata}) + b"\n"
    return line if operation.document is None else b"%b%b\n" % (line, msgspec.json.encode(operation.document))


def _split_by_size(indices: list[int], lines: list[bytes]) -> Iterator[list[int]]:
    chunk: list[int] = []
    byte_count = 0
    for index in indices:
        if chunk and byte_count + len(lines[index]) > MAX_REQUEST_BYTES:
            yield chunk
            chunk, byte_count = [], 0
        chunk.append(index)
        byte_count += len(lines[index])
    if chunk:
        yield chunk


def _send_bulk(engine: Engine, target: str, payload: bytes, require_alias: bool) -> list[BulkItemResult]:
    params: Json = {"filter_path": "items.*.status,items.*._seq_no,items.*.error", "require_alias": require_alias}
    response = engine.request(
        "POST", build_path(target, "_bulk"), ndjson=payload, params=params, timeout=_TIMEOUT_SECONDS
    )
    return msgspec.convert([result for item in response["items"] for result in item.values()], list[BulkItemResult])


def _is_transient(result: BulkItemResult) -> bool:
    return result.status in (429, 503) or bool(result.error and error_handling.is_transient(result.error))


def _is_document_error(status: int, error: Json) -> bool:
    """An ingest pipeline of the cluster may reject one document, with any status."""
    from_pipeline = error["type"] == "fail_processor_exception" or "processor_type" in error.get("header", {})
    return from_pipeline or (status == 400 and error["type"] != "index_closed_exception")


def build_version_condition(expected_version: Json) -> Json:
    """Return the parameters that make a write conditional on the version of a GET response or a hit."""
    return {"if_seq_no": expected_version["_seq_no"], "if_primary_term": expected_version["_primary_term"]}
