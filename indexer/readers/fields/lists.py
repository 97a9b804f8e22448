"""Parses multi-valued fields, written as JSON or as one delimited cell."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from indexer.domain.records import Link
from indexer.domain.values import format_value, parse_label, parse_page_text, parse_text
from indexer.readers.formats.jsonl import parse_json

MAX_VALUES = 4_500
MAX_ATTRIBUTES = 500
MAX_LINKS = 100_000

_COLLECTION_TYPES = (list, tuple, set, frozenset)
JSON_LIST_PATTERN = re.compile(r'\[\s*(["{]|\]$)')
_SEPARATOR = re.compile(r"[;|\r\n]")
_LINK_SEPARATOR = re.compile(r";?[\s|]+|;(?=https?:)")  # A semicolon may also be part of a URL.


def parse_items(value: object, separator: re.Pattern[str] = _SEPARATOR, limit: int = MAX_VALUES) -> Collection[Any]:
    """Return the items of a collection, a JSON list or a delimited string. Raise `ValueError` above `limit` items."""
    if isinstance(value, str):
        cell = parse_page_text(value)
        value = parse_json(cell) if JSON_LIST_PATTERN.match(cell) else separator.split(cell, limit + 1)
    if not isinstance(value, _COLLECTION_TYPES):
        return [value]
    if len(value) > limit:
        raise ValueError(f"has more than {limit:,} values")
    return sorted(value, key=str) if isinstance(value, set | frozenset) else value


def is_object(value: object) -> bool:
    """Return whether `value` is a mapping, or a string that starts like a JSON object."""
    return isinstance(value, Mapping) or (isinstance(value, str) and value.lstrip().startswith("{"))


def parse_attributes(value: object) -> dict[str, tuple[str, ...]]:
    """Return the distinct values of each lower-cased name in the object `value`, or raise `ValueError`."""
    if isinstance(value, str) and is_object(value):
        value = parse_json(parse_text(value))
    if not isinstance(value, Mapping):
        raise ValueError(f'should be an object such as {{"size": ["S", "M"]}}, not {format_value(value)}')
    if len(value) > MAX_ATTRIBUTES:
        raise ValueError(f"has more than {MAX_ATTRIBUTES} names")
    attributes: dict[str, tuple[str, ...]] = {}
    for name, items in value.items():
        if not (name := parse_label(parse_text(name).lower())):
            raise ValueError("has a value with no name")
        if "=" in name:
            raise ValueError(f"has the name {format_value(name)}, which holds =")
        if labels := [
            *filter(None, map(parse_label, parse_items(items) if isinstance(items, _COLLECTION_TYPES) else [items]))
        ]:
            attributes[name] = tuple(dict.fromkeys([*attributes.get(name, ()), *labels]))
    return attributes


def parse_links(value: object) -> tuple[Link, ...]:
    """Return the links in `value`, whose items are URLs or objects. Raise `ValueError` for an object with no URL."""
    return tuple(filter(None, map(_parse_link, parse_items(value, _LINK_SEPARATOR, MAX_LINKS))))


def _parse_link(value: object) -> Link | None:
    if isinstance(value, Link):
        value = {"url": value.url, "anchor": value.anchor, "context": value.context}
    if not isinstance(value, Mapping):
        return Link(url) if (url := parse_label(value)) else None
    if not (url := parse_label(value.get("url") or value.get("href"))):
        raise ValueError(f"has a link with no url: {format_value(value)}")
    return Link(url, parse_text(value.get("anchor") or value.get("text") or ""), parse_text(value.get("context") or ""))
