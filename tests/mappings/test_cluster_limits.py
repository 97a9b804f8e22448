"""Constraints of Elasticsearch that OpenSearch does not enforce, checked on the definitions and rendered templates."""

import json
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace

from esplugin import Plugin
from esplugin.serving.options import MAX_CONDITION_BYTES, MAX_CONDITIONS, MAX_VALUES, RANKERS, MatchOptions
from esplugin.serving.params import MAX_QUERY_CHARACTERS
from indexer.domain.errors import InputError
from indexer.domain.template_params import TemplateParams
from indexer.enrichment.page_params import MAX_CANDIDATE_COUNT
from indexer.models.profiles.complaints import MAX_EXCLUSIONS
from indexer.models.profiles.feedback import MAX_SERVING_TERMS
from indexer.models.profiles.subjects import MAX_SUBJECT_COUNT
from indexer.models.relevance.plan import compile_query
from indexer.models.relevance.query import parse_query
from indexer.models.relevance.statistics import TermStatistics
from indexer.storage import definitions
from indexer.storage.ad_search import search_ads
from indexer.text.tokenization import extract_phrases

MAX_CLAUSES = 1_024
MAX_TEMPLATE_BYTES = 1 << 20
SERVERLESS_SETTINGS = {"analysis", "similarity", "codec", "hidden", "refresh_interval", "sort"}
"""From Elastic's "Index settings available in Serverless projects"."""
ADS_DEFINITION = json.loads(definitions.load_definition("indices/ads.json"))
WORDS = ["".join(letters) for letters in product("bdfgkmprvz", repeat=4)]
QUERIES = {
    "words": lambda offset: " ".join(WORDS[offset:])[:MAX_QUERY_CHARACTERS],
    "ideographs": lambda offset: "".join(chr(0x4E00 + offset + index) for index in range(MAX_QUERY_CHARACTERS)),
    "escapes": lambda offset: WORDS[offset] + "\x01" * (MAX_QUERY_CHARACTERS - 4),
    "astral": lambda offset: "".join(chr(0x20000 + offset + index) for index in range(MAX_QUERY_CHARACTERS)),
}
LONG_NAME = "\x01é" * 2_000


@pytest.fixture(scope="module")
def store(engine_url, module_prefix):
    ads = [{"id": "a", "title": "tent"}, {"id": "long", "title": "tent", "advertiser": LONG_NAME, "family": "f"}]
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", ads, vectors=False)
        yield plugin.store


def build_terms(count):
    """Each term has 40 characters, and is split into as many tokens."""
    return [{"term": f"b{index % 10}" * 20, "weight": 0.123} for index in range(count)]


def build_largest_conditions():
    """Return the parameters of the most conditions, with values as long as `MatchOptions` accepts."""
    names = WORDS[:MAX_CONDITIONS]
    for length in range(40, 0, -1):
        values = {name: ['"é\x01' * length] * 5 for name in names}
        try:
            return MatchOptions(filters=values, context=values, blocked=names).to_params().to_json()
        except InputError:
            continue
    raise AssertionError("MatchOptions accepts no value length")


SHARED_PARAMS = build_largest_conditions() | {
    "terms": build_terms(MAX_SERVING_TERMS),
    "segments": WORDS[:100],
    "interests": "\\" * 100,
    "skip": {"families": ["f" * 46] * 500, "advertisers": ["a" * 46] * 500},
}
PAGE_PARAMS = {
    "leads": build_terms(8),
    "candidate_keys": ["k" * 8] * MAX_CANDIDATE_COUNT,
    "candidate_scores": "\\" * 12 * MAX_CANDIDATE_COUNT,
    "term_weights": "\\" * 8 * 64,
    "about": " ".join(word * 15 for word in WORDS[:MAX_SUBJECT_COUNT]),
    "avoid": {"brands": [" ".join(WORDS[:8])] * MAX_EXCLUSIONS, "products": ["b1" * 8] * MAX_EXCLUSIONS},
    "languages": ["bs", "hr", "sr"],
    "category_path": [" > ".join(WORDS[:depth]) for depth in range(1, 20)],
    "thin": True,
    "require_phrase": True,
    "phrases": extract_phrases(*[" ".join(f"{word}жж" * 5 for word in WORDS[start:]) for start in (0, 5_000)]),
}


def render_template(store, template, params):
    body = {"id": store.get_name(template), "params": params}
    return store.engine.request("POST", "/_render/template", body)["template_output"]


def iter_leaves(query, *, scored=True):
    """Yield the type, body and scoring mode of each leaf query. A nested query adds a filter on its path."""
    ((query_type, body),) = query.items()
    if query_type == "bool":
        for occurrence in ("must", "should", "filter", "must_not"):
            for clause in body.get(occurrence, ()):
                yield from iter_leaves(clause, scored=scored and occurrence in ("must", "should"))
        if not body.keys() & {"must", "should", "filter"}:
            yield "match_all", {}, False
    elif query_type == "constant_score":
        yield from iter_leaves(body["filter"], scored=False)
    elif query_type in ("nested", "function_score", "script_score"):
        yield query_type, {}, False
        yield from iter_leaves(body["query"], scored=scored or "min_score" in body)
    else:
        yield query_type, body, scored


def get_field_mapping(field):
    mapping = ADS_DEFINITION["mappings"]
    for name in field.split("."):
        mapping = (mapping.get("properties") or mapping["fields"])[name]
    return mapping


