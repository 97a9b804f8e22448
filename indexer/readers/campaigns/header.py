"""The columns of campaign files, and the detection that distinguishes such a file from the native format."""

import csv
import re
from collections.abc import Sequence
from functools import lru_cache

from indexer.domain.errors import InputError
from indexer.domain.values import format_value
from indexer.readers.columns import normalize_column_name
from indexer.readers.formats.delimited import MAX_HEADER_CHARACTERS, Header
from indexer.readers.formats.sheets import Sheet
from indexer.readers.rows import SourceLocation

_COLUMN_SYNONYMS = {
    "account": "account name, customer",
    "account id": "customer id",
    "campaign": "campaign name",
    "campaign id": "",
    "ad group": "ad group name",
    "ad group id": "",
    "shared set name": "shared set, negative keyword list, negative keyword list name, list name",
    "id": "",
    "ad id": "",
    "parent id": "",
    "name": "",
    "row type": "record type, entity, entity type",
    "type": "",
    "criterion type": "keyword type",
    "match type": "keyword match type, negative match type, negative keyword match type, match",
    "level": "scope",
    "account keyword type": "",
    "ad type": "",
    "action": "operation",
    "status": "state",
    "campaign status": "campaign state",
    "ad group status": "ad group state",
    "keyword status": "keyword state",
    "ad status": "ad state",
    "approval status": "editorial status",
    "keyword": "keyword text, keywords, search keyword",
    "negative keyword": "negative keywords, negatives, negative keyword text, campaign negative keywords",
    "keyword or list": "",
    "negative": "is negative",
    "bid": "max cpc, cpc bid, default max cpc, keyword max cpc, keyword bid, max bid, cpc, search bid, max cpc bid",
    "ad group bid": "ad group default max cpc, ad group max cpc, default bid, default cpc, default max cpc bid",
    "bid limit": "maximum cpc bid limit, max cpc bid limit, max cpc limit, bid strategy maxcpc, "
    "max cpc bid limit for target is",
    "bid adjustment": "bid modifier, bid adj",
    "bid strategy type": "bidding strategy, bidding strategy type",
    "budget": "campaign daily budget, daily budget, campaign budget",
    "budget id": "",
    "budget type": "",
    "campaign type": "advertising channel type, campaign advertising channel type",
    "networks": "network, network distribution",
    "language": "languages, language targeting, campaign language, campaign languages, target language, "
    "target languages, targeted languages",
    "start date": "campaign start date, start",
    "end date": "campaign end date, end",
    "time zone": "",
    "location": "locations, geo targeting, location targeting, targeted locations, target location, "
    "target locations, location name",
    "location id": "geo id, geo target id",
    "excluded location": "excluded locations, negative location, negative locations, location exclusions, exclusion",
    "radius": "",
    "unit": "radius unit",
    "target": "",
    "target setting": "",
    "flexible reach": "",
    "final url": "final urls, landing page",
    "destination url": "url",
    "tracking template": "",
    "headline": "title",
    "headlines": "",
    "description": "text",
    "descriptions": "",
    "path 1": "",
    "path 2": "",
    **{
        f"headline {number}": f"title part {number}, title {number}, short headline {number}, h{number}"
        for number in range(1, 16)
    },
    **{
        f"description {number}": f"text part {number}, description line {number}, ad text {number}, d{number}"
        for number in range(1, 6)
    },
}
_CANONICAL_NAMES = {
    normalize_column_name(name): canonical_name
    for canonical_name, synonyms in _COLUMN_SYNONYMS.items()
    for name in (canonical_name, *synonyms.split(","))
    if name
}
_IGNORABLE_QUALIFIER_PATTERN = re.compile(r"[A-Z]{3}|[$€£¥₹%]|.*\bchar.*|optional|required")
"""As in `Max CPC (USD)` or `Headline 1 (30 characters)`."""
_PIN_COLUMN_PATTERN = re.compile(r"(?=.*(?:pin|position)).*?(?:(headline|titlepart)|description|textpart)(\d\d?)\D*")
_MICROSOFT_ROW_TYPE_PATTERN = re.compile(r"(campaign|ad group)[a-z ]*|keyword|[a-z ]{1,40} (ad|keyword)")


