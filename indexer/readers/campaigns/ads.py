"""Joins the campaign tree into ads, and reports the facts that apply to no ad."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from indexer.domain.errors import InputError
from indexer.domain.records import Ad
from indexer.readers.ads.provenance import HostCounter
from indexer.readers.ads.supplement import AdBuilder
from indexer.readers.campaigns.ad_group import AdGroup
from indexer.readers.campaigns.facts import FactKind
from indexer.readers.campaigns.tree import ROOT_KEY, SHARED_LIST_KEY, CampaignTree, NodeKey
from indexer.readers.notes import NoteCollector
from indexer.readers.rows import Entry, Reject

_EXCLUSION_KINDS: tuple[FactKind, ...] = ("negative", "excluded location", "restriction", "list")
_REFERENCE_KINDS = frozenset({*_EXCLUSION_KINDS, "invalid", "removed keyword", "removed ad"})
"""Facts that refer to an entity, but are no evidence that it exists."""
_LEVEL_NAMES = {1: "account", 2: "campaign", 3: "ad group"}
"""By the length of a `NodeKey`."""


def build_ads(
    tree: CampaignTree, ad_builder: AdBuilder, notes: NoteCollector, has_other_ads: bool
) -> Iterator[Entry[Ad] | Reject]:
    """Resolve `tree`, and yield its rejects and then its ads, in an order that is independent of the row order.

    `has_other_ads` is whether the load also has feeds or native files. If so, raise `InputError` for a negative with
    no account or campaign, unless it came from `--negatives`, since its scope is ambiguous.
    """
    yield from tree.resolve_nodes()
    group_keys = sorted(key for key, node in tree.nodes.items() if "ad" in node)
    global_negatives = set(ad_builder.negatives)
    for negative, location in tree.nodes[ROOT_KEY].get("negative", {}).items():
        if has_other_ads and negative not in global_negatives:
            raise InputError(f"{location}: to apply these negatives to every ad, pass their file with --negatives")
    yield from _check_orphaned_facts(tree, notes, has_ads=has_other_ads or bool(group_keys))
    yield from _check_orphaned_pauses(tree, group_keys)
    group_counts = Counter(ad_id for key in group_keys for ad_id in {ad.id for ad in tree.nodes[key]["ad"]})
    advertisers = _derive_advertisers(tree, group_keys)
    for key in group_keys:
        group, locations = AdGroup(tree, key, notes), tree.nodes[key]["ad"]
        # Of two copies that differ only in status, the paused one takes precedence.
        creatives = (ad for ad in locations if ad.paused or replace(ad, paused=True) not in locations)
        for creative in sorted(creatives, key=str):
            ad_id = group.get_ad_id(creative, ad_builder.advertiser, is_shared=group_counts[creative.id] > 1)
            location = locations[creative]
            try:
                yield Entry(location, group.build_ad(ad_id, creative, ad_builder, advertisers[location.source]))
            except ValueError as error:
                yield Reject(location, str(error), msgspec.to_builtins(creative))


def _derive_advertisers(tree: CampaignTree, group_keys: list[NodeKey]) -> dict[str, str]:
    """Return, for each file with ads, the advertiser of the ads that have no account."""
    hosts: defaultdict[str, HostCounter] = defaultdict(HostCounter)
    for key in group_keys:
        node = tree.nodes[key]
        keyword_url = min((entry.url for entry in node.get("keyword", ()) if entry.url), default=None)
        for creative, location in node["ad"].items():
            hosts[location.source].add_url(creative.url or keyword_url)
    return {source: counter.get_advertiser(source) for source, counter in hosts.items()}


def _check_orphaned_facts(tree: CampaignTree, notes: NoteCollector, *, has_ads: bool) -> Iterator[Reject]:
    """Note the facts that apply to no ad, and reject exclusions for an entity that no other row mentions.

    Such an entity may be a misspelling of one that is loaded. So a rejected row for it marks the root as invalid.
    """
    nodes = tree.nodes
    known_keys = {key[:depth] for key, node in nodes.items() if node.keys() - _REFERENCE_KINDS for depth in (1, 2, 3)}
    known_keys.add(ROOT_KEY)
    keys_with_ads = {key[:depth] for key, node in nodes.items() if "ad" in node for depth in (2, 3)}
    used_lists = {tree.get_list_key(name) for node in nodes.values() for name in node.get("list", ())}
    for key, node in sorted(nodes.items()):
        name, is_list = tree.get_display_name(key[-1]), key[0] == SHARED_LIST_KEY
        if "keyword" in node and "ad" not in node:
            notes.add("Keywords whose ad group has no ad in these files", name, len(node["keyword"]))
        if "defined" in node and not is_list and len(key) > 1 and key not in keys_with_ads:
            notes.add("Campaigns and ad groups with no ad in these files", name)
        if is_list and key not in used_lists and "negative" in node:
            notes.add("Negatives in lists that no campaign uses", name, len(node["negative"]))
        if "invalid" in node and key not in known_keys and key not in used_lists:
            nodes[ROOT_KEY]["invalid"].update(node["invalid"])
        if key in known_keys or is_list:
            continue
        for kind in _EXCLUSION_KINDS:
            for value, location in node.get(kind, {}).items():
                if has_ads:
                    entity = f"{_LEVEL_NAMES[len(key)]} {name!r}"
                    yield Reject(location, f"{value!r} is excluded in the {entity}, which isn't in these files", value)
                else:
                    notes.add("Negatives and exclusions whose campaign has no ad in these files", name)


def _check_orphaned_pauses(tree: CampaignTree, group_keys: list[NodeKey]) -> Iterator[Reject]:
    """Reject an empty, paused campaign or ad group if a sibling has ads but no row: one name may be misspelt."""
    nodes = tree.nodes
    for depth in (2, 3):
        non_empty_keys = {key[:depth] for key, node in nodes.items() if "ad" in node or "keyword" in node}
        undefined_children = {
            key[: depth - 1]: key[:depth] for key in group_keys if "defined" not in nodes.get(key[:depth], ())
        }
        for key, node in sorted(nodes.items()):
            if len(key) != depth or key in non_empty_keys or not node.keys() >= {"paused", "defined"}:
                continue
            if sibling_key := undefined_children.get(key[:-1]):
                location = node["paused"][True]
                name, sibling_name = tree.get_display_name(key[-1]), tree.get_display_name(sibling_key[-1])
                nodes[key[:-1]]["invalid"][True] = location
                reason = f"the paused {_LEVEL_NAMES[depth]} {name!r} is empty, and {sibling_name!r} has no row"
                yield Reject(location, f"{reason}; one of the names may be misspelt", name)
