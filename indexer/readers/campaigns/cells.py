"""One row of a campaign file, by canonical column name, and the detection of shifted columns."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from indexer.domain.values import format_value, sanitize_text
from indexer.readers.columns import normalize_column_name
from indexer.readers.dialect import Dialect
from indexer.readers.fields import amounts
from indexer.readers.fields.placeholders import NULL_MARKERS, is_failed_lookup

SERVING_STATUS_COLUMNS = ("status", "campaign status", "ad group status", "keyword status", "ad status")
STATUS_COLUMNS = (*SERVING_STATUS_COLUMNS, "approval status")
_EMPTY_VALUES = frozenset({"", "-", "--", "[]", "delete_value", "remove_value"})
_ID_PATTERN = re.compile(r"(?!.*\d[eE]\+\d).*")
_NUMBER_PATTERN = re.compile(r"\D*\d.*|n/?a", re.IGNORECASE)
_URL_PATTERN = re.compile(r"https?://.+|\{.+|[\w-]+(\.[\w-]+)*\.[^\W\d]{2,}([/?].*)?", re.IGNORECASE)
_TEXT_PATTERN = re.compile(r"(?!https?://).*", re.IGNORECASE | re.DOTALL)
_COLUMN_PATTERNS = {
    **dict.fromkeys(("id", "ad id", "campaign id", "ad group id"), _ID_PATTERN),
    **dict.fromkeys(("parent id", "budget id"), re.compile(r"-?\d+")),
    **dict.fromkeys(("budget", "bid adjustment"), _NUMBER_PATTERN),
    **dict.fromkeys(("final url", "destination url"), _URL_PATTERN),
    **dict.fromkeys(("budget type", "campaign type", "bid strategy type"), re.compile(r"[\W\d]*[^\W\d].*")),
}
_UNVALIDATED_COLUMNS = ("name", "target", "tracking template")
_MAX_HEADLINE_CHARACTERS = 45  # The vendors allow 30, and a description is rarely this short.
_STATUS_OR_MATCH_TYPE_PATTERN = re.compile(
    "enabled|active|paused|removed|deleted|(campaign)?(negative)?(exact|phrase|broad)(match)?"
)


class CampaignRow(dict[str, str]):
    """The non-empty cells of a row, by canonical column name."""

    def __init__(
        self, columns: Sequence[str | None], header_names: Sequence[str], cells: Sequence[str], dialect: Dialect
    ) -> None:
        """`columns` has the canonical name of each of `header_names`, or None for an unknown column."""
        self.dialect, self._columns, self._cell_count = dialect, columns, len(cells)
        self.unknown_cells: dict[str, str] = {}
        """The non-empty cells of unknown columns, by header name."""
        self._error = ""
        for column, header_name, cell in zip(columns, header_names, cells, strict=False):
            if not cell or (cell := sanitize_text(cell).replace("\xa0", " ").strip()) in _EMPTY_VALUES:
                continue
            if cell in NULL_MARKERS and not _is_literal_keyword(column, cell):
                continue
            if column and column.endswith("id"):
                cell = cell.removesuffix(".0")  # A data frame writes an id column with nulls as floats.
            if column is None:
                if "#" not in header_name:  # Editor stores pre-edit values in columns such as `Status#Original`.
                    self.unknown_cells[header_name] = cell
            elif (previous := self.setdefault(column, cell)) != cell:
                self._error = f"two columns disagree on the {column}: {format_value(previous)} and {format_value(cell)}"
        if any(cell.strip() for cell in cells[len(columns) :]):
            self._error = self._describe_length_mismatch()

    def validate(self) -> None:
        """Raise `ValueError` if duplicate columns conflict, a cell is malformed, or the columns have shifted.

        Hand-edited files often miscount trailing empty cells, so the cell count alone doesn't invalidate a row.
        """
        if self._error:
            raise ValueError(self._error)
        for column, cell in self.items():
            if cell.startswith("#"):
                self.parse_cell(column, partial(is_failed_lookup, strict=True))
            if column not in _UNVALIDATED_COLUMNS and not _COLUMN_PATTERNS.get(column, _TEXT_PATTERN).fullmatch(cell):
                is_rounded = re.search(r"\d[eE]\+\d", cell)
                reason = "a spreadsheet has rounded it" if is_rounded else "the row's columns may have shifted"
                raise ValueError(f"{format_value(cell)} is not a valid {column}; {reason}")
        if self._cell_count != len(self._columns) and self._has_misplaced_cells():
            raise ValueError(self._describe_length_mismatch())

    def parse_cell[T](self, column: str, parser: Callable[[str], T]) -> T | None:
        """Return the parsed cell, or None if it is empty. A `ValueError` from `parser` is prefixed with `column`."""
        try:
            return parser(self[column]) if column in self else None
        except ValueError as error:
            raise ValueError(f"{column} {error}") from None

    def parse_bid(self, column: str) -> float | None:
        """Return the bid in `column`, or None if it is empty or 0, which the vendors write for an unset bid."""
        if re.fullmatch(r"\D{0,4}0([.,]0+)?", self.get(column, "")):
            return None
        return self.parse_cell(column, partial(amounts.parse_bid, self.dialect))

    def get_normalized(self, column: str, default: str = "") -> str:
        """Return the cell, or `default` if it is empty, normalized as a column name is."""
        return normalize_column_name(self.get(column, default))

    def has_column(self, column: str) -> bool:
        """Return whether the header has `column`, even if this row's cell is empty."""
        return column in self._columns

    def _has_misplaced_cells(self) -> bool:
        if headlines := [cell for column, cell in self.items() if re.fullmatch(r"headline \d+", column)]:
            if self._cell_count > len(self._columns) or max(map(len, headlines)) > _MAX_HEADLINE_CHARACTERS:
                return True
            if self.has_column("final url") and "final url" not in self:
                return True
        texts = [cell for column, cell in self.items() if column not in STATUS_COLUMNS and not column.endswith("type")]
        texts += [cell for cell in self.unknown_cells.values() if cell != "Enabled"]  # A common Editor setting value.
        return any(_STATUS_OR_MATCH_TYPE_PATTERN.fullmatch(normalize_column_name(cell)) for cell in texts)

    def _describe_length_mismatch(self) -> str:
        column_count = len(self._columns)
        return f"the header has {column_count} columns, but this row has {self._cell_count}, and they have shifted"


def _is_literal_keyword(column: str | None, cell: str) -> bool:
    """In a keyword column, a lower-case null marker such as `null` is an ordinary word."""
    return column in ("keyword", "negative keyword") and cell.isalpha() and cell.islower()
