"""Reads records from files, directories or rows, selecting the reader by format."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressCallback
from indexer.domain.records import Ad, Page, Query
from indexer.readers.ads import merchant, restrictions
from indexer.readers.ads.missing_bids import resolve_missing_bids
from indexer.readers.ads.provenance import assign_feed_advertiser, build_feed_source
from indexer.readers.ads.supplement import AdBuilder, Supplement
from indexer.readers.campaigns import MAPPABLE_COLUMNS, CampaignReader, find_campaign_header
from indexer.readers.columns import ColumnMapper, normalize_column_name
from indexer.readers.dialect import Dialect
from indexer.readers.entries import parse_entries
from indexer.readers.formats.delimited import select_best_header
from indexer.readers.formats.files import get_display_name, get_format_suffix
from indexer.readers.formats.sheets import XML_ONLY_FOR_ADS_MESSAGE, Sheet, read_sheets
from indexer.readers.notes import NoteCollector
from indexer.readers.pages import html
from indexer.readers.rows import Entry, Reject, Row, SourceSummary
from indexer.readers.schemas import Schema, get_schema

_DEFAULT_DIALECT = Dialect()
_EMPTY_SUPPLEMENT = Supplement()
_MAX_UNREAD_COLUMNS = 100
_NEGATIVES_TITLE = re.compile("(campaign|adgroup|account)?negative(keyword)?(s|list)?")
_POSSIBLE_NEGATIVES_TITLE = re.compile("negativ|exclu", re.IGNORECASE)


def read_entries[T: Ad | Page | Query](
    record_type: type[T],
    source: Path | Iterable[Row],
    *,
    renames: Mapping[str, str] = {},
    dialect: Dialect = _DEFAULT_DIALECT,
    on_progress: ProgressCallback | None = None,
) -> Iterator[Entry[T] | Reject]:
    """Yield an `Entry` or a `Reject` for each row of `source`. Raise `InputError` if the source is unusable.

    `renames` maps fields to the source's columns. `on_progress` receives the byte counts read from disk,
    which sum to `get_size_bytes`.
    """
    return RecordReader(record_type, renames, dialect).iter_entries([(source, on_progress)])


def get_size_bytes(path: Path) -> int:
    """Return the bytes that `read_entries` reads from a file or directory; 0 for a pipe or a missing file."""
    return sum(
        file.stat().st_size for file in (html.iter_html_files(path) if path.is_dir() else [path]) if file.is_file()
    )


class RecordReader[T: Ad | Page | Query]:
    """Reads several sources together, since one file may hold the keywords of another file's ads."""

    def __init__(
        self,
        record_type: type[T],
        renames: Mapping[str, str],
        dialect: Dialect,
        supplement: Supplement = _EMPTY_SUPPLEMENT,
    ) -> None:
        if record_type is not Ad and any(vars(supplement).values()):
            raise InputError("--bids, --default-bid, --advertiser and --negatives are for ads.")
        self.notes = NoteCollector()
        self.summaries: list[SourceSummary] = []
        self._has_streamed_records = False
        waived = restrictions.get_waived_restrictions(renames) if record_type is Ad else frozenset()
        self._record_type, self._dialect, self._negative_paths = record_type, dialect, supplement.get_negative_paths()
        self._renames = {field: column for field, column in renames.items() if field not in waived}
        self._default_mapper = ColumnMapper(get_schema(record_type, dialect), {})
        self._ad_builder = AdBuilder(supplement, dialect, waived, self.notes)
        self._campaigns = CampaignReader(self._ad_builder, self.notes, self._renames)
        self.covered_feeds: set[str] = set()
        """The `loaded_from` of each source that was read as a product feed, even an empty one."""
        self.covered_campaigns = self._campaigns.coverage.campaigns
        """Once all entries are read: the `loaded_from` of each campaign whose ads are all in the files."""
        self.covered_ad_groups = self._campaigns.coverage.ad_groups
        """Likewise `loaded_from` and the `normalize_name` of `family`, for campaigns that are described in part."""

    def iter_entries(
        self,
        sources: Iterable[tuple[Path | Iterable[Row], ProgressCallback | None]],
        *,
        keep_missing_bids: bool = False,
    ) -> Iterator[Entry[T] | Reject]:
        """Yield an `Entry` or a `Reject` for each row, in source order, except that campaigns' ads come last.

        With `keep_missing_bids`, an ad without a bid keeps `MISSING_BID`, for the caller to resolve.
        """
        entries = self._read_sources(sources)
        if self._record_type is not Ad or keep_missing_bids:
            return entries
        return resolve_missing_bids(entries, self.notes)  # type: ignore[return-value]

    def _read_sources(
        self, sources: Iterable[tuple[Path | Iterable[Row], ProgressCallback | None]]
    ) -> Iterator[Entry[Any] | Reject]:
        for path in self._negative_paths:
            for sheet in read_sheets(path, self._dialect):
                yield from self._campaigns.read_negatives(sheet, self._add_summary(sheet.name, ""))
        self._ad_builder.negatives = self._campaigns.get_global_negatives()
        for source, on_progress in sources:
            if not isinstance(source, Path):
                yield from self._parse_records("rows", "rows", source, self._get_native_schema(self._dialect))
            elif source.is_dir() or get_format_suffix(source) in html.HTML_SUFFIXES:
                if self._record_type is not Page:
                    raise InputError(
                        f"{get_display_name(source)}: only pages are read from directories and HTML; pass a data file"
                    )
                yield from self._parse_records(
                    get_display_name(source),
                    "HTML",
                    html.read_saved_pages(source, on_progress),
                    self._get_native_schema(_DEFAULT_DIALECT),
                )
            elif source.resolve() not in map(Path.resolve, self._negative_paths):  # As with *.csv --negatives bad.csv.
                yield from self._read_file(source, on_progress)
        yield from self._campaigns.iter_ads(has_other_ads=self._has_streamed_records)
        self._ad_builder.note_unused_bids()

    def require_ads(self) -> None:
        """Raise `InputError` if campaign files were read but no ad was: keywords and negatives need their ads."""
        if self._campaigns.sources and not any(summary.records for summary in self.summaries):
            keywords = sum(summary.keywords for summary in self.summaries)
            negatives = sum(summary.negatives for summary in self.summaries)
            reason = f"there is no ad here (keywords: {keywords:,}; negatives: {negatives:,})"
            advice = "Name the files of a campaign's ads, keywords and negatives in one command."
            if not keywords and not negatives:
                reason = "there is no ad or keyword here, only an empty template or campaigns' settings"
                advice += " For ads in columns of your own, pass --map id=COLUMN --map title=COLUMN."
            raise InputError(f"{', '.join(self._campaigns.sources)}: {reason}. {advice}")

    def _read_file(self, path: Path, on_progress: ProgressCallback | None) -> Iterator[Entry[Any] | Reject]:
        """Skip a workbook's hidden or unrecognized sheets, such as notes, unless they may hold negatives."""
        errors, has_read_sheet = [], False
        for sheet in read_sheets(path, self._dialect, on_progress):
            try:
                sheet.require_visible()
                entries = self._read_sheet(sheet, path)
            except InputError as error:
                if (
                    sheet.format != "Excel"
                    or _POSSIBLE_NEGATIVES_TITLE.search(sheet.title)
                    or (sheet.has_required_columns(self._default_mapper) and not sheet.is_hidden)
                ):
                    raise
                errors.append(error)
                self.notes.add("Sheets skipped, as hidden or without a known header", sheet.title)
            else:
                has_read_sheet = True
                yield from entries
        if errors and not has_read_sheet:
            raise errors[0]

    def _read_sheet(self, sheet: Sheet, path: Path) -> Iterator[Entry[Any] | Reject]:
        is_ad = self._record_type is Ad
        if sheet.format == "XML" and not is_ad:
            raise InputError(f"{sheet.name}: {XML_ONLY_FOR_ADS_MESSAGE}")
        if is_ad and _NEGATIVES_TITLE.fullmatch(normalize_column_name(sheet.title)):
            return self._campaigns.read_negatives(sheet, self._add_summary(sheet.name, ""))
        if is_ad and sheet.is_table and self._renames.keys().isdisjoint({"id", "title"}):  # noqa: SIM102
            if header := find_campaign_header(sheet, sheet.has_required_columns(self._default_mapper)):
                if self._renames.keys() - MAPPABLE_COLUMNS.keys():
                    self.notes.add("Campaign files, to which --map doesn't apply", sheet.name)
                return self._campaigns.read_sheet(sheet, header, self._add_summary(sheet.name, ""))
        names = (
            select_best_header(sheet.header_candidates, self._default_mapper).names
            if is_ad and sheet.header_candidates
            else ()
        )
        is_feed = sheet.format == "XML" or merchant.is_feed(names)

        def build_schema(dialect: Dialect) -> Schema:
            return (
                merchant.build_schema(dialect, self._ad_builder, build_feed_source(path))
                if is_feed
                else self._get_native_schema(dialect)
            )

        header = sheet.find_header(ColumnMapper(build_schema(self._dialect), self._renames))
        format_name = (
            f"Google Merchant feed, {sheet.get_format_name(header)}" if is_feed else sheet.get_format_name(header)
        )
        entries = self._parse_records(
            sheet.name, format_name, sheet.iter_rows(header), build_schema(sheet.get_dialect(header))
        )
        if is_feed:
            self.covered_feeds.add(build_feed_source(path))
        if is_feed and not self._ad_builder.advertiser:
            return assign_feed_advertiser(entries, get_display_name(path), self.notes)
        return entries

    def _get_native_schema(self, dialect: Dialect) -> Schema:
        schema = get_schema(self._record_type, dialect)
        return replace(schema, build=self._ad_builder.build_native_ad) if self._record_type is Ad else schema

    def _parse_records(
        self, name: str, format_name: str, rows: Iterable[Row | Reject], schema: Schema
    ) -> Iterator[Entry[Any] | Reject]:
        summary, global_negative_count = self._add_summary(name, format_name), len(self._ad_builder.negatives)
        unread: set[str] = set()
        for entry in parse_entries(rows, ColumnMapper(schema, self._renames), self.notes):
            if isinstance(entry, Entry):
                summary.records += 1
                if len(unread) < _MAX_UNREAD_COLUMNS:
                    unread.update(getattr(entry.record, "extra", ()))
                if isinstance(entry.record, Ad):
                    summary.keywords += len(entry.record.keywords)
                    summary.negatives += len(entry.record.negatives) - global_negative_count
            yield entry
        summary.unread = sorted(unread - {"why_paused", "usual_price"})[
            :_MAX_UNREAD_COLUMNS
        ]  # The readers add those two.
        self._has_streamed_records |= bool(summary.records)

    def _add_summary(self, name: str, format_name: str) -> SourceSummary:
        self.summaries.append(SourceSummary(name, format_name))
        return self.summaries[-1]
