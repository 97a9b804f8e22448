"""Parses the status of a campaign, ad group, keyword or ad."""

import re
from typing import Literal

from indexer.domain.values import format_value
from indexer.readers.campaigns.cells import SERVING_STATUS_COLUMNS, CampaignRow
from indexer.readers.columns import normalize_column_name

State = Literal["active", "paused", "removed"]

_STATE_PATTERNS: dict[State, re.Pattern[str]] = {
    "active": re.compile(r"enabled?|active|(eligible|approved)(\(.*\))?|limited(by\w+)?|pending"),
    "paused": re.compile(
        r"(campaign|adgroup|budget|budgetandmanual)?(paused?|ended|removed)|inactive|disabled|expired|suspended|draft"
        r"|disapproved|noteligible|underreview"
    ),
}
_UPSERT_ACTIONS = ("add", "new", "create", "edit", "set", "update")
_REMOVAL_WORDS = ("remove", "removed", "delete", "deleted")


def parse_state(row: CampaignRow, *columns: str) -> State:
    """Return the least active state in `columns`, or `active` by default. Raise `ValueError` if one is unknown."""
    states = {row.parse_cell(column, _parse_status_cell) for column in columns}
    if "removed" in states:
        return "removed"
    return "paused" if "paused" in states else "active"


def parse_row_state(row: CampaignRow, status_column: str = "status") -> State:
    """Return the state of the entity that `row` defines. `status_column` is the column specific to its type."""
    state = parse_state(row, "status", status_column)
    if row.parse_cell("action", _is_removal_action):
        return "removed" if state == "removed" or status_column not in ("keyword status", "ad status") else "paused"
    if state == "active" and row.get_normalized("approval status") == "disapproved":
        return "paused"
    return state


def validate_unknown_columns(row: CampaignRow) -> None:
    """Raise `ValueError` if `row` is active but an unknown column holds an inactive status."""
    for column, cell in row.unknown_cells.items():
        if cell.lower() in ("paused", "removed", "deleted") and parse_state(row, *SERVING_STATUS_COLUMNS) == "active":
            advice = f"pass --map {'status=' + column!r} to read it, or --map status= to ignore it"
            raise ValueError(f"the unknown column {format_value(column)} contains {cell}; {advice}")


def _parse_status_cell(cell: str) -> State:
    if (word := normalize_column_name(cell)) in _REMOVAL_WORDS:
        return "removed"
    for state, pattern in _STATE_PATTERNS.items():
        if pattern.fullmatch(word):
            return state
    raise ValueError(f"{format_value(cell)} is unknown; expected Enabled, Paused or Removed")


def _is_removal_action(cell: str) -> bool:
    if (action := normalize_column_name(cell)) not in (*_UPSERT_ACTIONS, *_REMOVAL_WORDS):
        raise ValueError(f"{format_value(cell)} is unknown; expected Add, Edit or Remove")
    return action in _REMOVAL_WORDS
