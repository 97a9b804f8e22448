"""Maps the columns of a source to the fields of a schema."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from indexer.domain.errors import InputError
from indexer.domain.values import format_value
from indexer.readers.ads.column_rules import find_column_rules
from indexer.readers.schemas import Schema

MAX_COLUMNS = 5_000
GROUP_PREFIXES = ("attributes.", "targeting.", "excluded.")
"""Prefixes of the object fields that may have one column per key."""


class ColumnReference(Struct, frozen=True):
    """A column, and optionally a path into its value."""

    column: str
    path: tuple[str, ...] = ()
    """The keys and indices to follow in the column's nested JSON."""

    def get_value(self, fields: Mapping[str, Any]) -> Any:
        """Return the referenced value in the row `fields`, or None if `path` does not exist."""
        return _get_nested_value(fields[self.column], self.path)


class ColumnMapper:
    """Resolves column names by a schema's names and synonyms, and by `renames` (`--map FIELD=COLUMN`).

    Raises `InputError` if a key of `renames` is not a field. An empty value disables the field.
    """

    def __init__(self, schema: Schema, renames: Mapping[str, str]) -> None:
        self.schema = schema
        self.describes_ads = "targeting" in schema.fields
        self._field_names = {normalize_column_name(field): field for field in schema.fields}
        self._synonyms = {
            normalize_column_name(name): (rank, field)
            for field, spec in schema.fields.items()
            for rank, name in enumerate([field, *spec.synonyms.split(",")])
            if name
        }
        self.renames = {self._parse_field_name(field): expression.strip() for field, expression in renames.items()}

    def map_columns(self, names: Sequence[str]) -> dict[str, list[ColumnReference]]:
        """Return each field's columns: the renamed one, else the best match, or every match if it `affects_spend`."""
        renamed = {field: _resolve_reference(expression, names) for field, expression in self.renames.items()}
        renamed_columns = {reference.column for reference in renamed.values() if reference}
        references = {field: [reference] for field, reference in renamed.items() if reference}
        candidates = [(*match, name) for name in names if (match := self._match_field(name))]
        for rank, field, name in sorted(candidates, key=_get_precedence):
            if field in renamed or (rank and name in renamed_columns):
                continue
            if field not in references or self._affects_spend(field):
                references.setdefault(field, []).append(ColumnReference(name))
        return references

    def find_missing_fields(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """Return the groups of required fields for which `names` has no column."""
        references = self.map_columns(names)
        return [group for group in self.schema.required if references.keys().isdisjoint(group)]

    def is_reserved(self, name: str) -> bool:
        """Return whether a column called `name` would be read as anything but an extra field."""
        has_rule = self.describes_ads and find_column_rules(name)
        return name == "extra" or bool(has_rule or self._match_field(name) or self._match_qualified_field(name))

    def validate_header(self, names: Sequence[str]) -> None:
        """Raise `ValueError` if `names` has a duplicate or ambiguous name, or lacks a renamed or required column."""
        listing = ", ".join(map(format_value, names[:30]))
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise ValueError(f"two columns are called {format_value(repeated[0])}")
        for field, expression in self.renames.items():
            if expression and not _resolve_reference(expression, names):
                raise ValueError(f"--map {field}={expression} names no column; the columns are {listing}")
        for group in self.find_missing_fields(names):
            advice = f"add a header, or pass --map {group[0]}=COLUMN"
            raise ValueError(f"no column for {self.schema.describe_group(group)} among {listing}; {advice}")
        self.validate_qualified_names(names)

    def validate_qualified_names(self, names: Sequence[str]) -> None:
        """Raise `ValueError` for a name like `Bid (cents)` or `End (PST)`, which is unsafe to read or to ignore."""
        for name in names:
            if (field := self._match_qualified_field(name)) and field not in self.renames:
                raise ValueError(
                    f"the column {format_value(name)} may hold {field}; "
                    f"pass --map {field + '=' + name!r} to read it as it stands, or --map {field}= to ignore it"
                )

    def _match_field(self, name: str) -> tuple[int, str] | None:
        name = name.strip().lower()
        if "attributes" in self._field_names and name.startswith(GROUP_PREFIXES):
            return 0, name
        return self._synonyms.get(normalize_column_name(name))

    def _match_qualified_field(self, name: str) -> str | None:
        stem, *qualifier = re.split(r"[(\[]", name, maxsplit=1)
        match = self._match_field(stem) if qualifier else None
        return match[1] if match and self._affects_spend(match[1]) else None

    def _affects_spend(self, field: str) -> bool:
        return field in self.schema.fields and self.schema.fields[field].affects_spend

    def _parse_field_name(self, name: str) -> str:
        rank, field = self._match_field(name) or (1, "")
        if rank:
            raise InputError(f"--map: {name!r} isn't a field; write FIELD=COLUMN with {', '.join(self.schema.fields)}")
        return field


@lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    """Return `name` case-folded, without separators and without the `g:` prefix of Google's feeds."""
    return re.sub(r"[\s_.\ufeff-]", "", unicodedata.normalize("NFKC", name)).casefold().removeprefix("g:")


def _get_precedence(candidate: tuple[int, str, str]) -> tuple[bool, int, bool]:
    """Rank `g:` names first: a feed's `g:id` identifies the product, and its `id` the Atom entry."""
    rank, field, name = candidate
    return not name.startswith("g:"), rank, field != name


def _find_name(target: str, names: Sequence[str]) -> str | None:
    return (
        target
        if target in names
        else next((name for name in names if normalize_column_name(name) == normalize_column_name(target)), None)
    )


def _resolve_reference(expression: str, names: Sequence[str]) -> ColumnReference | None:
    """Resolve the dotted `expression`. A column name may contain dots, so the longest matching name wins."""
    segments = expression.split(".") if expression else []
    for end in range(len(segments), 0, -1):
        if (column := _find_name(".".join(segments[:end]), names)) is not None:
            return ColumnReference(column, tuple(segments[end:]))
    return None


def _get_nested_value(value: Any, path: tuple[str, ...]) -> Any:
    if not path:
        return value
    if isinstance(value, Mapping):
        return _get_nested_value(value.get(_find_name(path[0], [*map(str, value)])), path[1:])
    if not isinstance(value, list | tuple):
        return None
    if path[0].isdecimal():
        return _get_nested_value(value[int(path[0])], path[1:]) if int(path[0]) < len(value) else None
    return [_get_nested_value(item, path) for item in value if isinstance(item, Mapping)]
