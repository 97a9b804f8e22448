"""The schemas of the files in `mappings/kibana`, a compact form of Kibana's verbose saved objects."""

from typing import Literal

import msgspec

from indexer.storage import definitions


class DataViewSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A data view over one index."""

    time: str | None = None
    """The field that the time picker applies to."""
    hidden: tuple[str, ...] = ()
    """Internal ranking fields, which Discover omits."""


class SearchSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A saved search of Discover."""

    title: str
    view: str
    columns: tuple[str, ...]
    sort: tuple[str, Literal["asc", "desc"]]
    where: str = ""
    """In KQL, like every `where`."""


class MeasureSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A named metric that panels can show."""

    label: str
    operation: Literal["count", "sum", "average", "unique_count"] = "count"
    field: str | None = None
    where: str = ""
    ratio: tuple[str, str] | None = None
    """Two counts, by name: this measure is the first as a percentage of the second."""
    decimals: int = 0


class PanelSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One chart of the dashboard."""

    title: str
    chart: Literal["number", "line", "bars", "table"]
    view: str
    measures: tuple[str, ...]
    """Measure names. The first one selects and orders the bars or rows."""
    by: tuple[str, ...] = ()
    where: str = ""


class DashboardSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The dashboard: its default time range, and its panels by row."""

    title: str
    description: str
    since: str = msgspec.field(name="from")
    rows: tuple[tuple[PanelSpec, ...], ...]


def load_spec[T](name: str, spec_type: type[T]) -> T:
    """Return `mappings/kibana/{name}.json`, decoded as `spec_type`."""
    return msgspec.json.decode(definitions.load_definition(f"kibana/{name}.json"), type=spec_type)
