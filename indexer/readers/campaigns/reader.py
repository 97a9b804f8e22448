"""Reads any number of campaign files and negative keyword lists into one campaign tree."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath

from indexer.domain.errors import InputError
from indexer.domain.records import Ad
from indexer.readers.ads.supplement import AdBuilder
from indexer.readers.campaigns.ads import build_ads
from indexer.readers.campaigns.coverage import Coverage
from indexer.readers.campaigns.facts import EntityPath, Fact
from indexer.readers.campaigns.header import map_column_names, select_header
from indexer.readers.campaigns.table import CampaignTable, ParsedRow
from indexer.readers.campaigns.terms import PLACEHOLDER_KEYWORD
from indexer.readers.campaigns.tree import CampaignTree
from indexer.readers.fields import keywords
from indexer.readers.formats.delimited import Header
from indexer.readers.formats.sheets import Sheet
from indexer.readers.notes import NoteCollector
from indexer.readers.rows import Entry, Reject, SourceSummary

_AMBIGUOUS_FILE_MESSAGE = (
    "The file doesn't show whether it holds keywords or negatives. For negatives, pass it with --negatives"
)
_NEGATIVE_FILE_NAME_PATTERN = re.compile(r"negativ|exclu[ds](?!iv)|(?<![a-z])negs?(?![a-z])|block.?list", re.IGNORECASE)


class CampaignReader:
    """Accumulates the rows of one load's campaign files. Call `iter_ads` after the last file."""

    def __init__(self, ad_builder: AdBuilder, notes: NoteCollector, renames: Mapping[str, str]) -> None:
        self._ad_builder, self._notes, self._renames = ad_builder, notes, renames
        self._tree = CampaignTree()
        self._global_negatives: set[str] = set()
        self._ad_sources: set[str] = set()
        self.sources: list[str] = []
        """The names of the tables that were read."""
        self.coverage = Coverage()

    def read_sheet(
        self, sheet: Sheet, header: Header, summary: SourceSummary, *, all_negative: bool = False
    ) -> Iterator[Reject]:
        """Add the rows of `sheet`, count them in `summary`, and yield the invalid ones.

        With `all_negative`, every keyword is a negative. Raise `InputError` if the file is ambiguous between the two.
        """
        table = CampaignTable(sheet, sheet.validate_header_size(header), all_negative, self._renames)
        summary.format, has_keyword_bid = table.format, False
        ambiguous_rejects: list[Reject] = []
        self.sources.append(sheet.name)
        if table.has_ad_columns:
            self._ad_sources.add(sheet.name)
        for row in table.iter_parsed_rows():
            self._add_row(row, summary, all_negative=all_negative)
            has_keyword_bid |= any(fact.kind == "keyword" and fact.value.keyword.bid for fact in row.facts)
            if row.reject and row.is_ambiguous:
                ambiguous_rejects.append(row.reject)
            elif row.reject:
                yield row.reject
        summary.unread = sorted(table.unknown_columns)
        if all_negative and summary.records:
            raise InputError(f"{sheet.name}: a --negatives file must not contain ads, got {summary.records:,}")
        if not (summary.records or summary.negatives):
            if ambiguous_rejects and not has_keyword_bid:
                advice = "for keywords, add an ad group and a match type to each"
                raise InputError(f"{ambiguous_rejects[0]}. {_AMBIGUOUS_FILE_MESSAGE}; {advice}.")
            if summary.keywords and _NEGATIVE_FILE_NAME_PATTERN.search(PurePath(sheet.name).name):
                reason = "only the file name indicates negatives"
                raise InputError(f"{sheet.name}: {reason}. {_AMBIGUOUS_FILE_MESSAGE}; for keywords, rename it.")
        yield from ambiguous_rejects

    def read_negatives(self, sheet: Sheet, summary: SourceSummary) -> Iterator[Reject]:
        """Add a `--negatives` file, which is a table or a list with one negative per line.

        Yield the invalid rows of a table. Raise `InputError` for an invalid line of a list, or any other format.
        """
        if sheet.format == "XML" or (not sheet.is_table and "".join(sheet.head_lines).strip()):
            raise InputError(f"{sheet.name}: --negatives must be a table, or a list with one negative per line")
        header = select_header(sheet)
        if header and _is_keyword_table(sheet, header):
            yield from self.read_sheet(sheet, header, summary, all_negative=True)
            return
        summary.format = "List of negatives"
        for location, text in sheet.iter_list_items():
            if "\t" in text or "\0" in text:
                advice = "a table needs a header with a column Keyword"
                raise InputError(f"{location}: the line contains a tab or a NUL; {advice}")
            try:
                negatives = () if text.startswith("# ") else keywords.parse_negatives(text)
            except ValueError as error:
                raise InputError(f"{location}: the line {error}") from None
            facts = [Fact("account", "negative", negative) for negative in negatives]
            self._add_row(ParsedRow(location, EntityPath(source=sheet.name), facts), summary, all_negative=True)

    def get_global_negatives(self) -> tuple[str, ...]:
        """Return the `--negatives` that have no campaign, and so apply to every ad. Raise `InputError` if too many."""
        try:
            return keywords.merge_negatives(sorted(self._global_negatives))
        except ValueError as error:
            raise InputError(f"--negatives: {error}") from None

    def iter_ads(self, *, has_other_ads: bool) -> Iterator[Entry[Ad] | Reject]:
        """Yield the ads and rejects of all files (see `build_ads`), and then fill `coverage`."""
        yield from build_ads(self._tree, self._ad_builder, self._notes, has_other_ads)
        self.coverage.add_tree(self._tree, self._ad_builder.advertiser, self._ad_sources)

    def _add_row(self, row: ParsedRow, summary: SourceSummary, *, all_negative: bool) -> None:
        for fact in row.facts:
            if fact.kind == "note":
                self._notes.add(*fact.value)
                continue
            self._tree.add_fact(row.entity_path, fact, row.location)
            if not row.reject:
                summary.records += fact.kind == "ad"
                summary.keywords += fact.kind == "keyword" and fact is not PLACEHOLDER_KEYWORD
                summary.negatives += fact.kind == "negative"
            if all_negative and fact.kind == "negative" and fact.level in ("account", "list"):
                self._global_negatives.add(fact.value)


def _is_keyword_table(sheet: Sheet, header: Header) -> bool:
    """A list may contain the negative `keywords`, so a one-column header must be the first non-blank line."""
    if {"keyword", "negative keyword"}.isdisjoint(map_column_names(sheet.name, header)):
        return False
    return len(header.names) > 1 or not "".join(sheet.head_lines[: header.line - 1]).strip()
