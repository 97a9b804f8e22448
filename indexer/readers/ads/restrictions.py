"""Advertisers' restrictions that can't be enforced. An ad with one is paused, unless the user waives it."""

from collections.abc import Mapping

RESTRICTIONS = {
    "schedule": "an ad schedule",
    "audience": "an audience",
    "demographics": "a limit by age, gender, income or job",
    "device": "a limit by device",
    "placement": "a choice or exclusion of sites",
    "content": "a topic or a content exclusion",
    "list": "a shared list that isn't in the files",
    "destination": "an excluded destination",
    "other": "a restriction of another kind",
}
"""The description of each restriction, by the name that waives it, as in `--map schedule=`."""


def get_waived_restrictions(renames: Mapping[str, str]) -> frozenset[str]:
    """Return the names that `renames` waives. Networks and languages are enforced, but may be waived too."""
    waivable_names = (*RESTRICTIONS, "network", "language")
    return frozenset(name for name, column in renames.items() if name in waivable_names and not column)


def get_pause_reason(name: str) -> str:
    """Return the phrase that follows "paused" for an ad with the restriction `name`."""
    return f"for {RESTRICTIONS[name]}, which can't be honoured (--map {name}= waives it)"
