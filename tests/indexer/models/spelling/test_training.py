import random
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

from indexer.models.spelling import edits
from indexer.models.spelling.character_model import compute_surprisal, compute_surprisals, fit_character_model
from indexer.models.spelling.evidence import LogEvidence, collect_ad_evidence, collect_log_evidence
from indexer.models.spelling.model import flatten_model
from indexer.models.spelling.speller import Speller
from indexer.models.spelling.terms import pack_strings
from indexer.models.spelling.training import fit_model
from tests.support.spelling import build_count_rows, build_log_frame

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
NO_LEXICON = frozenset({"lexicon"})


def train_speller(rows, ads=(), disabled=NO_LEXICON):
    return Speller(
        fit_model(collect_log_evidence([build_log_frame(rows)]), collect_ad_evidence([(ads, [])]), disabled).model
    )


def build_rewrite_rows(misspelling, correction, user_count, interval_seconds=20):
    searches = [(misspelling, NOON), (correction, NOON + timedelta(seconds=interval_seconds))]
    return [
        {"user": f"user{index}", "query": query, "time": time}
        for index in range(user_count)
        for query, time in searches
    ]


def test_edit_distance_with_random_costs_equals_recursive_reference():
    costs, rng = np.random.default_rng(0).uniform(1, 9, (4, 32, 32)), random.Random(0)

    @cache
    def compute_reference(misspelling, correction):
        actual_letter, expected_letter, previous_letter = (
            ord(text[-1]) & 31 if text else edits.WORD_START for text in (misspelling, correction, correction[:-1])
        )
        totals = [] if misspelling or correction else [0]
        if misspelling:
            totals.append(
                compute_reference(misspelling[:-1], correction) + costs[edits.INSERT, expected_letter, actual_letter]
            )
        if correction:
            totals.append(
                compute_reference(misspelling, correction[:-1]) + costs[edits.DELETE, previous_letter, expected_letter]
            )
        if misspelling and correction:
            totals.append(
                compute_reference(misspelling[:-1], correction[:-1])
                + (actual_letter != expected_letter) * costs[edits.SUBSTITUTE, expected_letter, actual_letter]
            )
        if len(correction) > 1 and misspelling[-2:] == correction[-2:][::-1]:
            totals.append(
                compute_reference(misspelling[:-2], correction[:-2])
                + costs[edits.TRANSPOSE, previous_letter, expected_letter]
            )
        return min(totals)

    for _ in range(500):
        misspelling, correction = ("".join(rng.choices("abc ", k=rng.randint(1, 6))) for _ in range(2))
        actual = edits.compute_edit_distance(
            costs, misspelling.encode(), correction.encode(), 12, np.zeros((edits.GRID_SIZE, edits.GRID_SIZE))
        )
        assert actual == pytest.approx(
            compute_reference(misspelling, correction) if compute_reference(misspelling, correction) <= 12 else np.inf
        )


def test_edit_cost_is_lower_for_adjacent_phonetic_and_observed_edits():
    def get_substitution_cost(costs, correction, misspelling):
        return costs[edits.SUBSTITUTE, ord(correction) & 31, ord(misspelling) & 31]

    prior_costs = edits.build_prior_costs()
    assert max(
        get_substitution_cost(prior_costs, "t", "r"), get_substitution_cost(prior_costs, "c", "k")
    ) < get_substitution_cost(prior_costs, "t", "m")
    fitted_costs = edits.fit_edit_costs([("wamer", "water"), ("filmer", "filter")] * 30)
    assert get_substitution_cost(fitted_costs, "t", "m") < get_substitution_cost(fitted_costs, "t", "r")


def test_character_model_gives_plausible_word_lower_surprisal():
    model, words = fit_character_model(["station", "nation", "motion"]), ["notion", "xqzvkw", "a"]
    assert compute_surprisals(model, pack_strings(words)).tolist() == [
        compute_surprisal(model.data, word.encode()) for word in words
    ]
    assert compute_surprisal(model.data, b"notion") < compute_surprisal(model.data, b"xqzvkw")


def test_fit_with_ads_and_no_log_corrects_typos():
    assert (
        train_speller([], ["Vessarino espresso machine"]).spell("vesarino expresso").suggestion == "vessarino espresso"
    )


