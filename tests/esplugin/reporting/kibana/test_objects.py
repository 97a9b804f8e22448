"""Checks the saved objects against Kibana's schemas, and runs their queries on the engine. Kibana is not run."""

import json
import re
from itertools import product

import pytest

from esplugin.reporting.kibana.objects import build_saved_objects
from indexer.client.search import get_hits, search_hits
from tests.support.publisher import MARKUP, UNLABELLED_IDS

ATTRIBUTES = {  # Those that each type's schema in Kibana allows. It refuses any other.
    "index-pattern": "title name timeFieldName allowNoIndex allowHidden fields fieldAttrs fieldFormatMap sourceFilters",
    "search": "title description columns sort grid hideChart kibanaSavedObjectMeta timeRestore",
    "dashboard": "title description kibanaSavedObjectMeta timeRestore timeFrom timeTo panelsJSON optionsJSON",
}
AGGREGATIONS = {"sum": "sum", "average": "avg", "unique_count": "cardinality"}


def get_objects(store, object_type):
    return [saved for saved in build_saved_objects(store.prefix) if saved["type"] == object_type]


def get_panels(store):
    [dashboard] = get_objects(store, "dashboard")
    return json.loads(dashboard["attributes"]["panelsJSON"])


def parse_lens_panel(panel):
    """Return the panel's data view id, its state, and the columns of its only layer."""
    attributes = panel["embeddableConfig"]["attributes"]
    [(name, layer)] = attributes["state"]["datasourceStates"]["formBased"]["layers"].items()
    [view] = [
        item["id"] for item in attributes["references"] if item["name"] == f"indexpattern-datasource-layer-{name}"
    ]
    assert sorted(layer["columnOrder"]) == sorted(layer["columns"])
    return view, attributes["state"], {key: layer["columns"][key] for key in layer["columnOrder"]}


def parse_kql(kql):
    """Parse the subset of KQL that the specs use."""
    assert kql["language"] == "kuery"
    return [re.fullmatch(r"(not )?(\w+): (\w+|\*)", part).groups() for part in kql["query"].split(" and ") if part]


def convert_kql(kql):
    query = {"filter": [], "must_not": []}
    for negated, field, value in parse_kql(kql):
        clause = {"exists": {"field": field}} if value == "*" else {"match": {field: value}}
        query["must_not" if negated else "filter"].append(clause)
    return {"bool": query}


def get_field_capabilities(engine, index):
    fields = engine.request("GET", f"/{index}/_field_caps", params={"fields": "*"})["fields"]
    return {name: next(iter(by_type.values())) for name, by_type in fields.items()}


def run_panel(engine, panel):
    """Return the panel's rows over the dashboard's period: the bucket keys, then the measures."""
    view, state, columns = parse_lens_panel(panel)
    aggregations = {}
    for key, column in columns.items():
        if not column["isBucketed"] and "references" not in column:
            inner = AGGREGATIONS.get(column["operationType"])
            aggregations[key] = {"filter": convert_kql(column["filter"]) if "filter" in column else {"match_all": {}}}
            aggregations[key] |= {"aggs": {"value": {inner: {"field": column["sourceField"]}}}} if inner else {}
    measures = dict(aggregations)
    for column in reversed([column for column in columns.values() if column["isBucketed"]]):
        field, params = column["sourceField"], column["params"]
        if column["operationType"] == "terms":
            first = params["orderBy"]["columnId"]
            order = {f"{first}>value" if "aggs" in measures[first] else first: params["orderDirection"]}
            buckets = {"terms": {"field": field, "size": params["size"], "order": order}}
        else:
            buckets = {"date_histogram": {"field": field, "calendar_interval": "day"}}
        aggregations = measures | {"split": buckets | {"aggs": aggregations}}
    period = [{"range": {"time": {"gte": "now-14d/d"}}}] if view.endswith("-events") else []
    body = {"size": 0, "query": {"bool": {"filter": [convert_kql(state["query"]), *period]}}, "aggs": aggregations}
    get_hits(response := engine.request("POST", f"/{view}/_search", body))
    visible = [key for key in get_visible_columns(state["visualization"]) if not columns[key]["isBucketed"]]

    def get_value(bucket, key):
        if columns[key]["operationType"] == "formula":
            [math] = columns[key]["references"]
            tree = columns[math]["params"]["tinymathAst"]
            assert (tree["name"], tree["args"]) == ("divide", columns[math]["references"])
            numerator, denominator = (get_value(bucket, argument) for argument in tree["args"])
            return numerator / denominator if denominator else None
        return bucket[key]["value"]["value"] if "value" in bucket[key] else bucket[key]["doc_count"]

    def get_rows(bucket):
        if "split" not in bucket:
            return [tuple(get_value(bucket, key) for key in visible)]
        return [(inner["key"], *row) for inner in bucket["split"]["buckets"] for row in get_rows(inner)]

    return get_rows(response["aggregations"])


def get_visible_columns(chart):
    if "columns" in chart:
        return [column["columnId"] for column in chart["columns"]]
    if "layers" in chart:
        return [chart["layers"][0]["xAccessor"], *chart["layers"][0]["accessors"]]
    return [chart["metricAccessor"]]


