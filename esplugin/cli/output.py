"""Writes results to standard output, as text, tables, JSON Lines or CSV."""

import codecs
import re
import sys
from collections.abc import Iterable, Sequence
from typing import IO, cast

import msgspec

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER_PATTERN = re.compile(r"[\d.,]+")
_PIPED_TABLE_WIDTH = 200


def strip_control_characters(text: str) -> str:
    """Return `text` with a space for each control character but newline, so that it can't inject terminal escapes."""
    return _CONTROL_CHARACTER_PATTERN.sub(" ", text)


def print_text(text: str) -> None:
    """Print `text`, which may contain untrusted input, without its control characters."""
    print(strip_control_characters(text))


def print_json(items: Iterable[object]) -> None:
    """Print `items` as JSON Lines, in UTF-8."""
    for item in items:
        sys.stdout.buffer.write(msgspec.json.encode(item) + b"\n")
    sys.stdout.buffer.flush()


def print_csv(items: Iterable[object], record_kind: str = "") -> None:
    """Print `items` as CSV, with the byte-order mark that spreadsheets need to detect UTF-8.

    If `record_kind` is `ads` or `pages`, the columns are those that `index` reads.
    """
    from indexer.domain.records import Ad, Page
    from indexer.readers.export import write_csv

    record_types: dict[str, type[Ad | Page]] = {"ads": Ad, "pages": Page}
    write_csv(items, cast(IO[str], codecs.getwriter("utf-8-sig")(sys.stdout.buffer)), record_types.get(record_kind))
    sys.stdout.buffer.flush()


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table with right-aligned numeric columns. Cells are never interpreted as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for index, heading in enumerate(headings):
        is_numeric = all(_NUMBER_PATTERN.fullmatch(row[index]) for row in rows)
        table.add_column(Text(heading), justify="right" if is_numeric else "left", no_wrap=is_numeric, overflow="fold")
    for row in rows:
        table.add_row(*(Text(strip_control_characters(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPED_TABLE_WIDTH).print(table)
