"""The real encoder, with one model and one cache for all tests, since most of them embed the same samples."""

from copy import deepcopy
from functools import lru_cache

from indexer.encoders.minilm import MiniLMEncoder

_SHARED_ENCODER = MiniLMEncoder()
_encode_cached = lru_cache(3_000)(_SHARED_ENCODER._encode_passage)


class CachingEncoder(MiniLMEncoder):
    def __new__(cls, directory=None):
        return MiniLMEncoder(directory) if directory else super().__new__(cls)

    static = property(lambda _: _SHARED_ENCODER.static)
    _model = property(lambda _: _SHARED_ENCODER._model)

    def _encode_passage(self, passage):
        return deepcopy(_encode_cached(passage))
