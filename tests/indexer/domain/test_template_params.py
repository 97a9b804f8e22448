import re

from indexer.domain.template_params import QueryPlan, TemplateParams
from indexer.storage.scripts import TEMPLATE_NAMES, load_template_source

NESTED_NAMES = {
    "term",
    "weight",
    "name",
    "values",
    "brands",
    "products",
    "families",
    "advertisers",
    "digests",
    "min",
    "max",
}
CALLER_FIELDS = {"cutoff"}
"""Stored in a page's `match_params` for the caller, and not read by any template."""


def test_fields_equal_variables_of_templates():
    sources = "".join(load_template_source("shop", name) for name in TEMPLATE_NAMES)
    variables = set(re.findall(r"\{\{[#^]?(\w+)\}\}", sources))
    assert variables - NESTED_NAMES == {*TemplateParams.__struct_fields__, *QueryPlan.__struct_fields__} - CALLER_FIELDS


def test_union_overrides_with_false_and_empty_values_but_not_with_none():
    params = TemplateParams(query="tent", thin=True, vector="abc") | TemplateParams(thin=False, vector="", floor=0)
    assert params.to_json() == {"query": "tent", "thin": False, "vector": "", "floor": 0}


def test_stored_page_params_survive_round_trip(sample):
    hits = sample.store.engine.request("POST", f"/{sample.prefix}-pages/_search", {"size": 100})["hits"]["hits"]
    stored = [hit["_source"][field] for hit in hits for field in ("match_params", "topic_params")]
    assert any("avoid" in params for params in stored)
    assert [TemplateParams.from_json(params).to_json() for params in stored] == stored
