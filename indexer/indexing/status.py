"""The status of each generation."""

from datetime import UTC, datetime
from operator import attrgetter
from typing import get_args

import msgspec

from indexer.indexing.overrides import HAS_OVERRIDES_QUERY
from indexer.storage.generations import GenerationRole, Generations, IndexKind
from indexer.storage.store import Store


class GenerationStatus(msgspec.Struct, frozen=True):
    """The description of one generation. `documents` is a count."""

    kind: IndexKind
    role: GenerationRole
    index: str
    documents: int
    vectors: bool
    created: datetime
    overrides: int = 0
    """The number of ads whose status or bids differ from their file's, by `pause`, `resume` or `bid`."""


def get_generation_statuses(store: Store) -> list[GenerationStatus]:
    """Return the status of every generation except staging indices, ordered by kind and role."""
    return [
        GenerationStatus(
            kind,
            generation.role,
            generation.name,
            store.count_documents(generation.name),
            generation.meta.get("encoder") is not None,
            datetime.fromtimestamp(generation.meta["created"], UTC),
            store.count_documents(generation.name, HAS_OVERRIDES_QUERY) if kind == "ads" else 0,
        )
        for kind in get_args(IndexKind)
        for generation in sorted(
            Generations(store, kind).find_by_role("live", "previous", "building"), key=attrgetter("role")
        )
    ]
