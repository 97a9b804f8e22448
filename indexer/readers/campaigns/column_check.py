"""`--map` for campaign files, and the validation of their unknown columns."""

import re
from collections.abc import Mapping, Sequence

from indexer.domain.errors import InputError
from indexer.readers.ads.column_rules import MAX_VALUE_CHARACTERS, describe_unread_column, find_column_rules
from indexer.readers.campaigns.cells import SERVING_STATUS_COLUMNS, CampaignRow
from indexer.readers.campaigns.statuses import parse_state
from indexer.readers.columns import normalize_column_name
from indexer.readers.rows import SourceLocation

MAPPABLE_COLUMNS = {
    "bid": "bid",
    "start": "start date",
    "end": "end date",
    "status": "status",
    "negatives": "negative keyword",
}
"""The canonical column of each `--map` field. Unknown targeting columns pause the ad, as restrictions."""
_VENDOR_COLUMN_PATTERN = re.compile(r"cp[mva]|boost|option|percent|enhanced|content|display|audience|maximumbid|#")
"""The vendors' bids for inventory that is not read, and settings that only resemble a bid."""


def apply_renames(
    columns: Sequence[str | None], header_names: Sequence[str], renames: Mapping[str, str]
) -> list[str | None]:
    """Return `columns`, with a canonical name for each unknown column of `header_names` that `renames` selects."""
    mapped_columns = {
        normalize_column_name(header_name): MAPPABLE_COLUMNS[field]
        for field, header_name in renames.items()
        if header_name and field in MAPPABLE_COLUMNS
    }
    return [
        column or mapped_columns.get(normalize_column_name(header_name))
        for column, header_name in zip(columns, header_names, strict=True)
    ]


def check_unknown_columns(row: CampaignRow, location: SourceLocation, renames: Mapping[str, str]) -> None:
    """Raise `InputError` if an unknown column of `row` may hold a mappable field that is not in `renames`."""
    for column, cell in row.unknown_cells.items():
        for rule in find_column_rules(column):
            if rule.field in renames:
                break
            if rule.field not in MAPPABLE_COLUMNS or _VENDOR_COLUMN_PATTERN.search(normalize_column_name(column)):
                continue
            if rule.field == "status" and parse_state(row, *SERVING_STATUS_COLUMNS) != "active":
                continue
            if rule.is_significant(cell[:MAX_VALUE_CHARACTERS]):
                raise InputError(f"{location}: {describe_unread_column(column, cell, rule.field)}")
