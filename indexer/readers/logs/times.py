"""Parses a column of timestamps. Polars parses the times of day, and `dates` the few distinct dates."""

from contextlib import suppress
from datetime import datetime
from functools import partial

import polars as pl
from msgspec.structs import replace

from indexer.domain.event_frames import TIME_DTYPE
from indexer.readers.dialect import Dialect
from indexer.readers.fields import dates
from indexer.readers.logs.cells import CellBatch

_EPOCH_UNIT_MICROSECONDS = {10: 1e6, 13: 1e3, 16: 1, 19: 1e-3}
"""Microseconds per unit of a Unix timestamp, by its number of digits."""
_DATE_AND_TIME = (
    r"(?i)^\[?(?P<day>.{6,}?)(?:T|:|,? )(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))? ?(?P<meridiem>[AP]M)?"
    r" ?(?P<utc>Z|UTC|GMT)? ?(?:(?P<sign>[-+])(?P<hours>[01][0-9]):?(?P<minutes>[0-5][0-9])?)?\]?$"
)


def parse_times(cells: CellBatch, dialect: Dialect) -> pl.Series:
    """Return the `time` column of `cells` in UTC. Raise `InputError` for an invalid or ambiguous value."""
    texts = cells.frame["time"]
    times = pl.Series("time", dtype=TIME_DTYPE).extend_constant(None, len(texts))
    for parse in (_parse_iso, _parse_epoch, _parse_date_and_time):
        if len(unparsed_indices := (times.is_null() & texts.is_not_null()).arg_true()):
            times.scatter(unparsed_indices, parse(texts.gather(unparsed_indices), dialect))
    return cells.parse_column("time", times, partial(dates.parse_start, dialect))


def _parse_iso(texts: pl.Series, dialect: Dialect) -> pl.Series:
    """Parse ISO 8601 at a tenth of the general parser's cost. The first value selects the variant."""
    first: str = texts[0]
    time_format = "%Y-%m-%d" + ("T" if "T" in first[10:11] else " ") + "%H:%M:%S" + ("%.f" if "." in first else "")
    naive = texts.str.strip_suffix("Z") if first.endswith("Z") else texts
    times = naive.str.to_datetime(time_format, time_unit="us", strict=False, cache=False)
    is_valid = texts.str.contains("^[0-9]{4}-.*Z$" if first.endswith("Z") else "^[0-9]{4}-")
    zoned = times.dt.replace_time_zone("UTC") if first.endswith("Z") else _convert_to_utc(times, dialect)
    return pl.select(pl.when(is_valid).then(zoned)).to_series()


def _parse_epoch(texts: pl.Series, dialect: Dialect) -> pl.Series:
    digits = texts.str.extract(r"^([0-9]+)(?:\.[0-9]+)?$").str.len_bytes()
    unit = digits.replace_strict(_EPOCH_UNIT_MICROSECONDS, default=None, return_dtype=pl.Float64)
    return (texts.cast(pl.Float64, strict=False) * unit).round().cast(pl.Int64).cast(TIME_DTYPE)


def _parse_date_and_time(texts: pl.Series, dialect: Dialect) -> pl.Series:
    parts = texts.str.extract_groups(_DATE_AND_TIME).struct.unnest()
    days: dict[str, datetime] = {}
    for day in parts["day"].drop_nulls().unique():
        with suppress(ValueError):  # `parse_column` reports it with its line.
            days[day] = dates.parse_start(replace(dialect, timezone="UTC"), day).replace(tzinfo=None)

    def parse_number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    meridiem, hour = pl.col("meridiem").str.to_lowercase(), parse_number("hour")
    hour = (
        pl.when(meridiem.is_null() & (hour < 24)).then(hour).when(hour <= 12).then(hour % 12 + 12 * (meridiem == "pm"))
    )
    offset = (parse_number("hours") * 60 + parse_number("minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(
        1
    )
    seconds = (hour * 60 + parse_number("minute") - offset) * 60 + parse_number("second")
    midnight = pl.col("day").replace_strict(days, default=None, return_dtype=pl.Datetime("us"))
    times = parts.select(midnight + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))).to_series()
    has_zone = parts["utc"].is_not_null() | parts["sign"].is_not_null()
    return times.dt.replace_time_zone("UTC").zip_with(has_zone, _convert_to_utc(times, dialect))


def _convert_to_utc(times: pl.Series, dialect: Dialect) -> pl.Series:
    local = times.dt.replace_time_zone(str(dialect.get_zone()), ambiguous="earliest", non_existent="null")
    return local.dt.convert_time_zone("UTC")
