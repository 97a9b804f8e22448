"""Contextual and search advertising on Elasticsearch."""

from importlib import import_module
from typing import TYPE_CHECKING

from indexer.domain.errors import EngineError, InputError, NotFoundError, PluginError, RefusedError

__all__ = [
    "AsyncPlugin",
    "Decision",
    "Dialect",
    "EngineError",
    "FromIndex",
    "InputError",
    "Layout",
    "NotFoundError",
    "Plugin",
    "PluginError",
    "RefusedError",
]

if TYPE_CHECKING:
    from esplugin.async_plugin import AsyncPlugin
    from esplugin.plugin import Plugin
    from esplugin.serving.decision import Decision
    from indexer.indexing.sources import FromIndex
    from indexer.readers import Dialect
    from indexer.storage.layout import Layout
else:  # Each name is imported on first use, so that `esplugin --help` loads none of them.
    _MODULES_BY_NAME = {
        "AsyncPlugin": "esplugin.async_plugin",
        "Decision": "esplugin.serving.decision",
        "Dialect": "indexer.readers",
        "FromIndex": "indexer.indexing.sources",
        "Layout": "indexer.storage.layout",
        "Plugin": "esplugin.plugin",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES_BY_NAME:
            raise AttributeError(f"module 'esplugin' has no attribute {name!r}")
        return getattr(import_module(_MODULES_BY_NAME[name]), name)

    def __dir__() -> list[str]:
        return __all__
