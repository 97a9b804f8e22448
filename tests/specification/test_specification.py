import json

import pytest

from tests.support.specification import Specification

SCRIPTED = {"type": "scripted", "script": {"source": "return weight;"}, "weight_script": {"source": "return 1;"}}
INDEX = {
    "settings": {
        "index.number_of_shards": 1,
        "index": {"refresh_interval": "1s"},
        "similarity": {"own": SCRIPTED, "lm": {"type": "LMDirichlet", "mu": 20}},
        "analysis": {"analyzer": {"words": {"tokenizer": "standard", "filter": ["lowercase"]}}},
    },
    "mappings": {
        "dynamic": False,
        "properties": {"text": {"type": "text", "similarity": "own"}, "more": {"properties": {"n": {"type": "long"}}}},
    },
}
SCRIPT_SCORE = {"script_score": {"query": {"match_all": {}}, "script": {"id": "score", "params": {"x": [1]}}}}
SEARCH = {
    "query": {"bool": {"should": [{"term": {"text": {"value": "a", "boost": 2}}}, {"match": {"text": "b"}}]}},
    "post_filter": {"terms": {"status": ["active"], "boost": 1}},
    "rescore": {"window_size": 100, "query": {"rescore_query": SCRIPT_SCORE, "score_mode": "total"}},
    "sort": [{"_score": "desc"}],
    "aggs": {"top": {"terms": {"field": "advertiser"}}},
}


def encode_body(body):
    lines = [] if body is None else body if isinstance(body, list) else [body]
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


def build_field_mapping(**mapping):
    return {"mappings": {"properties": {"f": mapping}}}


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [
        ("GET", "/", None),
        ("PUT", "/ads", INDEX),
        ("PUT", "/ads/_settings", {"index.refresh_interval": None}),
        ("POST", "/ads/_search?request_cache=false&size=3&filter_path=a,b&expand_wildcards=open,hidden", SEARCH),
        ("PUT", "/ads/_doc/_odd%2Fid?refresh=wait_for", {"anything": [1, "goes"]}),
        ("PUT", "/_scripts/s/score", {"script": {"lang": "painless", "source": "1"}}),
        ("POST", "/_aliases", {"actions": [{"remove": {"index": "a", "alias": "b", "must_exist": True}}]}),
        ("POST", "/ads/_bulk", [{"delete": {"_id": "1"}}, {"index": {}}, {"update": 1}, {"update": {}}, {"doc": {}}]),
        ("POST", "/_msearch", [{"index": "ads"}, SEARCH]),
    ],
)
def test_portable_request_has_no_violations(specifications, method, target, body):
    assert [specification.check(method, target, encode_body(body)) for specification in specifications] == [[], []]


@pytest.mark.parametrize(
    ("method", "target", "body", "expected_message"),
    [
        ("GET", "/_plugins/_knn/stats", None, "no such endpoint"),
        ("POST", "/ads/_search/point_in_time", None, "no such endpoint"),
        ("GET", "/_list", None, "no such endpoint"),
        ("DELETE", "/ads/_search", None, "no such endpoint"),
        ("PUT", "/ads?cluster_manager_timeout=1s", None, "?cluster_manager_timeout"),
        ("GET", "/ads/_search?search_type=dfs", None, "?search_type"),
        ("GET", "/ads/_search?size=three", None, "?size"),
        ("PUT", "/ads", build_field_mapping(type="knn_vector", dimension=3), "body.mappings.properties.f.type"),
        ("PUT", "/ads", build_field_mapping(type="flat_object"), "body.mappings.properties.f.type"),
        ("PUT", "/ads", build_field_mapping(type="text", analyser="english"), "body.mappings.properties.f.analyser"),
        ("PUT", "/ads", {"settings": {"index.knn": True}}, "body.settings.index.knn"),
        ("PUT", "/ads", {"settings": {"similarity": {"s": {"type": "LegacyBM25"}}}}, "body.settings.similarity.s.type"),
        ("POST", "/_search", {"query": {"hybrid": {"queries": []}}}, "body.query.hybrid"),
        ("POST", "/_search", {"query": {"terms": {"f": ["x"], "value_type": "bitmap"}}}, "body.query.terms.value_type"),
        ("POST", "/_search", {"query": {"bool": {"must": [{"mtach": {}}]}}}, "body.query.bool.must[0].mtach"),
        ("POST", "/_search", {"query": {"match_all": {}, "match_none": {}}}, "only one of"),
        ("POST", "/_search", {"query": {"term": {"a": 1, "b": 2}}}, "exactly one key"),
        ("POST", "/_search", {"query": {"script_score": {"query": {"match_all": {}}}}}, "needs script"),
        ("POST", "/_search", {"size": True}, "body.size"),
        ("POST", "/ads/_refresh", {"force": True}, "takes no body"),
        ("PUT", "/_scripts/s", None, "body: missing"),
        ("POST", "/_bulk", [{"delete": {}}, {"index": {"_type": "_doc"}}, {}], "line 2.index._type"),
        ("POST", "/_bulk", [{"update": {"_id": "1"}}, {"docs": {}}], "line 2.docs"),
        ("POST", "/_msearch", [{}, {"qurey": {}}], "line 2.qurey"),
        ("POST", "/_msearch/template", [{"indx": "a"}, {"id": "t"}], "line 1.indx"),
    ],
)
def test_invalid_request_has_violation_with_its_location(specifications, method, target, body, expected_message):
    for specification in specifications:
        assert expected_message in "\n".join(specification.check(method, target, encode_body(body)))


def test_validity_depends_on_elasticsearch_version(specifications):
    def check_validity(body):
        return [not specification.check("POST", "/_search", encode_body(body)) for specification in specifications]

    assert check_validity({"query": {"range": {"bid": {"from": 1}}}}) == [True, False]
    assert check_validity({"rescore": {"script": {"script": {"source": "1"}}}}) == [False, True]


def test_cached_valid_shape_does_not_hide_invalid_enum_value(specifications):
    def build_search_body(operator):
        return encode_body({"query": {"match": {"text": {"query": "a", "operator": operator}}}})

    assert not specifications[0].check("POST", "/_search", build_search_body("and"))
    assert specifications[0].check("POST", "/_search", build_search_body("both"))


def test_directory_without_both_versions_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="must hold"):
        Specification.load_all(tmp_path)
