"""Whether a campaign serves queries (the search network), pages (the display network) or both."""

import re

from indexer.domain.values import format_value
from indexer.readers.campaigns.cells import CampaignRow
from indexer.readers.campaigns.facts import EntityLevel, Fact, Facts

_NETWORK_PATTERNS = {"search": re.compile("(?<!syndicated)search"), "display": re.compile("display|content")}
"""Microsoft's `Network Distribution` only selects among search engines."""
_CAMPAIGN_TYPE_PATTERNS = {
    "search": re.compile("search|shopping|hotel|travel|lodging|call|dsa"),
    "display": re.compile("display|content|video|demandgen|discovery|audience|gmail"),
}
_CROSS_NETWORK_TYPE_PATTERN = re.compile("performancemax|pmax|smart.*|local.*|multichannel|(universal)?app.*|uac")


def parse_networks(row: CampaignRow, level: EntityLevel) -> Facts:
    """Yield the networks that the `Networks` column selects and excludes."""
    value = row.get_normalized("networks")
    if selected := {name for name, pattern in _NETWORK_PATTERNS.items() if value == "all" or pattern.search(value)}:
        yield from (
            Fact(level, "network" if name in selected else "excluded network", name) for name in _NETWORK_PATTERNS
        )
    elif value:
        yield Fact("account", "note", ("Choices among a vendor's own sites, which don't apply", row["networks"]))


def parse_campaign_type(row: CampaignRow) -> Facts:
    """Yield the networks that `Campaign Type` excludes by default. Raise `ValueError` if the type is unknown."""
    value = row.get_normalized("campaign type")
    if not value or _CROSS_NETWORK_TYPE_PATTERN.fullmatch(value):
        return
    excluded = [network for network, pattern in _CAMPAIGN_TYPE_PATTERNS.items() if not pattern.search(value)]
    if len(excluded) == len(_CAMPAIGN_TYPE_PATTERNS):
        raise ValueError(f"campaign type {format_value(row['campaign type'])} is unknown; expected Search or Display")
    yield from (Fact("campaign", "default excluded network", network) for network in excluded)
