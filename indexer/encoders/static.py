"""Static text embeddings (Model2Vec; Tulkens & van Dongen, 2024): a text's vector is the sum of its tokens' vectors.

The `model2vec` package requires `tokenizers` below 1.0, so the table lookup is implemented here.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.domain.errors import InputError
from indexer.encoders.download import download_model_file

Matrix = NDArray[np.float32]

REPOSITORY = "minishlab/potion-base-8M"
REVISION = "bf8b056651a2c21b8d2565580b8569da283cab23"
"""Pinned, because stored vectors are comparable only with those of the same weights."""
MODEL_SUBDIRECTORY = "potion-base-8M"
"""The location of a local copy within the model directory."""
MAX_BODY_CHARACTERS = 1_000
"""The start of an ad's body that is embedded."""
BODY_WEIGHT = 0.5
_WEIGHTS_FILE, _TOKENIZER_FILE = "model.safetensors", "tokenizer.json"
_UNKNOWN_TOKEN = "[UNK]"


class StaticEncoder:
    """Embeds texts. Loads on first use, from `model_directory` or else from huggingface.co. Thread-safe."""

    def __init__(self, model_directory: Path | None = None) -> None:
        self._model_directory = model_directory

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the weights, equal for encoders whose vectors are comparable."""
        with self._resolve_file(_WEIGHTS_FILE).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    @property
    def dimension_count(self) -> int:
        """The length of every vector."""
        return int(self._model[1].shape[1])

    def has_word(self, word: str) -> bool:
        """Return whether the lowercase `word` is one token, as the 20,000 most frequent English words are."""
        return self._model[0].token_to_id(word) is not None

    def sum_token_vectors(self, texts: Sequence[str]) -> Matrix:
        """Return one unnormalized row per text. Frequent tokens have short vectors, and unknown tokens zero vectors."""
        tokenizer, table = self._model
        sums = np.empty((len(texts), table.shape[1]), np.float32)
        for row, text in zip(sums, texts, strict=True):
            table.take(tokenizer.encode(text, add_special_tokens=False).ids, axis=0).sum(axis=0, out=row)
        return sums

    def embed_texts(self, texts: Sequence[str]) -> Matrix:
        """Return one unit row per text, or a zero row for a text with no known token."""
        return normalize_rows(self.sum_token_vectors(texts))

    def embed_ads(self, titles: Sequence[str], bodies: Sequence[str]) -> Matrix:
        """Return one unit row per ad: its title's vector plus `BODY_WEIGHT` times its body's."""
        body_vectors = self.embed_texts([body[:MAX_BODY_CHARACTERS] for body in bodies])
        return normalize_rows(self.embed_texts(titles) + np.float32(BODY_WEIGHT) * body_vectors)

    @cached_property
    def _model(self) -> tuple[Any, Matrix]:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        weights_path, tokenizer_path = self._resolve_file(_WEIGHTS_FILE), self._resolve_file(_TOKENIZER_FILE)
        try:
            tokenizer = Tokenizer.from_file(str(tokenizer_path)).compile()
            table = load_file(weights_path)["embeddings"]
        except Exception as error:  # Neither library has a base class for its errors.
            raise InputError(f"Cannot load the model in {weights_path.parent}: {error}") from error
        table[tokenizer.token_to_id(_UNKNOWN_TOKEN)] = 0
        return tokenizer, table

    def _resolve_file(self, name: str) -> Path:
        if self._model_directory is None:
            return download_model_file(REPOSITORY, REVISION, name)
        path = self._model_directory / MODEL_SUBDIRECTORY / name
        if not path.is_file():
            raise InputError(f"{path} does not exist. {path.parent} must contain a copy of {REPOSITORY}.")
        return path


def normalize_rows(matrix: Matrix) -> Matrix:
    """Return `matrix` with each row scaled to unit length. A zero row stays zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    normalized: Matrix = matrix / np.maximum(norms, np.float32(1e-12))[:, None]
    return normalized
