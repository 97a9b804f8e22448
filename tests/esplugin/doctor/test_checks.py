import base64
import json

import msgspec
import numpy as np
import pytest

from esplugin.doctor.checks import CASES_PATH
from indexer.domain.records import Ad
from indexer.enrichment.candidate_fields import compute_content_key
from indexer.storage.scripts import TEMPLATE_NAMES
from tests.support import reference_rules
from tests.support.reference_scoring import ReferenceScorer, apply_lift, get_ad_words

pytestmark = pytest.mark.uninstalled


def compute_reference_scores(ads, blocked, case):
    scorer, params = ReferenceScorer(ads), case["params"]
    ranker = case["template"].partition("-")[2] or "hybrid"
    if case["template"] == "query-feedback":
        relevance = np.where(scorer.matches(params), scorer.planned(params, test_keywords=False), 0)
        return {ad["id"]: score for ad, score in zip(ads, relevance, strict=True) if score}
    if case["template"] == "neighbours":
        weights = {term["term"]: term["weight"] for term in params["terms"]}
        scores = [sum(weights.get(word, 0) for word in set(get_ad_words(ad))) for ad in ads]
        keys = [compute_content_key(msgspec.convert(ad, Ad)) for ad in ads]
        return {key: score for key, score in zip(keys, scores, strict=True) if score}
    relevance = scorer.planned(params) if case.get("is_planned") else getattr(scorer, ranker)(params)
    if "vector" not in params:
        relevance = np.where(relevance > 0, relevance, np.nan)
    floor = params.get("floor", 0 if ranker != "hybrid" else 0.025 if "query" in params else 0.3)
    request = {"query": params.get("query"), "about": params.get("about"), "blocked": blocked}
    request |= {key: {item["name"]: item["values"] for item in params.get(key, ())} for key in ("filters", "context")}
    eligible = [
        (ad, score)
        for ad, score in zip(ads, relevance, strict=True)
        if score >= floor and not reference_rules.get_failed_checks(ad, **request)
    ]
    user = {"weights": [(ord(code) - 40) / 80 for code in params.get("interests", "")]}
    eligible = [
        (
            ad,
            apply_lift(score, {"lifts": np.frombuffer(base64.b64decode(ad.get("affinities", "")), np.int8) / 32}, user),
        )
        for ad, score in eligible
    ]
    return {ad["id"]: score * reference_rules.get_effective_bid(ad, request["query"])[0] for ad, score in eligible}


def test_expected_scores_equal_reference_formulas():
    suite = json.loads(CASES_PATH.read_text())
    assert {case["template"] for case in suite["cases"]} == set(TEMPLATE_NAMES)
    for case in suite["cases"]:
        assert case["scores"]
        expected = compute_reference_scores(suite["ads"], suite["blocked"], case)
        assert case["scores"] == pytest.approx(expected, rel=1e-6), case["name"]


def test_healthy_cluster_passes_and_no_index_remains(plugin, engine, prefix):
    assert [check for check in plugin.doctor() if not check.passed] == []
    assert engine.request("GET", f"/{prefix}*") == {}


def test_script_with_wrong_scores_fails_its_checks(plugin, engine, prefix):
    (script,) = [name for name in plugin.install() if name.startswith(f"{prefix}-lm-")]
    engine.request("PUT", f"/_scripts/{script}", {"script": {"lang": "painless", "source": "0.5"}})
    failed = [check for check in plugin.doctor() if not check.passed]
    assert [check.name for check in failed] == ["lm, page", "lm, query"]
    assert " instead of " in failed[0].detail
