"""Shard and replica counts of the indices."""

import re
from collections.abc import Callable
from typing import Any, Literal

import msgspec

from indexer.domain.errors import EngineError, InputError

Replicas = int | Literal["auto"]

MAX_SHARDS = 64
MAX_REPLICAS = 64
_ZONE_COUNT_ERROR = re.compile(r"multiple of total awareness attributes \[(\d+)\]")
_SHARDED_DEFINITIONS = ("ads", "pages", "users", "queries", "events")
"""The other indices are small, and a journal is ordered by the sequence numbers of its single shard."""


class Layout(msgspec.Struct, frozen=True):
    """The shard and replica counts of a prefix. Raises `InputError` for a value out of range."""

    shards: int = 1
    replicas: Replicas = "auto"
    """Copies besides the primary. `auto` is one, none on a single node, or one per further zone if zones are forced."""

    def __post_init__(self) -> None:
        if type(self.shards) is not int or not 1 <= self.shards <= MAX_SHARDS:
            raise InputError(f"shards must be an integer from 1 to {MAX_SHARDS}, got {self.shards!r}.")
        if self.replicas != "auto" and (type(self.replicas) is not int or not 0 <= self.replicas <= MAX_REPLICAS):
            raise InputError(f"replicas must be auto or an integer from 0 to {MAX_REPLICAS}, got {self.replicas!r}.")

    def get_shard_count(self, definition: str) -> int:
        """Return the shard count of a new index with the mapping `definition`."""
        return self.shards if definition in _SHARDED_DEFINITIONS else 1

    def apply_replicas(self, send_settings: Callable[[dict[str, Any]], object]) -> None:
        """Call `send_settings` with the index settings for `replicas`.

        Under forced zone awareness, OpenSearch requires a multiple of the zone count in copies, and its error states
        that count. `auto` is then sent again with one copy per zone, and any other value raises `InputError`.
        """
        try:
            send_settings(self._build_replica_settings(max_auto_replicas=1))
        except EngineError as error:
            if not (match := _ZONE_COUNT_ERROR.search(str(error))):
                raise
            zone_count = int(match[1])
            if self.replicas != "auto":
                raise InputError(
                    f"The cluster forces {zone_count} zones, so replicas + 1 must be a multiple of {zone_count}, got "
                    f"replicas={self.replicas}. Run `esplugin layout --replicas {zone_count - 1}`."
                ) from error
            send_settings(self._build_replica_settings(max_auto_replicas=zone_count - 1))

    def _build_replica_settings(self, max_auto_replicas: int) -> dict[str, Any]:
        if self.replicas == "auto":  # An update is validated against the zones only if it has `number_of_replicas`.
            return {"auto_expand_replicas": f"0-{max_auto_replicas}", "number_of_replicas": max_auto_replicas}
        return {"auto_expand_replicas": "false", "number_of_replicas": self.replicas}
