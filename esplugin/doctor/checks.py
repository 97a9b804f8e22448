"""Verifies on the user's cluster that the stored scripts and templates compute the expected scores.

`cases.json` holds a few ads, requests and their expected scores. The tests derive those scores from the
textbook formulas, without an engine.
"""

import json
import math
import secrets
from pathlib import Path

import msgspec
import numpy as np

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.engine import SUPPORTED_VERSIONS
from indexer.client.error_handling import EXPENSIVE_QUERIES_SETTING
from indexer.client.search import search_hits
from indexer.domain.errors import EngineError
from indexer.domain.records import Ad
from indexer.domain.template_params import TemplateParams
from indexer.domain.types import Json
from indexer.enrichment.candidate_fields import build_candidate_fields
from indexer.enrichment.relevance_fields import build_relevance_fields
from indexer.enrichment.rules import build_rule_fields
from indexer.models.relevance.plan import compile_query
from indexer.models.relevance.query import parse_query
from indexer.models.relevance.statistics import TermStatistics
from indexer.numeric.vectors import encode_stored_vector
from indexer.storage import blocklist, scripts
from indexer.storage.ad_search import search_ads
from indexer.storage.generations import Generations
from indexer.storage.store import Store

CASES_PATH = Path(__file__).with_name("cases.json")
_RELATIVE_TOLERANCE = 1e-4


class CheckResult(msgspec.Struct, frozen=True):
    """The outcome of one check. `detail` says what was checked, or why it failed."""

    name: str
    passed: bool
    detail: str = ""


def run_checks(store: Store) -> list[CheckResult]:
    """Run every check in scratch indices, which are deleted afterwards, and return the results."""
    checks = [_check_version(store)]
    scripts.install_if_allowed(store)
    suite = json.loads(CASES_PATH.read_text(encoding="utf-8"))
    scratch = Generations(Store(store.engine, f"{store.prefix[:80]}-doctor-{secrets.token_hex(3)}"), "ads")
    try:
        generation = scratch.create("building", {})
        write_bulk_or_raise(
            store.engine,
            generation.write_alias,
            [BulkOperation(ad["id"], _build_document(ad)) for ad in suite["ads"]],
            require_alias=True,
        )
        scratch.promote(generation)
        blocklist.block_advertisers(scratch.store, suite["blocked"])
        checks.append(CheckResult("indexing", True, "similarities, bulk writes and the alias swap"))
        checks.append(_check_expensive_queries(scratch.store))
        if not checks[-1].passed:  # Every case would fail for that one reason.
            return checks
        return checks + [_run_case(store, scratch.store, case) for case in suite["cases"]]
    finally:
        for index in scratch.store.find_indices(""):
            store.delete_index(index.name)


def _build_document(ad: Json) -> Json:
    vector = {"vector": encode_stored_vector(np.array(ad["vector"]))} if "vector" in ad else {}
    record = msgspec.convert(ad, Ad)
    return ad | vector | build_rule_fields(record) | build_relevance_fields(record) | build_candidate_fields(record)


def _check_version(store: Store) -> CheckResult:
    if (server_info := store.server_info) is None:
        return CheckResult("engine", True, f"{store.engine.url}, which hides its version from this user")
    advice = "" if server_info.is_supported else f"; use {SUPPORTED_VERSIONS}"
    return CheckResult(
        "engine", server_info.is_supported, f"{server_info.name} {server_info.version} at {store.engine.url}{advice}"
    )


def _check_expensive_queries(scratch: Store) -> CheckResult:
    """Probe with a query, since reading the setting needs a cluster privilege."""
    query = {"script_score": {"query": {"match_all": {}}, "script": {"source": "1"}}}
    try:
        search_hits(scratch.engine, scratch.get_name("ads"), {"size": 1, "query": query})
    except EngineError as error:
        if EXPENSIVE_QUERIES_SETTING in str(error):
            detail = "is false; set this cluster setting to true, since matching uses script_score queries"
            return CheckResult(EXPENSIVE_QUERIES_SETTING, False, detail)
        # Any other cause, such as a ban on inline scripts, matters only if a case fails too.
    return CheckResult(EXPENSIVE_QUERIES_SETTING, True, "does not reject script_score queries")


def _run_case(store: Store, scratch: Store, case: Json) -> CheckResult:
    params = case["params"] | {"settings_index": scratch.get_name("settings")}
    if case.get("is_planned"):
        vector, statistics = np.array(params.pop("vector")), TermStatistics()
        plan = compile_query(parse_query(params["query"], statistics, None), statistics, vector)
        params["plan"] = msgspec.to_builtins(plan)
    try:
        hits = search_ads(store, case["template"], [TemplateParams.from_json(params)], scratch.get_name("ads"))[0]
    except EngineError as error:
        return CheckResult(case["name"], False, str(error))
    # The template `neighbours` returns no id. Its hits are sorted by score and content key.
    scores = {hit.get("_id") or hit["sort"][1]: hit["_score"] for hit in hits if hit["_score"] > 0}
    for ad_id in sorted(scores.keys() | case["scores"].keys()):
        score, expected = scores.get(ad_id, 0), case["scores"].get(ad_id, 0)
        if not math.isclose(score, expected, rel_tol=_RELATIVE_TOLERANCE):
            return CheckResult(case["name"], False, f"{ad_id} scored {score:.5g} instead of {expected:.5g}")
    return CheckResult(case["name"], True, store.get_name(case["template"]))
