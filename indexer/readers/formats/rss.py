"""Streams the items of an RSS or Atom feed. No entity is expanded, and nothing is fetched."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn
from xml.parsers import expat

import webencodings

from indexer.domain.errors import InputError
from indexer.domain.limits import MAX_NESTING_DEPTH
from indexer.readers.columns import MAX_COLUMNS
from indexer.readers.formats.files import MAX_LINE_CHARACTERS
from indexer.readers.rows import Row, SourceLocation

_ROOT_TAGS = ("rss", "channel", "feed", "RDF")
_PREFIXES = {"base.google.com/ns": "g:", "w3.org/2005/Atom": ""}
"""The prefix that the schema expects for each namespace. XML libraries generate others, such as `ns0:`."""
_ITEM_TAGS = frozenset({"item", "entry"})
_TEXT_TAGS = ("title", "description", "summary", "content")
_TOO_DEEP_MESSAGE = f"the XML is nested more than {MAX_NESTING_DEPTH} deep"
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w+;)[^<>&]{0,200}$")


def read_items(source: str, chunks: Iterable[bytes], encoding: str) -> Iterator[Row]:
    """Yield a row for each item. Raise `InputError`, naming the line, if the XML is malformed or exceeds a limit.

    A repeated element becomes a list. The texts of nested elements are joined as in a TSV feed.
    """
    parser = _FeedParser(source, encoding)
    try:
        for chunk in chunks:
            yield from parser.feed(chunk)
        yield from parser.feed(b"", is_final=True)
    except (ValueError, LookupError) as error:  # LookupError: Expat lacks the encoding.
        raise InputError(f"{parser.get_location()}: {error}") from None


class _FeedParser:
    def __init__(self, source: str, encoding: str) -> None:
        self._source = source
        self._skipped_lines = self._bytes_read = self._last_item_offset = 0
        self._previous_tail = b""
        override = None if encoding == "utf-8" else webencodings.lookup(encoding)  # None: use the XML declaration.
        self._parser = parser = expat.ParserCreate(override.codec_info.name if override else None)
        self._rows: list[Row] = []
        self._text: list[str] = []
        self._depth = 0
        self._prefixes: dict[str, str] = {}
        parser.buffer_text = parser.ordered_attributes = parser.specified_attributes = True
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._reject_entity
        parser.StartElementHandler, parser.EndElementHandler = self._start_outer_element, self._end_outer_element

    def get_location(self) -> SourceLocation:
        """Return the parser's current line."""
        return SourceLocation(self._source, self._parser.CurrentLineNumber + self._skipped_lines)

    def feed(self, chunk: bytes, *, is_final: bool = False) -> list[Row]:
        """Parse `chunk` and return the items that end in it. Raise `ValueError` if the XML is invalid."""
        if not self._bytes_read and b"\0" not in chunk[:4]:  # Feed generators often print blank lines first.
            start = len(chunk) - len(chunk.removeprefix(b"\xef\xbb\xbf").lstrip())
            self._skipped_lines, chunk = self._skipped_lines + chunk.count(b"\n", 0, start), chunk[start:]
        self._bytes_read += len(chunk)
        try:
            self._parser.Parse(chunk, is_final)
        except expat.ExpatError as error:
            reason = "the file is truncated" if is_final else self._describe_error(error, self._previous_tail + chunk)
            raise ValueError(f"the XML is malformed at column {error.offset + 1}: {reason}") from None
        rows, self._rows, self._previous_tail = self._rows, [], chunk[-256:]
        if rows:
            self._last_item_offset = self._bytes_read
        elif self._bytes_read - self._last_item_offset > MAX_LINE_CHARACTERS:
            raise ValueError(f"no item ends within {MAX_LINE_CHARACTERS:,} bytes")
        return rows

    def _describe_error(self, error: expat.ExpatError, recent: bytes) -> str:
        offset = max(0, self._parser.ErrorByteIndex - self._bytes_read + len(recent))
        if _BARE_AMPERSAND.search(recent[max(0, offset - 200) : offset + 1].replace(b"\0", b"").removesuffix(b"<")):
            is_bare = error.code == expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]
            return "a bare & must be written &amp;" if is_bare else "it uses an entity, such as &nbsp;, that XML lacks"
        hint = "; if the text isn't UTF-8, pass --encoding" if recent[offset : offset + 1] >= b"\x80" else ""
        return f"{expat.ErrorString(error.code)}{hint}"

    def _reject_entity(self, name: str, *_: object) -> NoReturn:
        raise ValueError(f"the XML has the custom entity {name!r}, and entities are never expanded")

    def _start_outer_element(self, tag: str, attributes: list[str]) -> None:
        name = tag.rpartition(":")[2]
        if not self._depth and name not in _ROOT_TAGS:
            raise ValueError(f"this XML starts with <{tag}>, so it isn't a product feed in RSS or Atom")
        if self._depth > MAX_NESTING_DEPTH:
            raise ValueError(_TOO_DEEP_MESSAGE)
        for attribute, uri in zip(attributes[::2], attributes[1::2], strict=True):
            prefix = attribute.removeprefix("xmlns:")
            for namespace, expected_prefix in _PREFIXES.items():
                if namespace in uri and prefix not in (attribute, "g") and (expected_prefix or tag == f"{prefix}:feed"):
                    self._prefixes[prefix] = expected_prefix
        if name in _ITEM_TAGS:
            self._start_item()
        else:
            self._depth += 1

    def _end_outer_element(self, tag: str) -> None:
        self._depth -= 1

    def _normalize_prefixes(self, fields: dict[str, Any]) -> dict[str, Any]:
        parts = ((tag.partition(":"), value) for tag, value in fields.items())
        return {self._prefixes.get(prefix, prefix + colon) + name: value for (prefix, colon, name), value in parts}

    def _start_item(self) -> None:
        """Read one item. These handlers run for every element of the feed, so they keep their state in locals."""
        parser, text, location = self._parser, self._text, self.get_location()
        fields: dict[str, Any] = {}
        depth, has_children = 0, False

        def start_element(tag: str, attributes: list[str]) -> None:
            nonlocal depth, has_children
            if depth:
                has_children = True
                text.append("\0")
                if depth > MAX_NESTING_DEPTH:
                    raise ValueError(_TOO_DEEP_MESSAGE)
            else:
                text.clear()
                if attributes:
                    text.append(_get_link_url(attributes))
            depth += 1

        def end_element(tag: str) -> None:
            nonlocal depth, has_children
            depth -= 1
            if not depth:
                value = "".join(text)
                if has_children:
                    has_children, value = False, _join_child_texts(tag, value)
                if tag not in fields:
                    fields[tag] = value
                else:
                    _add_repeated_value(fields, tag, value)
            elif depth < 0:
                self._rows.append(Row(location, self._normalize_prefixes(fields) if self._prefixes else fields))
                parser.StartElementHandler, parser.EndElementHandler = (
                    self._start_outer_element,
                    self._end_outer_element,
                )
                parser.CharacterDataHandler = None

        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = (
            start_element,
            end_element,
            text.append,
        )


def _get_link_url(attributes: list[str]) -> str:
    """Return the product URL in the attributes of an Atom link, or ""."""
    by_name = dict(zip(attributes[::2], attributes[1::2], strict=True))
    return by_name.get("href", "") if by_name.get("rel", "alternate") == "alternate" else ""


def _join_child_texts(tag: str, value: str) -> str:
    if tag.rpartition(":")[2] in _ITEM_TAGS:
        raise ValueError(f"one <{tag}> is inside another")
    parts = filter(None, map(str.strip, value.split("\0")))
    return (" " if tag.endswith(_TEXT_TAGS) else ":").join(parts)


def _add_repeated_value(fields: dict[str, Any], tag: str, value: str) -> None:
    previous = fields[tag]
    if type(previous) is list:
        previous.append(value)
        if len(previous) > MAX_COLUMNS:
            raise ValueError(f"an item has more than {MAX_COLUMNS:,} of <{tag}>")
    elif not previous.strip():
        fields[tag] = value
    elif value.strip() not in ("", previous.strip()):
        fields[tag] = [previous, value]
