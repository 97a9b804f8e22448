"""The indices of one collection. Aliases alone determine which is live, so every state change is one atomic request."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal, get_args

from indexer.client.engine import build_path
from indexer.domain.errors import EngineError, NotFoundError
from indexer.domain.types import Json
from indexer.storage.store import SLOW_REQUEST_TIMEOUT_SECONDS, IndexInfo, Store

RecordKind = Literal["ads", "pages"]
"""The kinds of record that `index` loads."""
IndexKind = Literal[RecordKind, "users", "queries"]
GenerationRole = Literal["live", "previous", "building", "trial"]

_CREATING_COMMANDS = {"users": "learn segments LOG", "queries": "learn spelling LOG"}


@dataclass(frozen=True)
class Generation:
    """One index of a collection. A `trial` one validates an update's rows, and is never served."""

    name: str
    role: GenerationRole
    meta: Json

    @property
    def write_alias(self) -> str:
        """The alias for writes. It is deleted with the index, so a late write can't recreate the index."""
        return f"{self.name}-write"

    @property
    def position(self) -> int:
        """The journal position at which its input was read. That input supersedes the changes up to there."""
        return int(self.meta.get("position", -1))


@dataclass(frozen=True)
class Generations:
    """The generations of one `kind` under a prefix. Every lookup reads the cluster."""

    store: Store
    kind: IndexKind

    @property
    def alias(self) -> str:
        """The alias of the live generation."""
        return self.store.get_name(self.kind)

    def find_by_role(self, *roles: GenerationRole) -> list[Generation]:
        """Return the generations that have one of `roles`."""
        indices = [index for index in self.store.find_indices(self.kind) if index.meta.get("kind") == self.kind]
        return [
            Generation(index.name, role, index.meta) for index in indices if (role := self._get_role(index)) in roles
        ]

    def get_live(self) -> Generation | None:
        """Return the live generation, or None if there is none."""
        return next(iter(self.find_by_role("live")), None)

    def require_live(self) -> Generation:
        """Return the live generation. Raises `NotFoundError`, naming the command that creates one."""
        if live := self.get_live():
            return live
        command = _CREATING_COMMANDS.get(self.kind, f"index {self.kind} FILE")
        raise NotFoundError(f"No {self.kind} are indexed under {self.alias}. Run `esplugin {command}`.")

    def create(self, role: Literal["building", "trial"], meta: Json) -> Generation:
        """Create an empty generation with `meta`. It is not refreshed until it goes live."""
        name = f"{self.alias}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"
        generation = Generation(name, role, meta | {"kind": self.kind, "trial": role == "trial"})
        settings = {"refresh_interval": "-1"}
        self.store.create_index(
            name, self.kind, generation.meta, settings=settings, aliases={generation.write_alias: {}}
        )
        return generation

    @contextmanager
    def drop_on_failure(self, generation: Generation) -> Iterator[None]:
        """Delete `generation` if the block raises."""
        try:
            yield
        except BaseException:
            with suppress(EngineError):  # The next run deletes it then.
                self.store.delete_index(generation.name)
            raise

    @contextmanager
    def build_replacement(self, meta: Json) -> Iterator[Generation]:
        """Yield a new generation to fill, and promote it when the block ends. The caller holds the lease.

        If the alias swap fails, the generation is retained: a slow cluster may still complete the swap.
        """
        self.drop_abandoned()
        generation = self.create("building", meta)
        with self.drop_on_failure(generation):
            yield generation
        self.promote(generation)

    @contextmanager
    def suppress_errors_if_deleted(self, generation: Generation) -> Iterator[None]:
        """Suppress the block's engine errors if a concurrent rebuild has deleted `generation`."""
        try:
            yield
        except EngineError, NotFoundError:
            if generation.name in {index.name for index in self.store.find_indices(self.kind)}:
                raise

    def update_meta(self, generation: Generation, meta: Json) -> None:
        """Merge `meta` into the stored metadata of `generation`."""
        current_meta = {index.name: index.meta for index in self.store.find_indices(self.kind)}.get(generation.name, {})
        self.store.engine.request(
            "PUT", build_path(generation.write_alias, "_mapping"), {"_meta": {"esplugin": current_meta | meta}}
        )

    def get_deleted_ratio(self, generation: Generation) -> float:
        """Return the number of deleted documents per current one, or 0 on Serverless, which has no statistics."""
        if self.store.is_serverless:
            return 0.0
        stats = self.store.engine.request("GET", build_path(generation.name, "_stats", "docs"))
        counts = stats["_all"]["primaries"]["docs"]
        return float(counts["deleted"] / max(counts["count"], 1))

    def force_merge(self, generation: Generation) -> None:
        """Merge `generation` into one segment, on which searches are fastest."""
        self.store.refresh_index(generation.name)
        if not self.store.is_serverless:
            target = build_path(generation.name, "_forcemerge")
            self.store.engine.request(
                "POST", target, params={"max_num_segments": 1}, timeout=SLOW_REQUEST_TIMEOUT_SECONDS
            )

    def promote(self, generation: Generation) -> None:
        """Make `generation` live. Live ads or pages become the previous generation, and any others are deleted."""
        previous = f"{self.alias}-previous"
        actions: list[Json] = []
        for other in self.find_by_role("live", "previous"):
            if other.role == "live" and self.kind in get_args(RecordKind):
                actions.append({"remove": {"index": other.name, "alias": self.alias, "must_exist": True}})
                actions.append({"add": {"index": other.name, "alias": previous}})
            elif other.name == generation.name:
                actions.append({"remove": {"index": other.name, "alias": previous, "must_exist": True}})
            else:
                actions.append({"remove_index": {"index": other.name}})
        self._swap_aliases(generation, actions)

    @contextmanager
    def build_copy(self, live: Generation, meta: Json) -> Iterator[Generation]:
        """As `build_replacement`, for a copy that replaces `live` and leaves the previous generation as it is.

        The copy gets the name of `live` as an alias, for processes that are still reading it.
        """
        names = [*live.meta.get("names", ()), live.name]
        copy = self.create("building", live.meta | meta | {"names": names})
        with self.drop_on_failure(copy):
            yield copy
        alias_actions = [{"add": {"index": copy.name, "alias": name}} for name in names]
        self._swap_aliases(copy, [{"remove_index": {"index": live.name}}, *alias_actions])

    def drop_abandoned(self) -> None:
        """Delete the generations of interrupted rebuilds. The caller must hold the collection's lease."""
        for generation in self.find_by_role("building"):
            self.store.delete_index(generation.name)

    def _swap_aliases(self, generation: Generation, actions: list[Json]) -> None:
        self.store.engine.request("PUT", build_path(generation.name, "_settings"), {"refresh_interval": None})
        self.store.refresh_index(generation.name)
        actions = [*actions, {"add": {"index": generation.name, "alias": self.alias}}]
        # The response may be lost, or acknowledge a partial swap, so the aliases are read back.
        self.store.engine.request("POST", "/_aliases", {"actions": actions}, ignore_statuses=(404,))
        if [live.name for live in self.find_by_role("live")] != [generation.name]:
            raise EngineError(f"The engine didn't point {self.alias} at {generation.name}.")

    def _get_role(self, index: IndexInfo) -> GenerationRole:
        if self.alias in index.aliases:
            return "live"
        if f"{self.alias}-previous" in index.aliases:
            return "previous"
        return "trial" if index.meta["trial"] else "building"
