"""Parses each row of one campaign file into facts."""

import re
from collections.abc import Iterator, Mapping
from types import ModuleType

from msgspec import Struct
from msgspec.structs import replace

from indexer.domain.errors import InputError
from indexer.domain.values import format_value
from indexer.readers.ads.provenance import normalize_name
from indexer.readers.campaigns import google, microsoft, statuses
from indexer.readers.campaigns.cells import CampaignRow
from indexer.readers.campaigns.column_check import apply_renames, check_unknown_columns
from indexer.readers.campaigns.creatives import has_headline
from indexer.readers.campaigns.facts import EntityPath, Fact
from indexer.readers.campaigns.header import is_header, is_microsoft, map_column_names
from indexer.readers.campaigns.settings import iter_parent_facts
from indexer.readers.campaigns.terms import (
    PLACEHOLDER_KEYWORD,
    TYPE_COLUMNS,
    AmbiguousKeywordError,
    is_explicitly_positive,
)
from indexer.readers.formats.delimited import Header, split_table
from indexer.readers.formats.sheets import Sheet
from indexer.readers.rows import Reject, SourceLocation

_IGNORED_ROW_NOTE = "Rows passed over, such as sitelinks and asset groups"
_HINT_OR_TOTAL_PATTERN = re.compile(r"#\s*(Optional|Required)\b|Total: ")
"""The row of hints in Google's templates, and the totals in its reports."""


class ParsedRow(Struct, frozen=True):
    """The facts of one row. A rejected row has the facts that keep the ads that it may affect from being served."""

    location: SourceLocation
    entity_path: EntityPath
    facts: list[Fact]
    reject: Reject | None = None
    is_ambiguous: bool = False
    """Whether the row was rejected because it may hold either a keyword or a negative."""


class CampaignTable:
    """One campaign file, parsed by its vendor's rules. With `all_negative`, every keyword is a negative."""

    def __init__(self, sheet: Sheet, header: Header, all_negative: bool, renames: Mapping[str, str]) -> None:
        self._sheet, self._header, self._all_negative, self._renames = sheet, header, all_negative, renames
        self._columns = apply_renames(map_column_names(sheet.name, header), header.names, renames)
        self._dialect = sheet.get_dialect(header)
        self._vendor: ModuleType = google
        vendor_format = "Google Ads bulk template" if "row type" in self._columns else "Google Ads Editor"
        if is_microsoft(header, sheet.head_lines):
            vendor_format, self._vendor = "Microsoft Advertising bulk", microsoft
            self._dialect = replace(self._dialect, date_order=self._dialect.date_order or "mdy")
        self.format = f"{vendor_format}, {sheet.get_format_name(header)}"
        self.has_ad_columns = any(column and column.startswith("headline") for column in self._columns)
        self._first_account = ""
        self.unknown_columns: set[str] = set()
        """The unknown columns that have had a non-empty cell so far."""

    def iter_parsed_rows(self) -> Iterator[ParsedRow]:
        """Yield every row except comments. Raise `InputError` if a row invalidates the entire file."""
        for row in split_table(self._sheet.name, self._sheet.lines, self._header):
            if isinstance(row, Reject):
                yield ParsedRow(row.location, EntityPath(source=self._sheet.name), [Fact("account", "invalid")], row)
                continue
            location, cells, line = row
            if is_header(cells):
                raise InputError(f"{location}: this is the header of another table; save each table as a separate file")
            if not _is_comment(cells):
                yield self._parse_row(location, cells, line)

    def _parse_row(self, location: SourceLocation, cells: list[str], line: str) -> ParsedRow:
        row = CampaignRow(self._columns, self._header.names, cells, self._dialect)
        path = self._vendor.parse_entity_path(row, location.source)
        if self._vendor is microsoft and path.account:
            self._validate_single_account(path.account, location)
        if self._vendor.is_ignored(row):
            return ParsedRow(location, path, [Fact("account", "note", (_IGNORED_ROW_NOTE, row.get("type", "")))])
        self.unknown_columns.update(row.unknown_cells)
        try:
            if len(cells) < len(self._columns) and not line.endswith(("\n", "\r")) and cells[-1].strip():
                raise ValueError(f"the header has {len(self._columns)} columns, but the file ends after {len(cells)}")
            row.validate()
            if "status" not in self._renames:
                statuses.validate_unknown_columns(row)
            check_unknown_columns(row, location, self._renames)
            facts = [*iter_parent_facts(row), *self._vendor.iter_facts(row, path, self._all_negative)]
            return ParsedRow(location, path, facts)
        except ValueError as error:
            reject = Reject(location, str(error), line.rstrip("\r\n"))
            facts = self._get_rejected_row_facts(row, path)
            return ParsedRow(location, path, facts, reject, isinstance(error, AmbiguousKeywordError))

    def _validate_single_account(self, account: str, location: SourceLocation) -> None:
        """Microsoft's other rows name no account, so their advertiser would be ambiguous."""
        self._first_account = self._first_account or account
        if normalize_name(account) != normalize_name(self._first_account):
            accounts = f"{format_value(self._first_account)} and {format_value(account)}"
            raise InputError(f"{location}: a bulk file must have one account, got {accounts}; use one file for each")

    def _get_rejected_row_facts(self, row: CampaignRow, path: EntityPath) -> list[Fact]:
        """A rejected row may have been a negative or a pause, so the ads in its scope must not be served."""
        if path.level == "group" and not self._all_negative and is_explicitly_positive(row):
            return [PLACEHOLDER_KEYWORD]
        if has_headline(row):
            return []
        if path.level == "group" and any("campaign" in row.get(column, "").lower() for column in TYPE_COLUMNS):
            return [Fact("campaign", "invalid")]
        return [Fact(path.level, "invalid")]


def _is_comment(cells: list[str]) -> bool:
    """A campaign may be named `#1`, but its row then has other cells."""
    first_cell = next((cell for cell in cells if cell.strip(" -")), "")
    if _HINT_OR_TOTAL_PATTERN.match(first_cell):
        return True
    return cells[0].startswith("#") and not "".join(cells[1:]).strip()
