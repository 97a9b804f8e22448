"""Summarizes the contents of sources without indexing them."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec

from indexer.domain.records import Ad
from indexer.readers import Entry, RecordReader, Reject, SourceSummary

_MAX_LISTED_REJECTS = 20


class DryRunResult(msgspec.Struct, kw_only=True):
    """What a load would read. The integer fields are counts."""

    sources: list[SourceSummary] = []
    records: int = 0
    """The ads or pages that would load."""
    paused: int = 0
    out_of_stock: int = 0
    out_of_date: int = 0
    """The ads that have ended, or have not started."""
    keywords: int = 0
    negatives: int = 0
    """As written in the sources, regardless of how many ads inherit each."""
    rejected: int = 0
    faults: list[str] = []
    """The error messages of the first rejected rows."""
    notes: list[str] = []


def summarize_entries(reader: RecordReader[Any], entries: Iterable[Entry[Any] | Reject]) -> DryRunResult:
    """Consume `entries`, which come from `reader`, and return their counts with the reader's summaries and notes."""
    result, now = DryRunResult(sources=reader.summaries), datetime.now(UTC)
    for entry in entries:
        if isinstance(entry, Reject):
            result.rejected += 1
            if len(result.faults) < _MAX_LISTED_REJECTS:
                result.faults.append(str(entry))
            continue
        result.records += 1
        if isinstance(ad := entry.record, Ad):
            result.paused += ad.status == "paused"
            result.out_of_stock += not ad.in_stock
            result.out_of_date += bool((ad.start and ad.start > now) or (ad.end and ad.end <= now))
    result.keywords = sum(summary.keywords for summary in reader.summaries)
    result.negatives = sum(summary.negatives for summary in reader.summaries)
    result.notes = list(reader.notes)
    return result
