"""Parses rows into records."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from indexer.domain.errors import InputError
from indexer.domain.values import format_value, sanitize_text, to_json_value
from indexer.readers.ads.unread_columns import UnreadColumnError, UnreadColumns
from indexer.readers.columns import GROUP_PREFIXES, MAX_COLUMNS, ColumnMapper, ColumnReference
from indexer.readers.fields import lists, placeholders, targeting
from indexer.readers.formats.jsonl import parse_json
from indexer.readers.learned_fields import strip_learned_fields
from indexer.readers.notes import NoteCollector
from indexer.readers.rows import Entry, Reject, Row, raise_if_rejected
from indexer.readers.schemas import Field

_MAX_REJECT_DEPTH = 200  # Exceeds the depth at which a row is rejected, and is safe for any JSON encoder.


def parse_entries(
    rows: Iterable[Row | Reject], columns: ColumnMapper, notes: NoteCollector | None = None
) -> Iterator[Entry[Any] | Reject]:
    """Yield a record or a `Reject` for each row. With `notes`, summary rows are skipped and counted there."""
    get_parser = lru_cache(maxsize=1024)(partial(_RowParser, columns))
    unseen_fields = {field for field, column in columns.renames.items() if column}
    source = None
    for row in rows:
        if isinstance(row, Reject):
            yield row
            continue
        source = row.location.source
        try:
            fields = strip_learned_fields(row.fields)
            parser = get_parser(tuple(fields))
            if unseen_fields:
                unseen_fields -= parser.find_present_fields(fields, unseen_fields)
            if notes is not None and parser.is_summary_row(fields):
                notes.add("Summary rows, which are skipped", str(row.location))
                continue
            record = parser.parse_record(fields)
        except UnreadColumnError as error:
            raise InputError(f"{row.location}: {error}") from None
        except ValueError as error:
            yield Reject(row.location, str(error), _make_encodable(row.fields))
        else:
            yield Entry(row.location, record)
    if source and unseen_fields:
        field = min(unseen_fields)
        raise InputError(f"{source}: --map {field}={columns.renames[field]} names a field that no row has")


def parse_entries_or_raise(rows: Iterable[Row | Reject], columns: ColumnMapper) -> Iterator[Entry[Any]]:
    """Yield a record for each row, and raise `InputError` at the first invalid row."""
    return (raise_if_rejected(entry) for entry in parse_entries(rows, columns))


class _FieldParser(NamedTuple):
    field: str
    column: str
    get_nested: Callable[[Mapping[str, Any]], Any] | None
    parse: Callable[[Any], Any]
    is_extra: Callable[[Any, Mapping[str, Any]], bool] | None
    null_markers: frozenset[str] | None
    affects_spend: bool


_ATTRIBUTE = Field(lists.parse_items, null_markers=placeholders.NULL_MARKERS)
_TARGETING_RULE = Field(
    targeting.split_targeting_values, affects_spend=True, null_markers=targeting.TARGETING_NULL_MARKERS
)


def _build_field_parser(columns: ColumnMapper, field: str, reference: ColumnReference) -> _FieldParser:
    spec = columns.schema.fields.get(field) or (_ATTRIBUTE if field.startswith("attributes.") else _TARGETING_RULE)
    null_markers = spec.null_markers if columns.schema.has_placeholders else None
    is_extra = None if field in columns.renames else spec.is_extra
    return _FieldParser(
        field,
        reference.column,
        reference.get_value if reference.path else None,
        spec.parse,
        is_extra,
        null_markers,
        spec.affects_spend,
    )


class _RowParser:
    """Parses the rows that have the columns `names`. One is built, and cached, for each distinct tuple of names."""

    def __init__(self, columns: ColumnMapper, names: tuple[str, ...]) -> None:
        if len(names) > MAX_COLUMNS or not all(isinstance(name, str) for name in names):
            raise ValueError(f"a row must have at most {MAX_COLUMNS:,} fields, each named by a string")
        columns.validate_qualified_names(names)
        self._schema = columns.schema
        self._references = columns.map_columns(names)
        field_parsers = [
            _build_field_parser(columns, field, reference)
            for field, references in self._references.items()
            for reference in references
        ]
        field_parsers.sort(key=lambda field_parser: field_parser.is_extra is not None)
        # Slicing makes plain tuples, which CPython unpacks faster than named ones. They are unpacked once per cell.
        self._field_parsers = [field_parser[:] for field_parser in field_parsers]
        grouped = {group: [field for field in self._references if field.startswith(group)] for group in GROUP_PREFIXES}
        self._groups = {group: members for group, members in grouped.items() if members}
        mapped_columns = {
            reference.column
            for references in self._references.values()
            for reference in references
            if not reference.path
        }
        self._extras = [name for name in names if name not in mapped_columns]
        self._unread = UnreadColumns(columns, self._references) if columns.describes_ads else None
        self._has_ad_bid_column = columns.describes_ads and "bid" in self._references

    def is_summary_row(self, fields: Mapping[str, Any]) -> bool:
        """Return whether the row holds totals. Raise `ValueError` if it may be either totals or a record."""
        if not self._schema.has_placeholders or not placeholders.starts_with_summary_label(fields.values()):
            return False
        key, title, *content = (self._get_text(fields, name) for name in ("id", "title", "url", "body", "text", "html"))
        if not all(map(placeholders.is_aggregate, content)):
            return False
        has_label_id = placeholders.is_summary_label(key)
        if placeholders.is_aggregate(title):
            return has_label_id or not title or not key or key == title
        if placeholders.is_summary_label(title) and (has_label_id or not key):
            return True
        if has_label_id and not key.islower():
            raise ValueError(
                f"id {format_value(key)} looks like a summary row; delete the row, or give it a url or a body"
            )
        return False

    def _get_text(self, fields: Mapping[str, Any], field: str) -> str:
        value = self._references[field][0].get_value(fields) if field in self._references else None
        return "" if value is None else str(value).strip()[:200]

    def find_present_fields(self, fields: Mapping[str, Any], candidates: set[str]) -> set[str]:
        """Return those of `candidates` that the row `fields` has a column or a nested value for."""
        references = {field: self._references[field][0] for field in candidates & self._references.keys()}
        return {
            field
            for field, reference in references.items()
            if not reference.path or reference.get_value(fields) is not None
        }

    def parse_record(self, fields: Mapping[str, Any]) -> Any:
        """Return the record in the row `fields`. Raise `ValueError`, naming the field, if it is invalid."""
        parsed: dict[str, Any] = {}
        extras = self._extras
        for field, column, get_nested, parse, is_extra, null_markers, affects_spend in self._field_parsers:
            value = get_nested(fields) if get_nested else fields[column]
            try:
                if isinstance(value, str):
                    if not (cell := value.strip()) or (null_markers and cell in null_markers):
                        continue
                    if cell[0] == "#" and null_markers and placeholders.is_failed_lookup(cell, strict=affects_spend):
                        continue
                elif value is None:
                    continue
                if is_extra and is_extra(value, parsed):
                    extras = [*extras, column]
                    continue
                value = parse(value)
            except ValueError as error:
                raise ValueError(f"{sanitize_text(field)} {error}") from None
            if (value or value not in (None, "", ())) and parsed.setdefault(field, value) != value:
                conflicting = " and ".join(format_value(reference.column) for reference in self._references[field])
                raise ValueError(f"{conflicting} disagree on {field}; choose one with --map {field}=COLUMN")
        for group in self._schema.required:
            if group[0] not in parsed and parsed.keys().isdisjoint(group):
                raise ValueError(f"{self._schema.describe_group(group)} is missing or empty")
        if extras and self._unread:
            extras = self._unread.resolve(fields, extras, parsed)
        try:
            for prefix, members in self._groups.items():
                field = prefix.removesuffix(".")
                group_values = {name.removeprefix(prefix): parsed.pop(name, ()) for name in members}
                parsed[field] = lists.parse_attributes(
                    parsed.get(field, {}) | {name: items for name, items in group_values.items() if items}
                )
            if extras:
                field = "an extra field"
                parsed["extra"] = _parse_extra({name: fields[name] for name in extras})
        except ValueError as error:
            raise ValueError(f"{field} {error}") from None
        if self._has_ad_bid_column:
            parsed.setdefault("bid", None)  # A blank bid differs from an omitted one.
        return self._schema.build(parsed)


def _parse_extra(columns: dict[str, Any]) -> dict[str, Any]:
    """Return the non-null `columns` as JSON values, merged with those that an export nested under `extra`."""
    nested = columns.get("extra")
    if isinstance(nested, str) and lists.is_object(nested):
        with suppress(ValueError):
            nested = parse_json(nested)
    if isinstance(nested, Mapping):
        del columns["extra"]
        columns |= nested
    extra = {}
    for name, value in columns.items():
        value = sanitize_text(value).strip() if isinstance(value, str) else to_json_value(value)
        if value is not None and value != "" and not (isinstance(value, str) and value in placeholders.NULL_MARKERS):
            extra[sanitize_text(str(name)).strip()] = value
    return extra


def _make_encodable(fields: Mapping[str, Any]) -> Any:
    try:
        return to_json_value(fields, _MAX_REJECT_DEPTH)
    except ValueError:
        return format_value(fields)
