"""The schema of the Polars data frames that hold log events."""

import polars as pl

TIME_DTYPE = pl.Datetime("us", "UTC")

ACTION_DTYPE = pl.Enum(["query", "impression", "click"])
_TEXT_DTYPE: pl.DataType = pl.String()
EVENT_SCHEMA = pl.Schema(
    {
        "user": _TEXT_DTYPE,
        "action": ACTION_DTYPE,
        "time": TIME_DTYPE,
        "query": _TEXT_DTYPE,
        "item": _TEXT_DTYPE,
        "count": pl.UInt32(),
        "person": _TEXT_DTYPE,
    }
)
"""`person` is the identity that a row of the events index counts as. It is null in the operator's own logs."""
