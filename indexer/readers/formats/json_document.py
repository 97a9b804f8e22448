"""Streams JSON other than JSON Lines: an array of objects, or a sequence of indented objects."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NoReturn

from indexer.domain.errors import InputError
from indexer.readers.formats.files import CHUNK_BYTES, MAX_LINE_CHARACTERS
from indexer.readers.formats.jsonl import JSON_LIMIT_MESSAGE
from indexer.readers.rows import Reject, Row, SourceLocation

_NON_SPACE = re.compile(r"[^\s\ufeff]")  # Concatenated files keep their byte-order marks.
_decode = json.JSONDecoder(parse_float=Decimal, strict=False).raw_decode


def is_json_document(head: Iterable[str]) -> bool:
    """Return whether the JSON whose first lines are `head` is an array or is indented, and so is not JSON Lines."""
    first = next(filter(None, (line.lstrip("\ufeff").strip() for line in head)), "")
    return first == "{" or first.startswith("[")


def read_json_document(source: str, lines: Iterable[str]) -> Iterator[Row | Reject]:
    """Yield each entry, located at its first line. Raise `InputError` at invalid JSON, which can't be skipped."""
    cursor = _Cursor(source, iter(lines))
    while cursor.peek():
        if not cursor.accept("["):
            yield cursor.read_row()
        elif not cursor.accept("]"):
            yield cursor.read_row()
            while cursor.accept(","):
                yield cursor.read_row()
            if not cursor.accept("]"):
                cursor.fail("a comma or the list's closing bracket is missing")


class _Cursor:
    """An offset in a buffer of complete lines, which is extended on demand."""

    def __init__(self, source: str, lines: Iterator[str]) -> None:
        self._source, self._lines = source, lines
        self._text, self._offset, self._line = "", 0, 1

    def peek(self) -> str:
        """Skip whitespace and return the next character, or "" at the end of the input."""
        while not (match := _NON_SPACE.search(self._text, self._offset)):
            if not self._extend_buffer():
                return ""
        self._advance_to(match.start())
        return match[0]

    def accept(self, character: str) -> bool:
        """Consume the next character if it is `character`, and return whether it was."""
        if is_next := self.peek() == character:
            self._offset += 1
        return is_next

    def read_row(self) -> Row | Reject:
        """Consume and return the next JSON value."""
        self.peek()
        location = SourceLocation(self._source, self._line)
        value, end = self._decode_value()
        text = self._text[self._offset : end]
        self._advance_to(end)
        return Row(location, value) if type(value) is dict else Reject(location, "the entry isn't a JSON object", text)

    def fail(self, reason: str) -> NoReturn:
        """Raise `InputError` with `reason` and the current line."""
        raise InputError(f"{SourceLocation(self._source, self._line)}: {reason}")

    def _decode_value(self) -> tuple[Any, int]:
        while True:
            try:
                return _decode(self._text, self._offset)
            except json.JSONDecodeError as error:
                is_truncated = error.pos == len(self._text) or error.msg.startswith("Unterminated")
                if not is_truncated or not self._extend_buffer():
                    self._advance_to(self._offset if is_truncated else error.pos)
                    self.fail("the file ends before this entry does" if is_truncated else f"bad JSON ({error.msg})")
            except RecursionError, ArithmeticError, ValueError:
                self.fail(f"the entry {JSON_LIMIT_MESSAGE}")

    def _extend_buffer(self) -> bool:
        """At least double the unread text, so that a long entry is decoded few times. Return False at the end."""
        parts, size = [unread := self._text[self._offset :]], 0
        if len(unread) > MAX_LINE_CHARACTERS:
            self.fail(f"the entry is longer than {MAX_LINE_CHARACTERS:,} characters")
        while size < max(CHUNK_BYTES, len(unread)) and (line := next(self._lines, "")):
            parts.append(line.removesuffix("\n").removesuffix("\r") + "\n")
            size += len(line)
        self._text, self._offset = "".join(parts), 0
        return size > 0

    def _advance_to(self, offset: int) -> None:
        self._line += self._text.count("\n", self._offset, offset)
        self._offset = offset
