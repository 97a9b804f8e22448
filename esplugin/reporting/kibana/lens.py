"""Builds a panel in Lens's stored format: one layer of columns, and a chart that refers to them."""

from collections.abc import Mapping

from esplugin.reporting.kibana.specs import MeasureSpec, PanelSpec
from indexer.domain.types import Json

LAYER_ID = "layer"
MAX_BUCKETS = 15
"""The maximum number of bars or rows in a panel."""
_DOCUMENT_COUNT_FIELD = "___records___"
"""Lens's name for the field that a count of documents is taken over."""


def build_kql_query(query: str) -> Json:
    """Return the KQL `query` as Kibana's query object."""
    return {"language": "kuery", "query": query}


def build_attributes(panel: PanelSpec, measures: Mapping[str, MeasureSpec], view_id: str) -> Json:
    """Return the Lens attributes of `panel`, which reads the data view `view_id`."""
    columns = {f"by-{field}": _build_bucket_column(field, panel) for field in panel.by}
    visible_columns = [*columns, *panel.measures]
    for name in panel.measures:
        columns |= (
            _build_ratio_columns(name, measures)
            if measures[name].ratio
            else {name: _build_metric_column(measures[name])}
        )
    layer = {"columns": columns, "columnOrder": [*columns], "incompleteColumns": {}}
    visualization_type, chart = _build_chart(panel, visible_columns)
    return {
        "title": panel.title,
        "type": "lens",
        "visualizationType": visualization_type,
        "references": [{"type": "index-pattern", "id": view_id, "name": f"indexpattern-datasource-layer-{LAYER_ID}"}],
        "state": {
            "datasourceStates": {"formBased": {"layers": {LAYER_ID: layer}}},
            "visualization": chart,
            "query": build_kql_query(panel.where),
            "filters": [],
            "internalReferences": [],
            "adHocDataViews": {},
        },
    }


def _build_chart(panel: PanelSpec, visible_columns: list[str]) -> tuple[str, Json]:
    layer = {"layerId": LAYER_ID, "layerType": "data"}
    if panel.chart == "number":
        return "lnsMetric", layer | {"metricAccessor": visible_columns[0]}
    if panel.chart == "table":
        return "lnsDatatable", layer | {
            "columns": [{"columnId": name, "isTransposed": False} for name in visible_columns]
        }
    series = "line" if panel.chart == "line" else "bar_horizontal"
    return "lnsXY", {
        "layers": [layer | {"seriesType": series, "xAccessor": visible_columns[0], "accessors": visible_columns[1:]}],
        "preferredSeriesType": series,
        "legend": {"isVisible": False, "position": "bottom"},
        "axisTitlesVisibilitySettings": {"x": False, "yLeft": False, "yRight": False},
        "valueLabels": "hide",
    }


def _build_bucket_column(field: str, panel: PanelSpec) -> Json:
    column: Json = {"label": field.capitalize(), "customLabel": True, "isBucketed": True, "sourceField": field}
    if panel.chart == "line":
        histogram = {"interval": "auto", "includeEmptyRows": True, "dropPartials": False}
        return column | {
            "operationType": "date_histogram",
            "dataType": "date",
            "scale": "interval",
            "params": histogram,
        }
    terms = {
        "size": MAX_BUCKETS,
        "orderBy": {"type": "column", "columnId": panel.measures[0]},
        "orderDirection": "desc",
        "otherBucket": False,
        "missingBucket": False,
        "parentFormat": {"id": "terms"},
    }
    return column | {"operationType": "terms", "dataType": "string", "scale": "ordinal", "params": terms}


def _build_metric_column(measure: MeasureSpec) -> Json:
    params = {"emptyAsNull": False, "format": {"id": "number", "params": {"decimals": measure.decimals}}}
    column = _build_number_column(measure.label, measure.operation, params) | {
        "sourceField": measure.field or _DOCUMENT_COUNT_FIELD
    }
    return column | ({"filter": build_kql_query(measure.where)} if measure.where else {})


def _build_ratio_columns(name: str, measures: Mapping[str, MeasureSpec]) -> Json:
    """Return a ratio's formula column and the hidden columns that it compiles to, which are what Lens executes."""
    measure = measures[name]
    counts = {f"{name}X{index}": measures[count] for index, count in enumerate(measure.ratio or ())}
    formula = " / ".join(f"count(kql='{count.where}')" for count in counts.values())
    tree = {
        "type": "function",
        "name": "divide",
        "args": [*counts],
        "location": {"min": 0, "max": len(formula)},
        "text": formula,
    }
    percent = {"id": "percent", "params": {"decimals": measure.decimals}}
    formula_column = _build_number_column(
        measure.label, "formula", {"formula": formula, "isFormulaBroken": False, "format": percent}
    )
    return {key: _build_metric_column(count) for key, count in counts.items()} | {
        f"{name}X2": _build_number_column(f"Part of {measure.label}", "math", {"tinymathAst": tree})
        | {"references": [*counts]},
        name: formula_column | {"references": [f"{name}X2"]},
    }


def _build_number_column(label: str, operation: str, params: Json) -> Json:
    return {
        "label": label,
        "customLabel": True,
        "operationType": operation,
        "dataType": "number",
        "scale": "ratio",
        "isBucketed": False,
        "params": params,
    }
