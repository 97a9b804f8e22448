"""Model serialization: named arrays after a JSON header, aligned for zero-copy use from a memory-mapped file."""

import math
import mmap
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Buffer = bytes | mmap.mmap
_ALIGNMENT_BYTES = 64
_HEADER_LENGTH_BYTES = 8


def serialize_arrays(arrays: Mapping[str, NDArray[Any]], metadata: Any = None) -> bytes:
    """Serialize `arrays` and the JSON-encodable `metadata`. Raise `TypeError` for an array of Python objects."""
    layout, chunks, offset = {}, [], 0
    for name, array in arrays.items():
        if array.dtype.hasobject:
            raise TypeError(f"arrays[{name!r}] must not contain Python objects, got dtype {array.dtype}.")
        layout[name] = array.dtype.str, array.shape, offset
        chunks.append(_pad_to_alignment(array.tobytes()))
        offset += len(chunks[-1])
    header = msgspec.json.encode([layout, metadata])
    return b"".join([_pad_to_alignment(len(header).to_bytes(_HEADER_LENGTH_BYTES, "little") + header), *chunks])


def deserialize_arrays(buffer: Buffer) -> tuple[dict[str, NDArray[Any]], Any]:
    """Return the serialized arrays, as read-only views of `buffer`, and the metadata."""
    header_end = _HEADER_LENGTH_BYTES + int.from_bytes(buffer[:_HEADER_LENGTH_BYTES], "little")
    layout, metadata = msgspec.json.decode(buffer[_HEADER_LENGTH_BYTES:header_end])
    data_start = header_end + -header_end % _ALIGNMENT_BYTES
    arrays = {
        name: np.frombuffer(buffer, dtype, math.prod(shape), data_start + offset).reshape(shape)
        for name, (dtype, shape, offset) in layout.items()
    }
    return arrays, metadata


def _pad_to_alignment(data: bytes) -> bytes:
    return data + bytes(-len(data) % _ALIGNMENT_BYTES)
