"""Category names: a plain list, or a table with tiers, such as the IAB Content Taxonomy."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from indexer.domain.errors import InputError
from indexer.domain.values import parse_label
from indexer.readers.dialect import Dialect
from indexer.readers.formats.delimited import Header, split_table, unquote_cell
from indexer.readers.formats.files import get_display_name
from indexer.readers.formats.sheets import Sheet, read_tabular_sheets
from indexer.readers.rows import SourceLocation, raise_if_rejected

MAX_CATEGORIES = 10_000
_TIER_COLUMN_PATTERN = re.compile(r"tier[\s_-]*(\d)", re.IGNORECASE)
_ID_PREFIX_PATTERN = re.compile(r"^\d+ - ")  # As in Google's product taxonomy with ids.
_LIST_HEADER_PATTERN = re.compile("category|categories|name|path", re.IGNORECASE)


def read_taxonomy(source: Path | Iterable[str], encoding: str = "utf-8") -> list[str]:
    """Return the distinct category paths, such as `Sports > Golf`, sorted. `source` is a file, or its lines.

    Raise `InputError` for an invalid row, or unless there are from 2 to `MAX_CATEGORIES` categories.
    """
    dialect = Dialect(encoding=encoding)
    if isinstance(source, Path):
        source_name, sheets = get_display_name(source), read_tabular_sheets(source, dialect)
    else:
        source_name, sheets = "taxonomy", iter([Sheet("taxonomy", "text", source, dialect)])
    categories: set[str] = set()
    for sheet in sheets:
        for location, components in _iter_paths(sheet):
            try:
                category = parse_label(" > ".join(filter(None, (" ".join(name.split()) for name in components))))
            except ValueError as error:
                raise InputError(f"{location}: the category {error}") from None
            if category:
                categories.add(category)
            if len(categories) > MAX_CATEGORIES:
                raise InputError(f"{location}: there are more than {MAX_CATEGORIES:,} categories")
    if len(categories) < 2:
        constraint = "a taxonomy must have at least two categories, one per line"
        raise InputError(f"{source_name}: {constraint}, got {len(categories)}")
    return sorted(categories)


def _iter_paths(sheet: Sheet) -> Iterator[tuple[SourceLocation, list[str]]]:
    for header in sheet.header_candidates:
        matches = map(_TIER_COLUMN_PATTERN.fullmatch, header.names)
        tiers = sorted((match[1], index) for index, match in enumerate(matches) if match)
        if tiers and len(header.names) > 1:
            return _iter_table_paths(sheet, header, [index for _, index in tiers])
    return _iter_list_paths(sheet)


def _iter_table_paths(
    sheet: Sheet, header: Header, tier_indices: list[int]
) -> Iterator[tuple[SourceLocation, list[str]]]:
    for row in split_table(sheet.name, sheet.lines, sheet.validate_header_size(header)):
        location, cells, _ = raise_if_rejected(row)
        yield location, [unquote_cell(cells[index].strip()) for index in tier_indices if index < len(cells)]


def _iter_list_paths(sheet: Sheet) -> Iterator[tuple[SourceLocation, list[str]]]:
    for location, line in sheet.iter_list_items():
        if "\t" in line or '","' in line or not sheet.is_table:
            raise InputError(f"{location}: this is a table, but no header names a column Tier 1")
        text = unquote_cell(line)
        if not text.startswith("#") and not (location.line == 1 and _LIST_HEADER_PATTERN.fullmatch(text)):
            yield location, _ID_PREFIX_PATTERN.sub("", text).split(">")
