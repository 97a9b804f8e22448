"""Loads a published spelling model. Serving and the spelling learner share this module."""

import threading
from functools import lru_cache, partial

import msgspec
from cachetools import TTLCache, cached

from indexer.models.spelling.speller import Speller
from indexer.storage import model_store
from indexer.storage.store import METADATA_TTL_SECONDS, Store

MODEL_FAMILY = "spelling"
PROTECTED_WORDS_FAMILY = "spelling_new"
"""The model family of the words that ad updates have added since the speller was fitted."""


def load_speller(store: Store, model_id: str) -> Speller:
    """Load the speller `model_id`. It also protects the words that later ad updates add."""
    load_words = lru_cache(maxsize=1)(partial(load_protected_words, store))

    @cached(TTLCache(1, METADATA_TTL_SECONDS), lock=threading.Lock())
    def get_protected_words() -> frozenset[str]:
        return load_words(model_store.get_current_models(store).get(PROTECTED_WORDS_FAMILY))

    return Speller.from_bytes(model_store.load_model(store, model_id), get_protected_words=get_protected_words)


def load_protected_words(store: Store, model_id: str | None) -> frozenset[str]:
    """Return the word list `model_id`, or an empty set for None."""
    return frozenset(msgspec.json.decode(model_store.load_model(store, model_id)[:]) if model_id else ())
