"""Tests stage selection alone: the stances and the nearest ads are inputs."""

import pytest

from indexer.domain.records import Page
from indexer.models.profiles.analysis import Clause, PageAnalysis
from indexer.models.profiles.cascade import Cascade
from indexer.models.profiles.feedback import NeighbourRanker
from indexer.models.profiles.topic import TopicBuilder
from tests.support.neighbours import build_neighbour

NEIGHBOURS = [build_neighbour("Pocket stove", "Emberpike"), build_neighbour("Camping stove", "Tarnhollow")]


def run_cascade(*labelled_clauses):
    """Return the cascade's result and its number of searches."""
    clauses, text = [], ""
    for index, (clause_text, stance, confidence) in enumerate(labelled_clauses):
        clauses.append(Clause(index, len(text) + 1, len(text) + len(clause_text) + 1, stance, confidence))
        text += clause_text + " "
    steps = Cascade(Page(id="", text=text), PageAnalysis(tuple(clauses)), TopicBuilder(None), NeighbourRanker()).run(
        lambda: None
    )
    search_count = 1
    next(steps)
    try:
        while steps.send(NEIGHBOURS):
            search_count += 1
    except StopIteration as stop:
        return stop.value, search_count


@pytest.mark.parametrize(("confidence", "stage"), [(0.9, "category"), (0.55, "neutral")])
def test_cascade_discards_topic_only_for_confident_complaint(confidence, stage):
    result, _ = run_cascade(("The Emberpike stove never stops.", "negative", confidence))
    assert (result.stage, result.exclusions.brands) == (stage, ("emberpike",))
    assert ("stove" in result.ranking.terms) == (stage == "neutral")


def test_cascade_with_complaint_without_exclusions_retains_baseline_ranking():
    result, search_count = run_cascade(
        ("Nice camping stove, good value.", "positive", 0.9), ("Slow flame.", "negative", 0.9)
    )
    assert (result.ranking, search_count) == (result.baseline_ranking, 1)


@pytest.mark.parametrize(
    "clause",
    [
        "The kettle ruined the whole trip, and I am getting a new stove",
        "I want to buy a stove from a different maker",
        "After the tent and the rucksack we are saving up for a stove",
    ],
)
def test_intention_topic_is_led_by_object_of_intention(clause):
    result, _ = run_cascade(("We walked the ridge in the rain.", "neutral", 0.9), (clause, "intention", 0.9))
    assert (result.stage, result.source_terms[0]) == ("intention", "stove")
