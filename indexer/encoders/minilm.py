"""Hidden states from MiniLM (Wang et al., 2020; Reimers & Gurevych, 2019), in 8-bit arithmetic on the CPU."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer, Truncation

from indexer.domain.errors import InputError
from indexer.encoders.download import download_model_file
from indexer.encoders.protocols import MAX_PASSAGE_TOKENS, Encoding
from indexer.encoders.static import StaticEncoder
from indexer.numeric.vectors import Vector, normalize_vector

MODEL_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MODEL_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""Pinned, because the classifiers were trained on the states of these weights."""
_NETWORK_FILE, _TOKENIZER_FILE = "onnx/model_quantized.onnx", "tokenizer.json"

_HIDDEN_OUTPUTS = (
    "/encoder/layer.2/intermediate/intermediate_act_fn/Mul_1_output_0",
    "/encoder/layer.3/intermediate/intermediate_act_fn/Mul_1_output_0",
    "/encoder/layer.2/output/LayerNorm/Add_1_output_0",
    "/encoder/layer.3/output/LayerNorm/Add_1_output_0",
)
"""The last layers are trained to retain only the topic. Sentiment, tense and negation are clearest in the middle."""


class MiniLMEncoder:
    """A `ContextualEncoder` that loads its model from `directory`, or from huggingface.co if that is None."""

    def __init__(self, directory: Path | None = None) -> None:
        self._directory = directory

    @cached_property
    def static(self) -> StaticEncoder:
        """The encoder of all stored vectors, from the same directory."""
        return StaticEncoder(self._directory)

    @property
    def fingerprint(self) -> str:
        """That of the static encoder."""
        return self.static.fingerprint

    def encode(self, passages: Sequence[str]) -> list[Encoding]:
        """Return the embedding and the hidden states of each of `passages`, from one forward pass each."""
        return self._map_in_threads(self._encode_passage, passages)

    def _encode_passage(self, passage: str) -> Encoding:
        last_layer, feed_forward_2, feed_forward_3, layer_2, layer_3 = self._run_network(passage, *_HIDDEN_OUTPUTS)
        vector = normalize_vector(last_layer.mean(axis=0))
        means = [activations.mean(axis=0) for activations in (feed_forward_2, feed_forward_3, layer_3)]
        return Encoding(vector, np.concatenate([*means, vector]), np.hstack([layer_2, layer_3]))

    def _map_in_threads[T, U](self, func: Callable[[T], U], items: Sequence[T]) -> list[U]:
        self._model  # noqa: B018  Loaded once, before the threads need it.
        return list(self._executor.map(func, items) if len(items) > 1 else map(func, items))

    def _run_network(self, passage: str, *hidden_outputs: str) -> list[Vector]:
        # The batch size is 1: dynamic quantization scales per batch, so a vector would depend on the other passages.
        # With a thread per core this is as fast, since nothing is padded.
        tokenizer, session = self._model
        ids = np.array([tokenizer.encode(passage, truncation=Truncation(MAX_PASSAGE_TOKENS)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return [output[0] for output in session.run(["last_hidden_state", *hidden_outputs], inputs)]

    @cached_property
    def _executor(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(os.process_cpu_count())

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # For an application that imported onnxruntime before `indexer`.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        network_path, tokenizer_path = self._resolve_file(_NETWORK_FILE), self._resolve_file(_TOKENIZER_FILE)
        try:
            tokenizer = Tokenizer.from_file(str(tokenizer_path))
            tokenizer.padding = None
            graph = network_path.read_bytes() + b"".join(map(_serialize_graph_output, _HIDDEN_OUTPUTS))
            return tokenizer.compile(), onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # Neither library has a base class for its errors.
            raise InputError(f"Can't load the model in {tokenizer_path.parent}: {error}") from error

    def _resolve_file(self, name: str) -> Path:
        if self._directory is None:
            return download_model_file(MODEL_REPOSITORY, MODEL_REVISION, name)
        if not (self._directory / name).is_file():
            raise InputError(
                f"{self._directory} has no {name}. The model directory must contain a copy of {MODEL_REPOSITORY}."
            )
        return self._directory / name


def _serialize_graph_output(name: str) -> bytes:
    """Return bytes that add the output `name` when appended to an ONNX model: concatenated protocol buffers merge."""
    message = name.encode()
    for field_number in (1, 12, 7):  # ValueInfoProto.name, in GraphProto.output, in ModelProto.graph.
        message = bytes([field_number << 3 | 2, len(message)]) + message
    return message
