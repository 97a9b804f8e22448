"""Reads JSON Lines: one object per line."""

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import msgspec

from indexer.readers.rows import Reject, Row, SourceLocation

JSON_LIMIT_MESSAGE = "is nested too deeply, or holds a number too large to read"

_decode = msgspec.json.Decoder(float_hook=Decimal).decode  # A price of 19.90 keeps its zero.


def parse_json(text: str) -> Any:
    """Return the value of `text`, with `Decimal` for floats. Raise `ValueError` if it is invalid or exceeds a limit."""
    try:
        try:
            return _decode(text)
        except msgspec.DecodeError:  # Only `json` accepts Python's NaN and JavaScript's lone surrogates.
            return json.loads(text, parse_float=Decimal, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"isn't valid JSON ({error.msg}: column {error.pos + 1})") from None
    except RecursionError, ArithmeticError, ValueError:
        raise ValueError(JSON_LIMIT_MESSAGE) from None


def read_jsonl(source: str, lines: Iterable[str], start: int = 1) -> Iterator[Row | Reject]:
    """Yield a `Row` or a `Reject` for each non-blank line. `start` is the line number of the first one."""
    for line_number, line in enumerate(lines, start):
        if not (text := line.lstrip("\ufeff").strip()):  # Concatenated files keep their byte-order marks.
            continue
        location = SourceLocation(source, line_number)
        try:
            fields = parse_json(text)
        except ValueError as error:
            yield Reject(location, f"the line {error}", text)
        else:
            yield (
                Row(location, fields)
                if type(fields) is dict
                else Reject(location, "the line isn't a JSON object", text)
            )
