"""The values of `targeting` and `excluded`, which people separate with commas as often as with semicolons."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from indexer.domain.values import parse_or_none, parse_text
from indexer.readers.fields import lists
from indexer.readers.fields.languages import parse_language
from indexer.readers.fields.placeholders import NULL_MARKERS
from indexer.readers.formats.jsonl import parse_json

_SEPARATED_ITEM = re.compile(r"""(?:\([^()]*\)|(?<!\w)'[^']*'(?!\w)|"[^"]*"|[^,，、\t])+""")
_LIST_LITERAL = re.compile(r"\[(.*)\]|\{(.*)\}")
"""A list as Python, pandas or PostgreSQL prints it."""
_QUOTED_ITEM = re.compile(r"""(['"])((?:(?!\1).)*)\1""")
TARGETING_NULL_MARKERS = NULL_MARKERS | {"None"}
"""`NA` is not among them: it is Namibia, or North America."""


def split_targeting_values(value: object) -> Collection[Any]:
    """Return the values in a cell. The items of a JSON list are literal.

    Text with commas yields each part and also the full text, since `Paris, Texas` may be one value. The brackets of a
    list literal such as `['Paris', 'Lyon']`, and the quotes around a part, are removed.
    """
    if not isinstance(value, str) or lists.JSON_LIST_PATTERN.match(value.lstrip()):
        return lists.parse_items(value)
    if literal := _LIST_LITERAL.fullmatch(value.strip()):
        value = literal[1] or literal[2] or ""
    parts = (part.strip() for item in lists.parse_items(value) for part in (*_SEPARATED_ITEM.findall(item), item))
    unquoted = (quoted[2] if (quoted := _QUOTED_ITEM.fullmatch(part)) else part for part in parts)
    return [part for part in dict.fromkeys(unquoted) if part not in TARGETING_NULL_MARKERS]


def parse_targeting(value: object) -> dict[str, tuple[str, ...]]:
    """Return the values of each name in an object, as `lists.parse_attributes` does, with text values split."""
    if isinstance(value, str) and lists.is_object(value):
        value = parse_json(parse_text(value))
    if isinstance(value, Mapping):
        value = {name: split_targeting_values(item) if isinstance(item, str) else item for name, item in value.items()}
    return lists.parse_attributes(value)


def normalize_languages(rules: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Return `rules` with each known `language` as the code that a request has."""
    if "language" not in rules:
        return rules
    names = (name for name in rules["language"] if "," not in name or "(" in name)
    codes = (code for name in names for code in parse_or_none(parse_language, name) or (name,))
    return rules | {"language": tuple(dict.fromkeys(codes)) or rules["language"]}
