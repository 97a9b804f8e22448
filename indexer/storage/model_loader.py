"""Keeps the current model of a family loaded."""

import threading
from collections.abc import Callable

from cachetools.func import ttl_cache

from indexer.storage import model_store
from indexer.storage.store import Store


class ModelLoader[T]:
    """Checks for a newer model every `ttl_seconds`, and calls `load` with its id. Thread-safe."""

    def __init__(self, store: Store, family: str, load: Callable[[str], T], ttl_seconds: float) -> None:
        self._store, self._family, self._load = store, family, load
        self._reload_if_expired = ttl_cache(1, ttl_seconds)(self._reload_model) if ttl_seconds else self._reload_model
        self._load_lock = threading.Lock()
        self._model_id: str | None = None
        self._model: T | None = None
        self._is_warmed = False

    def get(self) -> T | None:
        """Return the current model, or None if none has been learned."""
        return self._model if self._is_warmed else self._reload_if_expired()

    def warm(self) -> None:
        """Check for a newer model now. From then on only this method does, so no request waits for a load."""
        self._reload_model()
        self._is_warmed = True

    def _reload_model(self) -> T | None:
        model_id = model_store.get_current_models(self._store).get(self._family)
        with self._load_lock:
            if model_id != self._model_id:
                self._model = self._load(model_id) if model_id else None
                self._model_id = model_id
            return self._model
