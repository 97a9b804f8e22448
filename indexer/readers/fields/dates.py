"""Parses dates and times in common formats into UTC instants. Ambiguous values are rejected."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from indexer.domain.values import format_value, parse_text
from indexer.readers.dialect import Dialect

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:end]: number for number, name in enumerate(_MONTHS.split(), 1) for end in (3, 4, None)}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b( of\b)?")
_TIME_OF_DAY = re.compile(
    r"(?:t|,? (?:at )?)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:(?P<meridiem>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?P<offset>[-+]\d\d(?::?\d\d){0,2})?$"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNKNOWN_FORMAT_MESSAGE = "isn't a date that can be read; write it as 2024-01-31 or 2024-01-31T18:00:00+01:00"


def parse_start(dialect: Dialect, value: object) -> datetime:
    """Return `value` in UTC; a date is its first instant. Raise `ValueError` if it is invalid or ambiguous."""
    return _parse_instant(dialect, parse_text(value, limit=100), day_offset=0)


def parse_end(dialect: Dialect, value: object) -> datetime:
    """Return `value` as `parse_start` does, except that a date is inclusive: it ends at the next midnight."""
    return _parse_instant(dialect, parse_text(value, limit=100), day_offset=1)


@lru_cache(maxsize=4096)  # Ads share their campaign's dates.
def _parse_instant(dialect: Dialect, text: str, day_offset: int) -> datetime:
    try:
        parsed = _parse_date_or_datetime(text, dialect)
    except ValueError as error:
        raise ValueError(f"{format_value(text)} {error}") from None
    try:
        if not isinstance(parsed, datetime):
            parsed = datetime.combine(parsed + timedelta(day_offset), time())
        return parsed.replace(tzinfo=parsed.tzinfo or dialect.get_zone()).astimezone(UTC)
    except OverflowError:  # Databases write 9999-12-31 for "never".
        return datetime(9999, 12, 31, tzinfo=UTC) if parsed.year > 1 else datetime(1, 1, 1, tzinfo=UTC)


def _parse_date_or_datetime(text: str, dialect: Dialect) -> date:
    text = unicodedata.normalize("NFKC", text).lower()
    if re.fullmatch(r"\d{10}(\.\d+)?", text):
        return _EPOCH + timedelta(seconds=float(text))
    if re.fullmatch(r"\d{13}", text):
        return _EPOCH + timedelta(milliseconds=int(text))
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise ValueError("looks like a spreadsheet's day number; format the column as dates and save it again")
    time_match = _TIME_OF_DAY.search(text)
    year, month, day = _parse_date_parts(text[: time_match.start()] if time_match else text, dialect)
    try:
        return (
            datetime.combine(date(year, month, day), _parse_time(time_match)) if time_match else date(year, month, day)
        )
    except ValueError, OverflowError:
        order = f" with --date-order {dialect.date_order}" if dialect.date_order else ""
        raise ValueError(f"isn't a real date or time{order}") from None


def _parse_date_parts(text: str, dialect: Dialect) -> tuple[int, int, int]:
    if re.fullmatch(r"\d{8}", text):
        return int(text[:4]), int(text[4:6]), int(text[6:])
    parts = re.findall(r"[^-/., 年月日]+", _ORDINAL.sub("", _WEEKDAY.sub("", text)))
    if len(parts) != 3 or not all(part.isdecimal() or part in _MONTH_NUMBERS for part in parts):
        raise ValueError(_UNKNOWN_FORMAT_MESSAGE)
    first, second, last = (_MONTH_NUMBERS.get(part) or int(part) for part in parts)
    layout = " ".join("name" if part in _MONTH_NUMBERS else "year" if len(part) == 4 else "n" for part in parts)
    year = last + 2000 if len(parts[2]) == 2 else last
    if layout in ("year n n", "year name n"):
        return first, second, last
    if not re.fullmatch("(n n|n name|name n) (n|year)", layout) or len(parts[2]) not in (2, 4):
        raise ValueError(_UNKNOWN_FORMAT_MESSAGE)
    if "name" in layout:
        day_first = layout.startswith("n ")
    elif dialect.date_order:
        day_first = dialect.date_order == "dmy"
    elif layout.endswith("year") and (first == second or max(first, second) > 12):
        day_first = first > 12
    else:
        raise ValueError("could be more than one day; pass --date-order dmy or --date-order mdy")
    return (year, second, first) if day_first else (year, first, second)


def _parse_time(time_match: re.Match[str]) -> time:
    hour = int(time_match["hour"])
    if time_match["meridiem"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if time_match["meridiem"] == "p" else 0)
    return time.fromisoformat(
        f"{hour:02}{time_match['rest']}{time_match['offset'] or ('Z' if time_match['utc'] else '')}"
    )
