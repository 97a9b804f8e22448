"""Assembles a responsive ad's title and body from its headlines and descriptions."""

from collections.abc import Callable, Mapping, Sequence

from indexer.domain.records import Asset

HEADLINE_POSITIONS, DESCRIPTION_POSITIONS = 3, 2
"""The number of positions in an ad, as Google and Microsoft render it."""

WordWeigher = Callable[[str], Mapping[str, float]]
"""Returns the request's words that a text contains, with their weights."""


def assemble_creative(
    headlines: Sequence[Asset], descriptions: Sequence[Asset], weigh_words: WordWeigher = lambda text: {}
) -> tuple[str, str]:
    """Return the title and the body. Without `weigh_words`, assets are selected in the advertiser's order."""
    title = " | ".join(_select_texts(headlines, HEADLINE_POSITIONS, weigh_words))
    return title, " ".join(_select_texts(descriptions, DESCRIPTION_POSITIONS, weigh_words))


def _select_texts(assets: Sequence[Asset], position_count: int, weigh_words: WordWeigher) -> list[str]:
    """Greedily fill each position with the text that covers the most new weight. Pinned positions are filled first."""
    word_weights = {asset.text: weigh_words(asset.text) for asset in assets}
    selected: dict[int, str] = {}
    covered_words: set[str] = set()

    def compute_gain(text: str) -> float:
        return sum(weight for word, weight in word_weights[text].items() if word not in covered_words)

    pins = {asset.pin for asset in assets}
    for position in sorted(range(1, position_count + 1), key=lambda position: position not in pins):
        pin = position if position in pins else None
        if texts := [asset.text for asset in assets if asset.pin == pin and asset.text not in selected.values()]:
            selected[position] = max(texts, key=compute_gain)
            covered_words.update(word_weights[selected[position]])
    return [selected[position] for position in sorted(selected)]
