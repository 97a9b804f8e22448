"""Detects a file's format, and presents it as one or more sheets of rows."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Literal

from msgspec.structs import replace

from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressCallback
from indexer.readers.columns import MAX_COLUMNS, ColumnMapper
from indexer.readers.dialect import Dialect
from indexer.readers.formats.delimited import (
    MAX_HEADER_CHARACTERS,
    Header,
    find_header_candidates,
    read_head_lines,
    read_table,
    select_best_header,
    unquote_cell,
)
from indexer.readers.formats.files import (
    decode_lines,
    get_display_name,
    get_format_suffix,
    read_chunks,
)
from indexer.readers.formats.json_document import is_json_document, read_json_document
from indexer.readers.formats.jsonl import read_jsonl
from indexer.readers.rows import Reject, Row, SourceLocation

SheetFormat = Literal["JSON Lines", "JSON", "XML", "Excel", "text"]
ZipReader = Callable[[str, IO[bytes], Dialect], Iterator["Sheet"]]

XML_ONLY_FOR_ADS_MESSAGE = "only ads are read from XML; save it as JSON Lines, CSV or TSV"

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNSUPPORTED_SUFFIX = re.compile(r"\.(parquet|avro|ods|numbers|docx?|pdf|html?|bz2|xz|zst|7z|rar|tar|tgz)")
_JSON_START = re.compile(r"""\s*(\[\s*)?(\{\s*(["'}]|$)|$)""")
_XML_START = re.compile(
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<(?:\?xml|!--|!doctype|rss|feed|rdf|html)", re.IGNORECASE
)
_ZIP_MAGIC = b"PK\3\4"
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"


class Sheet:
    """A table, a plain list or JSON. Its lines can be iterated only once."""

    def __init__(
        self,
        name: str,
        sheet_format: SheetFormat,
        lines: Iterable[str],
        dialect: Dialect,
        *,
        title: str = "",
        hidden: bool = False,
    ) -> None:
        lines = iter(lines)
        self.head_lines = read_head_lines(lines)
        self.lines = chain(self.head_lines, lines)
        self.name, self.format, self.title, self.is_hidden, self._dialect = name, sheet_format, title, hidden, dialect
        if sheet_format == "text" and _JSON_START.match(next(filter(str.strip, self.head_lines), "")):
            self.format = "JSON Lines"
        if self.format == "JSON Lines" and is_json_document(self.head_lines):
            self.format = "JSON"

    @property
    def is_table(self) -> bool:
        """Whether the lines are delimited text or a worksheet's rows."""
        return self.format in ("Excel", "text")

    @cached_property
    def header_candidates(self) -> list[Header]:
        """The possible headers among the first lines. Empty unless the sheet `is_table`."""
        return find_header_candidates(self.head_lines) if self.is_table else []

    def has_required_columns(self, columns: ColumnMapper) -> bool:
        """Return whether any header candidate has all required fields."""
        return any(not columns.find_missing_fields(header.names) for header in self.header_candidates)

    def find_header(self, columns: ColumnMapper) -> Header | None:
        """Return the best header, or None if the sheet is empty or not a table. Raise `InputError` if it is invalid."""
        if not self.header_candidates:
            return None
        header = self.validate_header_size(select_best_header(self.header_candidates, columns))
        try:
            columns.validate_header(header.names)
        except ValueError as error:
            raise InputError(f"{SourceLocation(self.name, header.line)}: {error}") from None
        return header

    def validate_header_size(self, header: Header) -> Header:
        """Return `header`, or raise `InputError` if it has too many columns or characters."""
        if len(header.names) > MAX_COLUMNS or len(self.head_lines[header.line - 1]) > MAX_HEADER_CHARACTERS:
            limits = f"{MAX_COLUMNS:,} columns and {MAX_HEADER_CHARACTERS:,} characters"
            raise InputError(f"{SourceLocation(self.name, header.line)}: a header may have {limits} at most")
        return header

    def iter_rows(self, header: Header | None) -> Iterator[Row | Reject]:
        """Yield the rows below `header`, or the JSON objects if it is None."""
        if header:
            return read_table(self.name, self.lines, header)
        return (read_json_document if self.format == "JSON" else read_jsonl)(self.name, self.lines)

    def iter_list_items(self) -> Iterator[tuple[SourceLocation, str]]:
        """Yield the location and text of each non-blank line of a plain list."""
        for line_number, line in enumerate(self.lines, 1):
            text = line.strip("\ufeff\x1a").strip()
            if text := unquote_cell(text).strip() if self.format == "Excel" else text:
                yield SourceLocation(self.name, line_number), text

    def get_dialect(self, header: Header | None) -> Dialect:
        """Return the sheet's dialect. Spreadsheets separate with semicolons in locales that have a decimal comma."""
        return replace(self._dialect, localised=True) if header and header.separator == ";" else self._dialect

    def get_format_name(self, header: Header | None) -> str:
        """Return the format's display name, which for delimited text is CSV or TSV."""
        return self.format if not header or self.format != "text" else "TSV" if header.separator == "\t" else "CSV"

    def require_visible(self) -> None:
        """Raise `InputError` if the sheet is hidden."""
        if self.is_hidden:
            raise InputError(f"{self.name}: the sheet is hidden; show it, or delete it")


class XmlSheet(Sheet):
    """An RSS or Atom feed."""

    def __init__(self, name: str, chunks: Iterable[bytes], dialect: Dialect) -> None:
        super().__init__(name, "XML", (), dialect)
        self._chunks = chunks

    def iter_rows(self, header: Header | None) -> Iterator[Row | Reject]:
        """Yield the feed's items. `header` is ignored."""
        from indexer.readers.formats.rss import read_items

        return read_items(self.name, self._chunks, self._dialect.encoding)


def read_sheets(path: Path, dialect: Dialect, on_progress: ProgressCallback | None = None) -> Iterator[Sheet]:
    """Yield the sheets of a file, workbook or archive. Raise `InputError` if its format is unsupported.

    The format is detected from the content, since Google saves UTF-16 TSV as `.csv` and a pipe has no suffix.
    """
    return _detect_sheets(get_display_name(path), read_chunks(path, on_progress), dialect, _read_zip)


def read_tabular_sheets(path: Path, dialect: Dialect, on_progress: ProgressCallback | None = None) -> Iterator[Sheet]:
    """Yield the sheets of a source other than ads. Raise `InputError` for a hidden sheet or for XML."""
    for sheet in read_sheets(path, dialect, on_progress):
        sheet.require_visible()
        if sheet.format == "XML":
            raise InputError(f"{sheet.name}: {XML_ONLY_FOR_ADS_MESSAGE}")
        yield sheet


def _detect_sheets(name: str, chunks: Iterator[bytes], dialect: Dialect, read_zip: ZipReader) -> Iterator[Sheet]:
    suffix = get_format_suffix(Path(name))
    try:
        if _UNSUPPORTED_SUFFIX.fullmatch(suffix):
            raise ValueError(f"{suffix} isn't a known format; save it as JSON Lines, CSV, TSV or .xlsx")
        first_chunk = next(chunks, b"")
        chunks = chain([first_chunk], chunks)
        if first_chunk.startswith(_OLE_MAGIC):
            raise ValueError("this workbook is in Excel's old format, or has a password; save it as .xlsx or CSV")
        if first_chunk.startswith(_ZIP_MAGIC):
            with tempfile.TemporaryFile() as file:  # ZIP needs a seekable file, which a pipe is not.
                file.writelines(chunks)
                yield from read_zip(name, file, dialect)
        elif suffix == ".xml" or _XML_START.match(first_chunk[:1024].replace(b"\0", b"")):
            yield XmlSheet(name, chunks, dialect)
        elif b"\0" in first_chunk[:2] and not dialect.is_utf16():
            raise ValueError("the file starts with a NUL; if this is UTF-16, pass --encoding utf-16le or utf-16be")
        else:
            lines = decode_lines(name, chunks, dialect.encoding)
            yield Sheet(name, "JSON Lines" if suffix in _JSON_SUFFIXES else "text", lines, dialect)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"{name}: can't be unpacked: {error.strerror}; set TMPDIR to a larger disk") from None


def _read_zip(name: str, file: IO[bytes], dialect: Dialect) -> Iterator[Sheet]:
    """Yield the sheets of a workbook, or of the files in an archive such as a Microsoft Advertising download."""
    from indexer.readers.formats.archive import open_members

    if (members := open_members(file)) is None:
        yield from _read_workbook(name, file, dialect)
    for member, chunks in members or ():
        yield from _detect_sheets(f"{name}/{member}", chunks, dialect, _read_workbook)


def _read_workbook(name: str, file: IO[bytes], dialect: Dialect) -> Iterator[Sheet]:
    from indexer.readers.formats.workbook import read_worksheets

    for title, hidden, lines in read_worksheets(name, file, dialect):
        yield Sheet(f"{name}, sheet {title!r}", "Excel", lines, dialect, title=title, hidden=hidden)