def test_typo_of_ad_word_in_one_repeated_query_is_corrected():
    expected = {"ridiing mower": "riding mower", "whitesilicone": "white silicone"}
    speller = train_speller(
        build_count_rows(dict.fromkeys(expected, 400)), ["Riding mower", "White silicone"] * 3, frozenset()
    )
    assert {misspelling: speller.spell(misspelling).suggestion for misspelling in expected} == expected


@pytest.mark.parametrize("counts", [(24, 24), (31, 31), (31, 21), (43, 43), (91, 91), (400, 3)])
def test_typo_of_ad_word_in_two_repeated_queries_is_corrected(counts):
    rows = build_count_rows(dict(zip(("galvinized coil nails", "galvinized pipe"), counts, strict=True)))
    speller = train_speller(rows, ["Galvanized roofing nails"] * 3, frozenset())
    assert speller.spell("galvinized coil nails").suggestion == "galvanized coil nails"


def test_repeated_typo_is_not_suggested_for_correct_word():
    correction, misspelling = "hot dipped galvanized coil nails", "hot dipped galvinized coil nails"
    speller = train_speller(build_count_rows({misspelling: 24}), ["Galvanized bucket"] * 3, frozenset())
    assert [speller.spell(query).suggestion for query in (correction, misspelling)] == [correction, correction]


def test_new_word_in_many_queries_is_unchanged_despite_similar_ad_word():
    rows = [{"query": f"mowr {model}", "count": 50} for model in ("pro", "app", "login", "mini", "review", "battery")]
    assert train_speller(rows, ["Riding mower"]).spell("mowr app").suggestion == "mowr app"


def test_name_typed_by_under_three_users_is_not_suggested():
    def is_suggested(rows):
        result = train_speller(rows).spell("ottoline brackenbery")
        return "brackenbury" in " ".join([result.suggestion, *(candidate.text for candidate in result.runners_up)])

    queries = [f"ottoline brackenbury {index}" for index in range(50)]
    assert not is_suggested([{"user": user, "query": query} for user in "ab" for query in queries * 2])
    assert is_suggested([{"user": user, "query": query} for user in "abc" for query in queries])


def test_prompt_rewrites_teach_distant_correction():
    log = build_count_rows({"fluorescent tube": 300})
    assert (
        train_speller(log + build_rewrite_rows("floresint tube", "fluorescent tube", 8)).spell("floresint").suggestion
        == "fluorescent"
    )
    late_rewrites = build_rewrite_rows("floresint tube", "fluorescent tube", 8, interval_seconds=3600)
    assert train_speller(log + late_rewrites).spell("floresint").suggestion == "floresint"


def test_rewrite_to_dissimilar_word_teaches_no_correction():
    speller = train_speller(
        build_count_rows({"samsung phone": 300}) + build_rewrite_rows("nokia phone", "samsung phone", 8)
    )
    assert speller.spell("nokia phone").suggestion == "nokia phone"


def test_model_is_identical_for_shuffled_rows_and_for_stored_evidence_without_user_ids():
    rows = (
        build_count_rows()
        + build_rewrite_rows("watr filter", "water filter", 4)
        + [{"user": "user9", "query": 'null, "NaN"'}]
    )
    log = collect_log_evidence([build_log_frame(rows)])
    shuffled = random.Random(0).sample(rows, len(rows))
    stored = collect_log_evidence(
        build_log_frame(shuffled[start : start + 7]) for start in range(0, len(rows), 7)
    ).to_bytes()
    assert stored == log.to_bytes()
    restored = LogEvidence.from_bytes(stored)
    assert not any(
        "user" in table.write_csv(include_header=False) for table in restored if isinstance(table, pl.DataFrame)
    )
    expected, actual = (
        flatten_model(fit_model(evidence, collect_ad_evidence(()), NO_LEXICON).model) for evidence in (log, restored)
    )
    assert all(np.array_equal(expected[name], actual[name]) for name in expected)


@pytest.mark.parametrize("identity", [{"user": "one"}, {"person": "client:one"}])
def test_one_person_with_many_query_variants_teaches_no_correction(identity):
    variants = [{"query": f"{number} cheap tint"} for number in range(100)] + [{"query": "cheap tint"}] * 100

    def get_suggestion(rows):
        return train_speller(rows, ["Camping stove"], frozenset()).spell("cheap tent").suggestion

    assert get_suggestion(variants) == "cheap tint"
    assert get_suggestion([row | identity for row in variants]) == "cheap tent"
