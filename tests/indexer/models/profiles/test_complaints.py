"""Tests the attribution of complaints alone: the stances are inputs."""

import pytest

from indexer.domain.records import Page
from indexer.models.profiles.analysis import Clause, PageAnalysis
from indexer.models.profiles.complaints import Exclusions, find_exclusions
from tests.support.neighbours import build_neighbour

STANCES = {"-": "negative", "+": "positive", ">": "intention", "=": "neutral"}
NEIGHBOURS = [
    build_neighbour("Pocket stove", "Emberpike Ltd"),
    build_neighbour("Dome tent", "Tarnhollow"),
    build_neighbour("Flights", "Delta"),
    build_neighbour("Kettles", "Little Kettle Co"),
    build_neighbour("Gym membership", "Anvil Fitness"),
]


def find_annotated_exclusions(annotated_text):
    clauses, text = [], ""
    for index, clause in enumerate(annotated_text.split("|")):
        clauses.append(Clause(index, len(text) + 1, len(text) + len(clause), STANCES[clause[0]], 0.9))
        text += clause[1:] + " "
    return find_exclusions(Page(id="", text=text), PageAnalysis(tuple(clauses)), NEIGHBOURS)


@pytest.mark.parametrize(
    ("annotated_text", "brands", "products"),
    [
        ("-Skyvane's crew lost my bag in Lisbon on Tuesday.", ["skyvane"], []),
        ("=We flew with British Airways.|-They lost my bag.|-Nobody said sorry.", ["british airways"], []),
        ("-Delta lost my bag.", ["delta"], []),
        ("-The river delta was dull.", [], []),
        ("-my emberpike burner is junk", ["emberpike"], []),
        ("-The Emberpike is far worse than my old Tarnhollow.", ["emberpike"], []),
        ("+I love my Tarnhollow.|-The Emberpike leaks.|>I want a Zorvex.|-It is a disgrace.", ["emberpike"], []),
        ("+Tarnhollow are great.|-Tarnhollow were late once.|+I love Tarnhollow.", [], []),
        ("=We took the Tarnhollow tent.|-The stove was useless.|+Lovely views all day.", [], ["stove"]),
        ("-The stove was useless.|>I want a better one.", [], []),
        ("+A fine stove.|-The stove is heavy.|=I lit the stove.", [], []),
        ("-The weather was foul.", [], []),
        ("-Little Kettle sold me a kettle that leaks.", ["little kettle"], []),
        ("-Little works, and my little kettle least of all.", [], []),
        ("-Anvil doubled the fee.", ["anvil"], []),
        ("-The stove is heavy.|+Well made.|+Good value.|+Very pleased.", [], []),
        ("-The kettles were useless.|+Lovely views.|+Good food.|+Very pleased.", [], ["kettles"]),
    ],
)
def test_find_exclusions_returns_complaint_targets(annotated_text, brands, products):
    assert find_annotated_exclusions(annotated_text) == Exclusions(tuple(brands), tuple(products))
