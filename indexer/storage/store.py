"""The indices under one prefix. Each has `_meta.esplugin`, and an index without it is never changed."""

import json
import re
import time
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import msgspec

from indexer.client.bulk import build_version_condition
from indexer.client.engine import Engine, ServerInfo, build_path
from indexer.domain.errors import EngineError, InputError, RefusedError
from indexer.domain.types import Json
from indexer.storage import definitions
from indexer.storage.layout import Layout, Replicas

FORMAT_VERSION = 2
"""The version of the stored data. Every index has it in `_meta`."""
SLOW_REQUEST_TIMEOUT_SECONDS = 3600.0
"""For requests whose duration grows with the size of an index."""
METADATA_TTL_SECONDS = 2.0
"""How long the live generations and current models may be cached. Searches follow the aliases at once."""
_DELETE_BATCH_SIZE, _MAX_DELETES_PER_REQUEST = 2_000, 50_000


@dataclass(frozen=True)
class IndexInfo:
    """An index with its aliases and metadata."""

    name: str
    aliases: frozenset[str]
    meta: Json
    """Its `_meta.esplugin`, which is empty if esplugin didn't create it."""


@dataclass(frozen=True)
class Store:
    """Creates, finds and deletes the indices under `prefix`. Thread-safe."""

    engine: Engine
    prefix: str
    cache_directory: Path | None = None
    """Holds local copies of models. With None, every load reads the engine."""
    allow_older_format: bool = False
    """Set only by `esplugin upgrade`."""
    shard_counts: dict[str, int] = field(default_factory=dict, init=False, compare=False)
    """The shard count of each index or alias, as of its last search."""

    def __post_init__(self) -> None:
        validate_prefix(self.prefix)

    @cached_property
    def server_info(self) -> ServerInfo | None:
        """The server's version, or None if the user lacks the cluster privilege `monitor`."""
        try:
            return self.engine.server_info
        except EngineError as error:
            if error.status != 403:
                raise
            return None

    @property
    def is_serverless(self) -> bool:
        """Whether the cluster is known to be an Elastic Serverless project."""
        return self.server_info is not None and self.server_info.is_serverless

    def get_name(self, suffix: str) -> str:
        """Return `<prefix>-<suffix>`."""
        return f"{self.prefix}-{suffix}"

    def find_indices(self, suffix: str) -> list[IndexInfo]:
        """Return this prefix's indices whose names start with `<prefix>-<suffix>`.

        Raises `RefusedError` if one has another format version, or if a foreign index or alias has exactly that name.
        """
        name = self.get_name(suffix)
        indices = []
        for index_name, description in self.engine.request("GET", f"/{name}*").items():
            index = IndexInfo(
                index_name,
                frozenset(description["aliases"]),
                description["mappings"].get("_meta", {}).get("esplugin", {}),
            )
            if index.meta.get("prefix") == self.prefix:
                require_supported_format(index_name, index.meta["format"])
                if index.meta["format"] < FORMAT_VERSION and not self.allow_older_format:
                    raise RefusedError(
                        f"{index_name} has format version {index.meta['format']}, and this esplugin uses version "
                        f"{FORMAT_VERSION}. Run `esplugin upgrade --prefix {self.prefix}`."
                    )
                indices.append(index)
            elif name == index_name or name in index.aliases:
                raise RefusedError(f"{name} is taken by an index that esplugin didn't make. Choose another --prefix.")
        return indices

    def check_formats(self, suffix: str = "") -> None:
        """Raise `RefusedError` if an index that starts with `<prefix>-<suffix>` has another format version."""
        self.find_indices(suffix)

    def create_index(self, name: str, definition: str, meta: Json, *, settings: Json = {}, aliases: Json = {}) -> None:  # noqa: B006
        """Create an index from `mappings/indices/<definition>.json`. An existing one is left unchanged."""
        body = json.loads(definitions.load_definition(f"indices/{definition}.json"))
        body["mappings"]["_meta"] = {
            "esplugin": meta | {"prefix": self.prefix, "format": FORMAT_VERSION, "created": int(time.time())}
        }

        def send_definition(layout_settings: Json) -> None:
            merged_settings = body.get("settings", {}) | layout_settings | settings
            self.engine.request("PUT", build_path(name), body | {"settings": merged_settings, "aliases": aliases})

        try:
            if self.is_serverless:
                send_definition({})
            else:
                layout = self.get_layout()
                shard_settings = {"number_of_shards": layout.get_shard_count(definition)}
                layout.apply_replicas(lambda replica_settings: send_definition(shard_settings | replica_settings))
        except EngineError as error:
            if error.kind != "resource_already_exists_exception":
                raise

    def ensure_index(self, suffix: str, definition: str) -> IndexInfo:
        """Return the index `<prefix>-<suffix>`, creating it from `definition` if needed."""
        name = self.get_name(suffix)
        if not (matches := [index for index in self.find_indices(suffix) if index.name == name]):
            self.create_index(name, definition, {})
            matches = [index for index in self.find_indices(suffix) if index.name == name]
        return matches[0]

    def get_layout(self) -> Layout:
        """Return the layout. It is stored in the cluster, so that a rebuild from any machine uses it."""
        stored = [index.meta["layout"] for index in self.find_indices("settings") if "layout" in index.meta]
        return msgspec.convert(stored[0], Layout) if stored else Layout()

    def update_layout(self, shards: int | None, replicas: Replicas | None) -> Layout:
        """Store and return the layout. None retains a value.

        Replica counts change at once, and shard counts with each index's next generation.
        """
        current = self.get_layout()
        if shards is None and replicas is None:
            return current
        layout = Layout(
            current.shards if shards is None else shards, current.replicas if replicas is None else replicas
        )
        if self.is_serverless:
            raise RefusedError("A serverless project chooses its own shards and replicas.")
        settings = self.ensure_index("settings", "settings")
        if replicas is not None:
            self._update_replicas(settings.name, layout)  # First, so that a count the cluster rejects is never stored.
        meta = settings.meta | {"layout": msgspec.to_builtins(layout)}
        self.engine.request("PUT", build_path(settings.name, "_mapping"), {"_meta": {"esplugin": meta}})
        for index in self.find_indices("") if replicas is not None else ():
            self._update_replicas(index.name, layout)
        return layout

    def _update_replicas(self, name: str, layout: Layout) -> None:
        layout.apply_replicas(
            partial(self.engine.request, "PUT", build_path(name, "_settings"), ignore_statuses=(404,))
        )

    def update_mapping(self, name: str, definition: str) -> None:
        """Add to the index `name` the fields of `definition` that it lacks."""
        fields = json.loads(definitions.load_definition(f"indices/{definition}.json"))["mappings"]["properties"]
        self.engine.request("PUT", build_path(name, "_mapping"), {"properties": fields}, ignore_statuses=(404,))

    def delete_index(self, name: str) -> None:
        """Delete the index `name`, if it exists."""
        self.engine.request("DELETE", build_path(name), ignore_statuses=(404,))

    def refresh_index(self, name: str) -> None:
        """Make all writes to the index `name` searchable, if it exists."""
        self.engine.request(
            "POST", build_path(name, "_refresh"), ignore_statuses=(404,), timeout=SLOW_REQUEST_TIMEOUT_SECONDS
        )

    def count_documents(self, name: str, query: Json | None = None) -> int:
        """Return the number of documents that match `query`, or 0 if the index doesn't exist."""
        response = self.engine.request(
            "POST", build_path(name, "_count"), {"query": query or {"match_all": {}}}, ignore_statuses=(404,)
        )
        return int(response["count"]) if response else 0

    def delete_by_query(self, name: str, query: Json) -> None:
        """Delete the documents that match `query`, except those that are written concurrently."""
        self.refresh_index(name)
        if not self.count_documents(name, query):
            return
        # Several requests: OpenSearch adds a response header per batch, and `http.client` refuses more than 100.
        params: Json = {
            "conflicts": "proceed",
            "refresh": "true",
            "max_docs": _MAX_DELETES_PER_REQUEST,
            "scroll_size": _DELETE_BATCH_SIZE,
        }
        target, body = build_path(name, "_delete_by_query"), {"query": query}
        while True:
            response = self.engine.request("POST", target, body, params=params, timeout=SLOW_REQUEST_TIMEOUT_SECONDS)
            if response["deleted"] < _MAX_DELETES_PER_REQUEST:
                return

    def put_if_unchanged(self, target: str, document: Json, expected_version: Json | None) -> bool:
        """Write `document` if it still has `expected_version`, or for None is still absent. Return whether it did."""
        condition = build_version_condition(expected_version) if expected_version else {"op_type": "create"}
        return self.engine.request("PUT", target, document, params=condition, ignore_statuses=(409,)) is not None


def validate_prefix(prefix: str) -> str:
    """Return `prefix`. Raises `InputError` unless it can start an index name."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,99}", prefix):
        raise InputError(f"The prefix {prefix!r} must be at most 100 lower-case letters, digits, - . or _.")
    return prefix


def require_supported_format(name: str, version: int) -> None:
    """Raise `RefusedError` if `version`, the format of `name`, is newer than this release's."""
    if version > FORMAT_VERSION:
        raise RefusedError(
            f"{name} has format version {version}, and this esplugin reads up to {FORMAT_VERSION}. "
            "Install a newer release."
        )
