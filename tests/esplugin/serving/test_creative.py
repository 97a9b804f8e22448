import random

import pytest

from esplugin.serving.creative import compose_creative
from indexer.domain.records import Asset

HEADLINES = [*map(Asset, ["Free Delivery", "Red Shoes", "Red Shoe Sale", "Walking Boots", "Since 1920"])]


@pytest.mark.parametrize(
    ("words", "title"),
    [
        ({}, "Free Delivery | Red Shoes | Red Shoe Sale"),
        ({"boot": 1, "the": 9}, "Walking Boots | Free Delivery | Red Shoes"),
        ({"shoe": 2, "red": 2, "boots": 1}, "Red Shoe Sale | Walking Boots | Free Delivery"),
    ],
)
def test_each_headline_covers_most_remaining_weight(words, title):
    assert compose_creative(HEADLINES, [], words) == (title, "")


@pytest.mark.parametrize("seed", range(30))
def test_pins_are_respected_for_any_word_weights(seed):
    rng = random.Random(seed)
    assets = [Asset(f"w{n}", None if n < 3 else rng.choice([None, 1, 2, 3])) for n in range(7)]
    words = {f"w{n}": rng.random() for n in range(7)}
    actual = compose_creative(assets, [], words)[0].split(" | ")
    unpinned = sorted((asset.text for asset in assets if not asset.pin), key=words.get)
    pinned = [[asset.text for asset in assets if asset.pin == position] for position in (1, 2, 3)]
    assert actual == [max(texts, key=words.get) if texts else unpinned.pop() for texts in pinned]
