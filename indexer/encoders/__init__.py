"""Text encoders, which map passages to embedding vectors. Other packages depend on these protocols."""

from indexer.encoders.protocols import (
    MAX_PASSAGE_TOKENS,
    ContextualEncoder,
    Encoder,
    Encoding,
    require_matching_encoder,
)

__all__ = ["MAX_PASSAGE_TOKENS", "ContextualEncoder", "Encoder", "Encoding", "require_matching_encoder"]
