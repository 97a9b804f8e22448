"""The interfaces that an encoder implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from indexer.domain.errors import RefusedError
from indexer.encoders.static import StaticEncoder
from indexer.numeric.vectors import Vector

MAX_PASSAGE_TOKENS = 48
"""A `ContextualEncoder` reads this many tokens of a passage, since its time grows with their number."""


@dataclass(frozen=True)
class Encoding:
    """The outputs of one forward pass over a passage."""

    vector: Vector
    """The unit-length embedding."""
    pooled_states: Vector
    """The mean activations of the middle layers, followed by `vector`."""
    token_states: Vector
    """One row per token: its hidden states after each of two middle layers."""


class Encoder(Protocol):
    """Maps texts to embeddings. An implementation is thread-safe, and loads its model on first use."""

    @property
    def static(self) -> StaticEncoder:
        """The encoder of all stored vectors."""

    @property
    def fingerprint(self) -> str:
        """An identifier of the weights. Two encoders' vectors are comparable only if their fingerprints are equal."""


@runtime_checkable
class ContextualEncoder(Encoder, Protocol):
    """An encoder that also has a transformer, whose hidden states the stance and sensitivity classifiers take."""

    def encode(self, passages: Sequence[str]) -> list[Encoding]:
        """Return the embedding and the hidden states of each of `passages`."""


def require_matching_encoder(encoder: Encoder, fingerprint: str) -> None:
    """Raise `RefusedError` unless `encoder` has `fingerprint`."""
    if encoder.fingerprint != fingerprint:
        raise RefusedError(
            f"The indexed vectors come from another model (fingerprint {fingerprint}, not {encoder.fingerprint}). "
            "Set ESPLUGIN_MODEL to that model's directory, or rebuild."
        )
