"""Readers that parse users' files and rows into validated records. `docs/input.md` states the rules."""

from indexer.readers.ads.provenance import build_campaign_source, normalize_name
from indexer.readers.ads.supplement import Supplement
from indexer.readers.dialect import Dialect
from indexer.readers.export import convert_to_row
from indexer.readers.labels.qrels import read_qrels
from indexer.readers.pages.html import parse_html_page
from indexer.readers.rows import Entry, Reject, Row, SourceLocation, SourceSummary, raise_if_rejected
from indexer.readers.sources import RecordReader, get_size_bytes, read_entries

__all__ = [
    "Dialect",
    "Entry",
    "RecordReader",
    "Reject",
    "Row",
    "SourceLocation",
    "SourceSummary",
    "Supplement",
    "build_campaign_source",
    "convert_to_row",
    "get_size_bytes",
    "normalize_name",
    "parse_html_page",
    "raise_if_rejected",
    "read_entries",
    "read_qrels",
]
