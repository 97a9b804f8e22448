import random
import string
from concurrent.futures import ThreadPoolExecutor

import pytest

from indexer.models.spelling import decoder
from indexer.models.spelling.speller import Speller
from tests.support.spelling import QUERY_COUNTS, fit_example_model

EXAMPLES = {
    "cannon 30d": "canon 30d",
    "brita water filer": "brita water filter",
    "power crd": "power cord",
    "video crd": "video card",
    "chicken sop": "chicken soup",
    "sop opera": "soap opera",
    "cheese cake factory": "cheesecake factory",
    "chat inspanich": "chat in spanish",
    "gun dam fighter": "gundam fighter",
    "lord of teh rigs": "lord of the rings",
    "arnol shwartzeggar": "arnold schwarzenegger",
    "amd processors": "amd processors",
    "britny spears": "britney spears",
    "lord of then rings": "lord of the rings",
    "salem with trials": "salem witch trials",
}


@pytest.fixture(scope="module")
def speller():
    return Speller(fit_example_model().model)


def generate_typos(query_count):
    rng = random.Random(0)
    for query in rng.choices(list(QUERY_COUNTS), k=query_count):
        position = rng.randrange(len(query))
        yield query[:position] + rng.choice([*string.ascii_lowercase, "", " ", "É", "-", "'"]) + query[position + 1 :]


@pytest.mark.parametrize(("query", "expected"), EXAMPLES.items())
def test_spell_corrects_examples_from_paper(speller, query, expected):
    assert speller.spell(query).suggestion == expected


@pytest.mark.parametrize(
    "query",
    [
        *("24/7 plumber", "c++ book", "KX-451 phone", "kx451", "Canon 30D", "12x24 in. tile", "civil war cannon"),
        *("café crème", "водяной фильтр", "净水器 filter", "🙂 chicken soup!", "  water\tfilter ", "don't", "", " "),
        *("flexa garden hose", "chickn soup", "powr cord", "tax filer", "oil rigs", "colour of my neighbour's tyres"),
        *("watr@example.com", "watr.filter.com", "power CRD", "iPhne", "water \ud83d filter"),
        pytest.param("watr filter " * 1000, id="too many characters"),
        pytest.param("a " * 32 + "watr filter", id="too many words"),
        pytest.param("waterfilter" * 5, id="too long a word"),
    ],
)
def test_spell_leaves_valid_or_protected_query_unchanged(speller, query):
    assert speller.spell(query).suggestion == query


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Cannon 30D!", "Canon 30D!"),
        ("CHICKEN SOOP", "CHICKEN SOUP"),
        ('"Cheese  Cake Factory", 24/7', '"Cheesecake Factory", 24/7'),
        ("café watr-filter (KX-451)", "café water-filter (KX-451)"),
        ("childern's book", "children's book"),
    ],
)
def test_correction_preserves_case_and_punctuation(speller, query, expected):
    assert speller.spell(query).suggestion == expected


def test_ambiguous_word_has_runners_up_and_lower_confidence(speller):
    ambiguous, unambiguous = speller.spell("crd"), speller.spell("power crd")
    assert {"card", "cord"} <= {ambiguous.suggestion, *(candidate.text for candidate in ambiguous.runners_up)}
    assert ambiguous.confidence < unambiguous.confidence


def test_probabilities_are_descending_and_sum_to_at_most_one(speller):
    for result in speller.spell_all(generate_typos(1500)):
        probabilities = [candidate.confidence for candidate in result.runners_up]
        assert probabilities == sorted(probabilities, reverse=True)
        assert 0 <= result.confidence <= result.confidence + sum(probabilities) <= 1.001
        assert result.suggestion == result.query or result.confidence >= 0.5
        assert result.suggestion not in [candidate.text for candidate in result.runners_up]


def test_interpreted_compiled_batched_and_threaded_results_are_equal(speller, monkeypatch):
    queries = [*EXAMPLES, *generate_typos(600)]
    speller.warm()
    expected = list(speller.spell_all(queries))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(speller.spell, queries)) == expected
    monkeypatch.setattr(decoder, "MAX_INTERPRETED_QUERIES", 10**9)
    assert list(Speller(fit_example_model().model).spell_all(queries[:120])) == expected[:120]


def test_protected_word_is_unchanged_while_neighbour_is_corrected():
    protecting_speller = Speller(fit_example_model().model, get_protected_words=lambda: frozenset({"watr"}))
    assert protecting_speller.spell("watr filtter").suggestion == "watr filter"


@pytest.mark.parametrize(
    ("component", "query"),
    [("bigrams", "cannon 30d"), ("spaces", "gun dam fighter"), ("spaces", "chat inspanich"), ("log", "sop opera")],
)
def test_example_is_not_corrected_with_its_component_disabled(component, query):
    assert Speller(fit_example_model(component).model).spell(query).suggestion != EXAMPLES[query]


def test_distant_correction_is_not_reached_without_iteration():
    single_pass_speller = Speller(fit_example_model().model, frozenset({"iteration"}))
    assert single_pass_speller.spell("arnol shwartzeggar").suggestion != "arnold schwarzenegger"


def test_fringe_constraint_forbids_changing_adjacent_lexicon_words():
    def get_candidates(*disabled):
        result = Speller(fit_example_model().model, frozenset({"iteration", *disabled})).spell("wafer filer")
        return {result.suggestion, *(candidate.text for candidate in result.runners_up)}

    assert "water filter" in get_candidates("fringes") - get_candidates()