def count_clauses(store, query, token_counts):
    """Count as Elasticsearch's MaxClauseCountQueryVisitor does: each leaf, and each term of a synonym or phrase."""
    clause_count = 0
    for query_type, body, _ in iter_leaves(query):
        if query_type not in ("match", "match_phrase"):
            clause_count += 1
            continue
        ((field, options),) = body.items()
        options, mapping = options if isinstance(options, dict) else {"query": options}, get_field_mapping(field)
        key = options.get("analyzer") or mapping.get("search_analyzer") or mapping["analyzer"], options["query"]
        if key not in token_counts:
            request = {"analyzer": key[0], "text": key[1]}
            token_counts[key] = len(
                store.engine.request("POST", f"/{store.get_name('ads')}/_analyze", request)["tokens"]
            )
        clause_count += max(1, token_counts[key])
    return clause_count


def assert_within_limits(store, template, params, token_counts):
    search = render_template(store, template, params)
    rescore = search.get("rescore", [])
    rescorers = rescore if isinstance(rescore, list) else [rescore]
    queries = [
        search["query"],
        search.get("post_filter"),
        *(rescorer["query"]["rescore_query"] for rescorer in rescorers),
    ]
    assert max(count_clauses(store, query, token_counts) for query in queries if query) <= MAX_CLAUSES
    whitespace_bytes = 20_000  # The template's own, which parsing has dropped.
    assert len(json.dumps(search, ensure_ascii=False).encode()) + whitespace_bytes < MAX_TEMPLATE_BYTES
    search_ads(store, template, [TemplateParams.from_json(params)])


@pytest.mark.parametrize("request_type", [*QUERIES, "page"])
def test_largest_request_stays_within_clause_and_size_limits(store, request_type):
    build_query, token_counts = QUERIES.get(request_type), {}
    params = {"query": build_query(0), "typed": build_query(2_000)} if build_query else PAGE_PARAMS
    for ranker, only in product(RANKERS, ({}, {"only": "a"})):
        spelled = {"spelled": True} if only else {}
        assert_within_limits(
            store, MatchOptions(ranker=ranker).template_name, SHARED_PARAMS | params | only | spelled, token_counts
        )


@pytest.mark.parametrize("request_type", QUERIES)
def test_largest_planned_request_stays_within_clause_and_size_limits(store, request_type):
    text, statistics = QUERIES[request_type](0), TermStatistics()
    query = parse_query(text, statistics, None)
    alternatives = tuple((word, 0.5) for word in WORDS[:12])
    terms = [replace(term, alternatives=alternatives) for term in query.terms]
    plan = compile_query(replace(query, terms=terms, is_verbose=False), statistics, np.ones(256, np.float32) / 16)
    params = SHARED_PARAMS | TemplateParams(query=text, typed=QUERIES[request_type](2_000), plan=plan).to_json()
    for template, extra in ("match", {}), ("match", {"only": "a"}), ("query-feedback", {"size": 3, "window": 50}):
        assert_within_limits(store, template, params | extra, {})


def test_largest_neighbour_search_stays_within_clause_and_size_limits(store):
    assert_within_limits(
        store, "neighbours", {"size": 150, "terms": build_terms(40), "title_terms": build_terms(64), "any_ad": True}, {}
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"context": {"zip": range(MAX_VALUES + 1)}}, "context may have at most 10,000 values"),
        ({"filters": {"a": range(MAX_VALUES), "b": 1}}, "filters may have at most 10,000 values"),
        ({"context": {"n" * 2_000: range(200)}}, f"{MAX_CONDITION_BYTES:,} bytes"),
        ({"blocked": [LONG_NAME] * MAX_CONDITIONS}, f"{MAX_CONDITION_BYTES:,} bytes"),
    ],
)
def test_conditions_over_a_limit_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        MatchOptions(**options).to_params()


@pytest.mark.parametrize("key_type", ["advertisers", "families"])
def test_long_keys_are_skipped_by_digest(store, key_type):
    key = LONG_NAME.replace("é", "e") + ("/f" if key_type == "families" else "")
    hits = search_ads(
        store,
        "match-bm25",
        [TemplateParams.from_json({"query": "tent", "skip": {"advertisers": [], "families": []} | {key_type: [key]}})],
    )[0]
    assert [hit["_id"] for hit in hits] == ["a"]


@pytest.mark.parametrize("template", ["match", "match-bm25", "match-lm", "match-tfidf", "neighbours"])
def test_query_phase_scores_no_scripted_similarity(store, template):
    similarities = ADS_DEFINITION["settings"]["similarity"]
    scripted = {name for name, similarity in similarities.items() if similarity["type"] == "scripted"}
    page = PAGE_PARAMS | {"phrases": ["tent"], "terms": build_terms(1), "title_terms": build_terms(1), "size": 3}
    scored_fields = set()
    requests = page, {"query": "red tent", "typed": "red tnet", "terms": build_terms(1)}
    plan = compile_query(parse_query("red tent", TermStatistics(), None), TermStatistics(), None)
    requests += (TemplateParams(query="red tent", typed="red tnet", plan=plan).to_json(),)
    for params, only, vector in product(requests, ({}, {"only": "a"}), ({}, {"vector": "PP"})):
        search = render_template(store, template, {"size": 3} | params | only | vector)
        leaves = [*iter_leaves(search["query"]), *iter_leaves(search.get("post_filter", {"ids": {}}), scored=False)]
        scored_fields |= {
            field for query_type, body, scored in leaves if scored and query_type != "rank_feature" for field in body
        }
    assert scored_fields or template == "neighbours"  # That one scores only constants and rank features.
    assert not {field for field in scored_fields if get_field_mapping(field).get("similarity") in scripted}


def test_index_definitions_use_only_settings_that_serverless_accepts():
    files = [file for file in (definitions.MAPPINGS_DIRECTORY / "indices").glob("*.json") if file.stem != "analysis"]
    settings = {name for file in files for name in json.loads(definitions.load_definition(file)).get("settings", {})}
    assert {"analysis"} <= settings <= SERVERLESS_SETTINGS