def find_campaign_header(sheet: Sheet, has_native_columns: bool) -> Header | None:
    """Return the header of `sheet` if it is a campaign file, or else None.

    `has_native_columns` is whether it has an id and a title, as Microsoft's files and Google's older ones also do.
    """
    header = select_header(sheet)
    if not header or not (columns := _get_known_columns(header)):
        return None
    has_scope = not columns.isdisjoint({"campaign", "campaign id", "ad group", "ad group id", "shared set name"})
    if "type" in columns and (has_scope or "parent id" in columns) and is_microsoft(header, sheet.head_lines):
        return header
    if has_native_columns:
        has_hierarchy = all(name in columns or f"{name} id" in columns for name in ("campaign", "ad group"))
        has_google_column = not columns.isdisjoint({"row type", "criterion type", "headline 1"})
        has_title = "title" in map(normalize_column_name, header.names)  # Google's name for it is Headline.
        return header if has_hierarchy and has_google_column and not has_title else None
    has_keywords = not columns.isdisjoint({"keyword", "negative keyword"})
    is_keyword_list = has_keywords and columns.isdisjoint({"id", "name", "headline"})
    return header if has_scope or "headline 1" in columns or is_keyword_list else None


def select_header(sheet: Sheet) -> Header | None:
    """Return the first line that is clearly a header, or else the candidate with the most known columns.

    The score is capped, so that a narrow table above a wider one is not skipped as a preamble.
    """

    def score_header(header: Header) -> int:
        known_count = len(_get_known_columns(header))
        return 3 if known_count == sum(map(bool, header.names)) == 2 else min(known_count, 3)

    return max(sheet.header_candidates, key=score_header, default=None)


def is_header(cells: Sequence[str]) -> bool:
    """Return whether a data row is another header. A Microsoft row may start with `Campaign`, but values follow."""
    names = [cell for cell in cells[:3] if cell]
    return (
        len(names) == 3 and all(len(name) < 40 and _get_canonical_name(name) for name in names) and "Campaign" in cells
    )


def is_microsoft(header: Header, head_lines: Sequence[str]) -> bool:
    """Return whether the `Type` column of a file's first lines identifies a Microsoft Advertising bulk file."""
    columns = [*map(_get_canonical_name, header.names)]
    if "type" not in columns:
        return False
    type_index = columns.index("type")
    lines = (" ".join(line.splitlines()) for line in head_lines[header.line :] if line.strip())
    rows = (next(csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=header.separator)) for line in lines)
    row_types = [row[type_index].strip().lower() if type_index < len(row) else "" for row in rows]
    if "format version" in row_types:
        return True
    return "parent id" in columns and (not row_types or any(map(_MICROSOFT_ROW_TYPE_PATTERN.fullmatch, row_types)))


def map_column_names(source: str, header: Header) -> list[str | None]:
    """Return the canonical name of each column, or None for an unknown one.

    Raise `InputError` for a known name with a qualifier that may change its meaning, such as `Max CPC (cents)`.
    """
    for name in header.names:
        stem, *qualifier = re.split(r"[(\[]", name, maxsplit=1)
        if (
            qualifier
            and not _get_canonical_name(name)
            and (column := _CANONICAL_NAMES.get(normalize_column_name(stem)))
        ):
            raise InputError(
                f"{SourceLocation(source, header.line)}: the column {format_value(name)} may hold the {column}; "
                f"rename it to {format_value(stem.strip())}, or delete it"
            )
    return [*map(_get_canonical_name, header.names)]


def _get_known_columns(header: Header) -> set[str]:
    return set(filter(None, map(_get_canonical_name, header.names)))


@lru_cache(maxsize=4096)
def _get_canonical_name(name: str) -> str | None:
    if "#" not in name and len(name) < 100 and (match := _PIN_COLUMN_PATTERN.fullmatch(normalize_column_name(name))):
        return f"{'headline' if match[1] else 'description'} {match[2]} position"
    stem, *qualifier = re.split(r"[(\[]", name.rstrip("*: "), maxsplit=1)
    if qualifier and not _IGNORABLE_QUALIFIER_PATTERN.fullmatch(qualifier[0].strip(")] ")):
        return None
    return _CANONICAL_NAMES.get(normalize_column_name(stem))
