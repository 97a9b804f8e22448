"""The speller's components, each of which can be disabled. The `without` option calls them parts."""

from collections.abc import Iterable
from typing import Literal, get_args

from indexer.domain.errors import InputError

Component = Literal[
    "lexicon", "log", "ads", "weighted-edits", "bigrams", "spaces", "rewrites", "iteration", "fringes", "stop-words"
]
COMPONENTS: tuple[Component, ...] = get_args(Component)
DECODING_COMPONENTS: frozenset[Component] = frozenset({"iteration", "fringes", "stop-words"})
"""These affect decoding only, so disabling one needs no new model."""


def parse_components(names: Iterable[str]) -> frozenset[Component]:
    """Return the components in `names`. Raise `InputError` for a name that is not in `COMPONENTS`."""
    requested = set(names)
    if unknown := requested.difference(COMPONENTS):
        raise InputError(f"without must name parts of the speller ({', '.join(COMPONENTS)}), got {min(unknown)!r}.")
    return frozenset(component for component in COMPONENTS if component in requested)
