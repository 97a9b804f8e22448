"""Data views, saved searches and the dashboard, in the form that Kibana 8 exports, which 8.19 and 9 both import."""

import json
from collections.abc import Iterator, Sequence

from esplugin.reporting.kibana import lens
from esplugin.reporting.kibana.specs import DashboardSpec, DataViewSpec, MeasureSpec, SearchSpec, load_spec
from indexer.domain.types import Json
from indexer.storage import definitions

CORE_VERSION = "8.8.0"
TYPE_VERSIONS = {"index-pattern": "8.0.0", "search": "8.0.0", "dashboard": "8.9.0"}
"""Kibana migrates each object from these versions. Without them, it would assume version 6."""
GRID_WIDTH = 48
_NUMBER_HEIGHT, _CHART_HEIGHT = 6, 15
_FIELD_TYPES = {"keyword": "string", "text": "string", "date": "date", "boolean": "boolean"} | dict.fromkeys(
    ("byte", "short", "integer", "long", "float", "double"), "number"
)


def build_saved_objects(prefix: str) -> list[Json]:
    """Return the data views, saved searches and dashboard for `prefix`.

    Their ids start with `prefix`, so a second import replaces the first and does not affect other prefixes.
    """
    views = [_build_data_view(prefix, name, view) for name, view in load_spec("views", dict[str, DataViewSpec]).items()]
    searches = [
        _build_search(prefix, name, search) for name, search in load_spec("searches", dict[str, SearchSpec]).items()
    ]
    return [*views, *searches, _build_dashboard(prefix, load_spec("dashboard", DashboardSpec))]


def _build_data_view(prefix: str, name: str, view: DataViewSpec) -> Json:
    alias = f"{prefix}-{name}"  # With a wildcard it would count the previous generation too.
    attributes = {
        "title": alias,
        "name": alias,
        "allowNoIndex": True,
        "fields": json.dumps([*_iter_fields(name)]),
        "sourceFilters": json.dumps([{"value": field} for field in view.hidden]),
    }
    return _build_saved_object("index-pattern", alias, attributes | ({"timeFieldName": view.time} if view.time else {}))


def _iter_fields(index: str) -> Iterator[Json]:
    """Yield the fields that Kibana uses until the index exists, so that its panels are empty instead of failing."""
    definition = json.loads(definitions.load_definition(f"indices/{index}.json"))
    for name, field in definition["mappings"]["properties"].items():
        if field_type := _FIELD_TYPES.get(field.get("type")):
            has_doc_values = field.get("doc_values", field["type"] != "text")
            yield {
                "name": name,
                "type": field_type,
                "esTypes": [field["type"]],
                "scripted": False,
                "searchable": field.get("index", True) or has_doc_values,
                "aggregatable": has_doc_values,
                "readFromDocValues": has_doc_values,
            }


def _build_search(prefix: str, name: str, search: SearchSpec) -> Json:
    view = {
        "type": "index-pattern",
        "id": f"{prefix}-{search.view}",
        "name": "kibanaSavedObjectMeta.searchSourceJSON.index",
    }
    attributes = {
        "title": f"{search.title} [{prefix}]",
        "description": "",
        "columns": search.columns,
        "sort": [search.sort],
        "kibanaSavedObjectMeta": _build_search_source(search.where, indexRefName=view["name"]),
    }
    return _build_saved_object("search", f"{prefix}-{name}", attributes, [view])


def _build_dashboard(prefix: str, dashboard: DashboardSpec) -> Json:
    panels = [*_iter_panels(prefix, dashboard)]
    references = [
        reference | {"name": f"{panel['panelIndex']}:{reference['name']}"}
        for panel in panels
        for reference in panel["embeddableConfig"]["attributes"]["references"]
    ]
    attributes = {
        "title": f"{dashboard.title} [{prefix}]",
        "description": dashboard.description,
        "panelsJSON": json.dumps(panels),
        "optionsJSON": json.dumps({"useMargins": True, "syncCursor": True, "hidePanelTitles": False}),
        "timeRestore": True,
        "timeFrom": dashboard.since,
        "timeTo": "now",
        "kibanaSavedObjectMeta": _build_search_source(""),
    }
    return _build_saved_object("dashboard", f"{prefix}-dashboard", attributes, references)


def _iter_panels(prefix: str, dashboard: DashboardSpec) -> Iterator[Json]:
    measures, top = load_spec("measures", dict[str, MeasureSpec]), 0
    for row in dashboard.rows:
        width, height = GRID_WIDTH // len(row), _NUMBER_HEIGHT if row[0].chart == "number" else _CHART_HEIGHT
        for column_index, panel in enumerate(row):
            panel_id = panel.title.lower().replace(" ", "-")
            yield {
                "type": "lens",
                "title": panel.title,
                "panelIndex": panel_id,
                "gridData": {"i": panel_id, "x": column_index * width, "y": top, "w": width, "h": height},
                "embeddableConfig": {
                    "attributes": lens.build_attributes(panel, measures, f"{prefix}-{panel.view}"),
                    "hidePanelTitles": panel.chart == "number",  # A number carries its own label.
                    "enhancements": {},
                },
            }
        top += height


def _build_search_source(where: str, **extra_fields: str) -> Json:
    return {"searchSourceJSON": json.dumps({"query": lens.build_kql_query(where), "filter": [], **extra_fields})}


def _build_saved_object(object_type: str, object_id: str, attributes: Json, references: Sequence[Json] = ()) -> Json:
    return {
        "type": object_type,
        "id": object_id,
        "attributes": attributes,
        "references": [*references],
        "coreMigrationVersion": CORE_VERSION,
        "typeMigrationVersion": TYPE_VERSIONS[object_type],
    }
