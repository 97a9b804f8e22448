"""Which campaigns and ad groups the files describe completely, so that an update may retire their other ads."""

from collections.abc import Container
from dataclasses import dataclass, field

from indexer.readers.ads.provenance import build_campaign_source
from indexer.readers.campaigns.tree import SHARED_LIST_KEY, CampaignTree, Node, NodeKey


@dataclass(frozen=True)
class Coverage:
    """The scopes whose ads are all in the files. It is complete once every entry has been read."""

    campaigns: set[str] = field(default_factory=set)
    """Values of `Ad.loaded_from`."""
    ad_groups: set[tuple[str, str]] = field(default_factory=set)
    """`Ad.loaded_from` and the `normalize_name` of `Ad.family`, for campaigns that are described only in part."""

    def add_tree(self, tree: CampaignTree, advertiser: str | None, ad_sources: Container[str]) -> None:
        """Add the scopes of a resolved `tree`. `ad_sources` names the files that have columns for ads."""
        campaigns_with_ads = {key[:2] for key, node in tree.nodes.items() if "ad" in node}
        for key, node in sorted(tree.nodes.items()):
            if key[0] == SHARED_LIST_KEY or len(key) == 1:
                continue
            source = get_campaign_source(tree, key, advertiser)
            if len(key) == 2:
                if _is_complete(node, ad_sources) or ("defined" in node and key in campaigns_with_ads):
                    self.campaigns.add(source)
            elif not key[2]:  # The file has no ad groups, so its ads are directly under their campaign.
                if "ad" in node:
                    self.campaigns.add(source)
            elif source not in self.campaigns and ("ad" in node or _is_complete(node, ad_sources)):
                self.ad_groups.add((source, f"{key[1]} > {key[2]}".strip()))


def get_campaign_source(tree: CampaignTree, key: NodeKey, advertiser: str | None) -> str:
    """Return `Ad.loaded_from` for the campaign that contains `key`."""
    return build_campaign_source(advertiser or tree.get_display_name(key[0]), key[1])


def _is_complete(node: Node, ad_sources: Container[str]) -> bool:
    """A paused scope has no active ad. A row in a file of keywords or settings implies nothing about the ads."""
    return "paused" in node or any(location.source in ad_sources for location in node.get("defined", {}).values())