def test_objects_satisfy_import_schema(plugin):
    saved_objects = build_saved_objects(plugin.prefix)
    keys = {(item["type"], item["id"]) for item in saved_objects}
    assert len(keys) == len(saved_objects)
    for item in saved_objects:
        assert item["attributes"].keys() <= set(ATTRIBUTES[item["type"]].split())
        assert all(isinstance(value, str) for name, value in item["attributes"].items() if name.endswith("JSON"))
        assert {(reference["type"], reference["id"]) for reference in item["references"]} <= keys
        for version in item["coreMigrationVersion"], item["typeMigrationVersion"]:
            assert (8, 0, 0) <= tuple(map(int, version.split("."))) <= (8, 19, 0)


def test_two_prefixes_share_no_id_or_title(engine):
    first, second = (
        {name for item in build_saved_objects(prefix) for name in (item["id"], item["attributes"]["title"])}
        for prefix in ("shop", "blog")
    )
    assert not first & second


def test_panels_tile_grid_and_match_dashboard_references(plugin):
    [dashboard], cells, references = get_objects(plugin.store, "dashboard"), [], []
    for panel in get_panels(plugin.store):
        grid = panel["gridData"]
        assert grid["i"] == panel["panelIndex"]
        cells += product(range(grid["y"], grid["y"] + grid["h"]), range(grid["x"], grid["x"] + grid["w"]))
        references.append((f"{grid['i']}:indexpattern-datasource-layer-layer", parse_lens_panel(panel)[0]))
    assert sorted(cells) == [*product(range(max(cells)[0] + 1), range(48))]
    assert [(item["name"], item["id"]) for item in dashboard["references"]] == [*dict(references).items()] == references


def test_data_view_fields_match_field_capabilities(publisher, engine):
    for view in (item["attributes"] for item in get_objects(publisher.store, "index-pattern")):
        capabilities = get_field_capabilities(engine, view["title"])
        for field in json.loads(view["fields"]):
            actual = capabilities[field["name"]]
            assert (field["esTypes"], field["aggregatable"]) == ([actual["type"]], actual["aggregatable"]), field
        assert "timeFieldName" not in view or capabilities[view["timeFieldName"]]["type"] == "date"
        mapping = next(iter(engine.request("GET", f"/{view['title']}/_mapping").values()))["mappings"]["properties"]
        assert {hidden["value"] for hidden in json.loads(view["sourceFilters"])} <= mapping.keys()


def test_each_saved_search_returns_values_in_every_column(publisher, engine):
    for saved in get_objects(publisher.store, "search"):
        attributes, [view] = saved["attributes"], saved["references"]
        source = json.loads(attributes["kibanaSavedObjectMeta"]["searchSourceJSON"])
        assert source["indexRefName"] == view["name"]
        order = [{field: {"order": direction}} for field, direction in attributes["sort"]]
        hits = search_hits(engine, view["id"], {"size": 200, "query": convert_kql(source["query"]), "sort": order})
        assert set(attributes["columns"]) <= {field for hit in hits for field in hit["_source"]}, attributes["title"]


def test_panel_fields_exist_and_are_aggregatable(publisher, engine):
    for view, state, columns in map(parse_lens_panel, get_panels(publisher.store)):
        capabilities = get_field_capabilities(engine, view)
        for kql in state["query"], *(column["filter"] for column in columns.values() if "filter" in column):
            assert all(capabilities[field]["searchable"] for _, field, _ in parse_kql(kql))
        for column in columns.values():
            if column["operationType"] not in ("count", "math", "formula"):
                assert capabilities[column["sourceField"]]["aggregatable"]


@pytest.fixture(scope="module")
def panel_rows(publisher, engine):
    return {panel["title"]: run_panel(engine, panel) for panel in get_panels(publisher.store)}


def test_each_panel_has_data(panel_rows):
    assert [title for title, rows in panel_rows.items() if not any(row[-1] for row in rows)] == []


def test_panel_values_match_logged_events(panel_rows, publisher):
    numbers = [panel_rows[title] for title in ("Requests", "Fill rate", "Click rate", "Spend", "Ads")]
    assert numbers == [[(8,)], [(3 / 8,)], [(2 / 5,)], [(0.75,)], [(len([*publisher.export("ads")]),)]]
    assert [rate for _, rate in panel_rows["Fill rate over time"] if rate] == [1 / 3, 2 / 5]
    assert panel_rows["Queries that found no ad"] == [("wedding dress", 2), (MARKUP, 1)]
    assert panel_rows["Spend by advertiser"] == [("orrowmill", 0.5, 2, 1, 1 / 2), (MARKUP.lower(), 0.25, 3, 1, 1 / 3)]
    coffee = [page for page in publisher.export("pages") if page.get("category") == "coffee"]
    predicted = sum(page["id"] in UNLABELLED_IDS for page in coffee)
    assert ("coffee", len(coffee), len(coffee) - predicted, predicted) in panel_rows["Pages by category"]
    commonest = publisher.overview().misspellings[0]
    assert panel_rows["Commonest misspellings"][0] == (commonest.query, commonest.suggestion, commonest.count)
