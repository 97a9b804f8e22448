"""Encodes unit vectors for the engine. `mappings/scripts/hybrid.painless` computes the two encodings' dot product.

The engines' vector types differ, so a stored vector is one signed byte per dimension in a binary field. A request's
vector is one printable character per dimension, which a template renders far faster than a list of numbers.
"""

import base64

import numpy as np
from numpy.typing import NDArray

from mappings import CONSTANTS

Vector = NDArray[np.float32]

STORED_VECTOR_SCALE: int = CONSTANTS["stored_vector_scale"]
_QUERY_SCALE: int = CONSTANTS["query_vector_scale"]
_QUERY_OFFSET: int = CONSTANTS["query_vector_offset"]
_MAX_QUERY_MAGNITUDE = 45
"""Keeps the characters printable, and above the double quote."""


def normalize_vector(vector: Vector) -> Vector:
    """Return `vector` scaled to unit length. A zero vector is returned as zeros."""
    return vector / np.float32(np.linalg.norm(vector) or 1)


def quantize_vector(vector: Vector) -> NDArray[np.int8]:
    """Return the unit `vector` as signed bytes. Components outside their range are clipped."""
    return np.rint(vector * STORED_VECTOR_SCALE).clip(-127, 127).astype(np.int8)


def encode_stored_vector(vector: Vector) -> str:
    """Return the value of a document's `vector` field: the quantized `vector` in Base64."""
    return base64.b64encode(quantize_vector(vector).tobytes()).decode()


def decode_stored_vector(encoded: str) -> Vector:
    """Invert `encode_stored_vector`, up to its rounding. `docvalue_fields` omits the padding."""
    return np.frombuffer(base64.b64decode(encoded + "=="), np.int8).astype(np.float32) / np.float32(STORED_VECTOR_SCALE)


def encode_query_vector(vector: Vector) -> str:
    """Return the template parameter `vector` for the unit `vector`."""
    quantized = np.rint(vector * _QUERY_SCALE).clip(-_MAX_QUERY_MAGNITUDE, _MAX_QUERY_MAGNITUDE)
    return str((quantized + _QUERY_OFFSET).astype(np.uint8).tobytes(), "ascii")
