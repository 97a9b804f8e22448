import re
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pytest

from esplugin.serving.options import MatchOptions
from indexer.domain.errors import InputError


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 0}, "size must be an integer from 1 to 100, got 0."),
        ({"size": True}, "size must be an integer from 1 to 100, got True."),
        ({"size": None}, "size must be an integer from 1 to 100, got None."),
        ({"per_advertiser": 1.5}, "per_advertiser must be an integer from 1 to 100, got 1.5."),
        ({"floor": float("nan")}, "floor must be a number from 0 to 1, got nan."),
        ({"reserve": -1}, "reserve must be a number from 0 to 1,000,000,000, got -1."),
        ({"window": 2001}, "window must be an integer from 1 to 2,000, got 2001."),
        ({"size": 5, "window": 4}, "window must be an integer from size (5) to 2,000, got 4."),
        ({"ranker": "best"}, "ranker must be one of bm25, hybrid, lm, tfidf, got 'best'."),
        ({"spelling": "false"}, "spelling must be True or False, got 'false'."),
        ({"user": 7}, "user must be a string, got 7."),
        ({"blocked": "Acme"}, "blocked must be a list of advertisers, got 'Acme'."),
        ({"blocked": None}, "blocked must be a list of advertisers, got None."),
        ({"blocked": range(201)}, "blocked must be a list of at most 200 items, got 201 items."),
        ({"filters": ["size"]}, "filters must be a dict of names and values, got ['size']."),
        ({"filters": dict.fromkeys(range(201), "a")}, "filters must be a dict of at most 200 items"),
        ({"context": {"a": range(6000), "b": range(6000)}}, "context may have at most 10,000 values, got 12,000"),
        ({"context": {"a": "x" * 8001}}, "An item of context is longer than 8,000 characters."),
    ],
)
def test_invalid_option_is_reported_with_constraint_and_value(arguments, message):
    with pytest.raises(InputError, match=re.escape(message)):
        MatchOptions(**arguments)


def test_default_options_have_no_params():
    assert MatchOptions().to_params().to_json() == {}


def test_python_values_are_converted_to_params():
    options = MatchOptions(
        floor=np.float64(0),
        filters=MappingProxyType({" size ": (41, Decimal("41.5")), "colour": [], "sale": True}),
        context={"language": "fr-CA", "device": None},
        blocked={"ÉCLAIR"},
    )
    assert options.to_params().to_json() == {
        "floor": 0,
        "filters": [
            {"name": "size", "values": ["41", "41.5"]},
            {"name": "colour", "values": []},
            {"name": "sale", "values": ["true"]},
        ],
        "context": [{"name": "language", "values": ["fr-CA", "fr"]}],
        "blocked": ["eclair"],
    }
