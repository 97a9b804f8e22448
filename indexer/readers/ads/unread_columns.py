"""Applies the column rules to an ad's row: an unambiguous column is read, and any other match stops the load."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from indexer.domain import values
from indexer.domain.values import parse_or_none
from indexer.readers.ads.column_rules import (
    MAX_VALUE_CHARACTERS,
    ColumnRule,
    describe_unread_column,
    find_column_rules,
    split_column_name,
)
from indexer.readers.columns import ColumnMapper, ColumnReference
from indexer.readers.fields import keywords
from indexer.readers.fields.placeholders import ALL_NULL_MARKERS

_MAX_DEPTH = 4
_MAX_LIST_ITEMS = 20
_STOCK_FLAG_PATTERN = "(?:is )?in stock|is available"
_INFERRED_FIELDS = {
    "status": r"(?:(?:ad|ad group|campaign|product|item|listing|post) )?stat(?:e|us)|(?:is )?published",
    "in_stock": r"(?:variant )?(?:(?:stock|inventory|available) )?(?:qty|quantity)(?: (?:available|in stock|on hand))?"
    rf"|inventory|(?:stock|inventory) (?:level|count)|units in stock|{_STOCK_FLAG_PATTERN}",
    "negatives": r"(?:(?:campaign|ad group|account) )?neg(?:ative)? (?:search )?(?:keyword|kw|term|word)s?(?: \d+)?",
}
"""Names that are read if their value is valid for the field. Unlike synonyms, they may also hold something else."""


class UnreadColumnError(Exception):
    """A column may restrict the ad, and `--map` neither reads nor waives it."""


class UnreadColumns:
    """Checks the columns that are mapped to no field, for all rows with one set of column names."""

    def __init__(self, mapper: ColumnMapper, references: Mapping[str, Sequence[ColumnReference]]) -> None:
        self._mapped_fields = mapper.renames.keys() | ({"status"} if "paused" in mapper.renames else set())
        self._mapped_names = {split_column_name(name) for name in mapper.renames.values()}
        self._read_columns = {field: matches[0].column for field, matches in references.items()}

    def resolve(self, row: Mapping[str, Any], unread: Sequence[str], parsed: dict[str, Any]) -> list[str]:
        """Read the unambiguous columns of `unread` into `parsed`, and return the remaining columns.

        Raise `UnreadColumnError`, naming each column whose value would change how the ad is served.
        """
        remaining = []
        candidates: list[tuple[str, str]] = []
        for column in unread:
            value = row[column]
            if not isinstance(value, str) or find_column_rules(column):
                if self._infer_field(column, value, parsed):
                    continue
                if column != "extra":  # `export` nests waived columns there.
                    candidates += _flatten_value(column, value, _MAX_DEPTH)
            remaining.append(column)
        if errors := {name: error for name, value in candidates if (error := self._check_value(name, value, parsed))}:
            raise UnreadColumnError(". Also, ".join(islice(errors.values(), 10)))
        return remaining

    def _infer_field(self, column: str, value: Any, parsed: dict[str, Any]) -> bool:
        field = _get_inferred_field(column)
        if field is None or field in self._mapped_fields or _is_empty(value):
            return False
        if field == "negatives":
            try:
                parsed[field] = keywords.merge_negatives(parsed.get(field, ()), keywords.parse_negatives(value))
            except ValueError as error:
                raise ValueError(f"{values.format_value(column)} {error}") from None
            return True
        result = parse_or_none(values.parse_status if field == "status" else values.parse_in_stock, value)
        words = split_column_name(column)
        if result is None or (words == "state" and isinstance(value, str) and len(value) == 2):  # ON is Ontario.
            return False
        is_stop_flag = result is False and re.fullmatch(_STOCK_FLAG_PATTERN, words)
        if field in parsed and not is_stop_flag:
            return False
        parsed[field] = result
        return True

    def _check_value(self, name: str, value: str, parsed: Mapping[str, Any]) -> str | None:
        rule = next((rule for rule in find_column_rules(name) if rule.is_significant(value)), None)
        if rule is None or rule.field in self._mapped_fields or _is_redundant(rule, value, parsed):
            return None
        if split_column_name(name) in self._mapped_names:  # A nested path that `--map` reads into another field.
            return None
        read_column = self._read_columns.get(rule.field, "")
        return describe_unread_column(name, value, rule.field, "" if read_column == name else read_column)


def has_matching_path(column: str, value: object) -> bool:
    """Return whether a column rule matches the path of any scalar in the nested `value` of `column`."""
    return any(_flatten_value(column, value, _MAX_DEPTH))


@lru_cache(maxsize=8192)
def _get_inferred_field(column: str) -> str | None:
    words = split_column_name(column)
    return next((field for field, pattern in _INFERRED_FIELDS.items() if re.fullmatch(pattern, words)), None)


def _is_redundant(rule: ColumnRule, value: str, parsed: Mapping[str, Any]) -> bool:
    """A stopped ad can't be stopped again, and an explicit availability overrides a count, as for a backorder."""
    if rule.field == "status":
        return parsed.get("status") == "paused" or bool(parsed.get("paused"))
    if rule.field == "in_stock" and "in_stock" in parsed:
        return not parsed["in_stock"] or value.startswith(("0", "-"))
    return False


def _is_empty(value: object) -> bool:
    if isinstance(value, str):
        return not (text := value.strip()) or text in ALL_NULL_MARKERS
    return value is None


def _flatten_value(name: str, value: object, depth: int) -> Iterator[tuple[str, str]]:
    """Yield the dotted path and the text of each non-empty scalar in `value` whose path matches a rule."""
    if isinstance(value, Mapping):
        for key, item in value.items() if depth else ():
            yield from _flatten_value(f"{name}.{key}", item, depth - 1)
    elif isinstance(value, list | tuple | set | frozenset):
        for item in islice(value, _MAX_LIST_ITEMS if depth else 0):
            if not isinstance(item, Mapping):  # Lists of objects are variants, reviews and the like.
                yield from _flatten_value(name, item, depth - 1)
    elif find_column_rules(name) and not _is_empty(text := str(value).strip()):
        yield name, text[:MAX_VALUE_CHARACTERS]
