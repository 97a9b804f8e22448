"""An ad group, with the settings that its ads inherit from it and from its campaign, account and shared lists."""

import hashlib
import re
from collections import defaultdict
from itertools import product
from typing import Any

import msgspec

from indexer.domain.creatives import assemble_creative
from indexer.domain.records import Ad, Keyword
from indexer.domain.values import parse_identifier, parse_label
from indexer.readers.ads.provenance import note_derived_advertiser
from indexer.readers.ads.supplement import DEFAULT_BID, AdBuilder
from indexer.readers.campaigns.coverage import get_campaign_source
from indexer.readers.campaigns.facts import Creative, FactKind, KeywordEntry, KeywordRemoval
from indexer.readers.campaigns.tree import ROOT_KEY, CampaignTree, Node, NodeKey
from indexer.readers.fields import keywords
from indexer.readers.fields.lists import parse_attributes
from indexer.readers.notes import NoteCollector


class AdGroup:
    """Builds the ads of the ad group at `key` in a resolved `tree`."""

    def __init__(self, tree: CampaignTree, key: NodeKey, notes: NoteCollector) -> None:
        self._tree, self._key, self._notes = tree, key, notes
        self._account, self._campaign, self._name = map(tree.get_display_name, key)
        empty_node: Node = defaultdict(dict)
        self._nodes = [tree.nodes.get(node_key, empty_node) for node_key in (key, key[:2], key[:1], ROOT_KEY)]
        """In order of precedence: the ad group, its ancestors, and then their shared lists."""
        self._node, campaign_node = self._nodes[:2]
        list_nodes = [tree.nodes.get(tree.get_list_key(name)) for name in self._collect_values("list")]
        self._nodes += filter(None, list_nodes)
        self._negatives = tuple(sorted(self._collect_values("negative")))
        targeted = self._collect_values("targeting mode") - self._collect_values("observation mode")
        self._restrictions = self._collect_values("restriction") | (self._collect_values("criterion") & targeted)
        if None in list_nodes:
            self._restrictions.add("list")
        self._max_bid = min(self._collect_values("max bid"), default=float("inf"))
        self._keywords = self._resolve_active_keywords()
        self._removed_ad_ids = self._collect_values("removed ad")
        conditions = {
            "with their campaign": "paused" in campaign_node,
            "with their ad group": "paused" in self._node,
            "since a new Microsoft ad group with no Status is paused": "paused by default" in self._node,
            "since none of their keywords is running": "keyword" in self._node and not self._keywords,
            "since a bad row may have restricted them": bool(self._collect_values("invalid")),
        }
        self._pause_reasons = [reason for reason, applies in conditions.items() if applies]

    def get_ad_id(self, creative: Creative, advertiser: str | None, *, is_shared: bool) -> str:
        """Return the vendor's id, or else one that is stable while the ad's text, URL and ad group are unchanged.

        `is_shared` is whether the vendor's id also occurs in another ad group, in which case it gets a suffix.
        """
        if creative.id and not creative.id.startswith("-"):
            return f"{creative.id}-{_compute_digest(self._key)}" if is_shared else creative.id
        identity = advertiser, self._key, creative.headlines, creative.descriptions, creative.url, creative.path
        slug = re.sub(r"\W+", "-", self._key[2] or self._key[1])[:40].strip("-") or "ad"
        return f"{slug}-{_compute_digest(identity)}"

    def build_ad(self, ad_id: str, creative: Creative, ad_builder: AdBuilder, derived_advertiser: str) -> Ad:
        """Return `creative` as an ad with its inherited settings. Raise `ValueError` if it exceeds a limit."""
        if len(self._keywords) > keywords.MAX_KEYWORDS:
            raise ValueError(f"the ad group has more than {keywords.MAX_KEYWORDS:,} keywords")
        extra = {"campaign": self._campaign, "ad_group": self._name, "path": creative.path}
        keyword_urls = {entry.url for entry in self._node.get("keyword", ()) if entry.url and not entry.paused}
        waived = ad_builder.waived_restrictions
        excluded_networks = [] if "network" in waived else self._get_excluded_networks()
        languages = [] if "language" in waived else sorted(self._get_nearest_values("language"))
        locations = sorted(self._get_nearest_values("location"))
        excluded_locations = sorted(self._collect_values("excluded location"))
        fields: dict[str, Any] = {
            "id": parse_identifier(ad_id),
            "url": creative.url or parse_label(min(keyword_urls, default="")),
            "advertiser": ad_builder.advertiser or parse_label(self._account) or derived_advertiser,
            "loaded_from": parse_label(get_campaign_source(self._tree, self._key, ad_builder.advertiser)),
            "family": self._name and parse_label(f"{self._campaign} > {self._name}"),
            "bid": self._resolve_bid(ad_builder.default_bid),
            "keywords": tuple(map(str, self._keywords)),
            "negatives": keywords.merge_negatives(self._negatives),
            "start": max(self._collect_values("start"), default=None),
            "end": min(self._collect_values("end"), default=None),
            "targeting": parse_attributes({"location": locations, "language": languages}),
            "excluded": parse_attributes({"location": excluded_locations, "network": excluded_networks}),
            "extra": {name: value for name, value in extra.items() if value},
        }
        if creative.responsive:
            fields |= {"headlines": creative.headlines, "descriptions": creative.descriptions}
        else:
            fields["title"], fields["body"] = assemble_creative(creative.headlines, creative.descriptions)
        pause_reasons = [*self._pause_reasons]
        if creative.paused or creative.id in self._removed_ad_ids:
            pause_reasons.append("by their own status")
        if fields["start"] and fields["end"] and fields["end"] <= fields["start"]:
            fields["start"] = None
            pause_reasons.append("since they end before they start")
        if not ad_builder.advertiser and not self._account:
            note_derived_advertiser(self._notes, derived_advertiser)
        self._add_notes(fields, keyword_urls)
        fields = {name: value for name, value in fields.items() if value}
        return ad_builder.build_vendor_ad(fields, self._restrictions, pause_reasons)

    def _add_notes(self, fields: dict[str, Any], keyword_urls: set[str]) -> None:
        if "keyword" not in self._node:
            self._notes.add("Ads with no keywords in these files, which are matched by their text", self._name)
        if keyword_urls - {fields["url"]}:
            self._notes.add("Ads whose own URL overrides their keywords' URLs", self._name)
        for network in fields["excluded"].get("network", ()):
            context = "for queries" if network == "search" else "on pages"
            self._notes.add(f"Ads that don't show {context}, by their networks (--map network= waives it)", self._name)
        if languages := fields["targeting"].get("language"):
            note = "Ads limited to the languages of pages, or of --context language= (--map language= waives it)"
            self._notes.add(note, ";".join(languages))
        if locations := fields["targeting"].get("location"):
            self._notes.add("Ads that show only if --context location= names one of their locations", locations[-1])

    def _get_excluded_networks(self) -> list[str]:
        excluded_by_default = self._collect_values("default excluded network") - self._collect_values("network")
        return sorted(self._collect_values("excluded network") | excluded_by_default)

    def _resolve_active_keywords(self) -> list[Keyword]:
        """A duplicated keyword takes its lowest bid, and is omitted if any copy is paused or removed."""
        entries: list[KeywordEntry] = [*self._node.get("keyword", ())]
        paused = {entry.keyword.notation for entry in entries if entry.paused}
        for text in paused - {""}:
            self._notes.add("Keywords that are paused, and left out", text)
        removed = _find_removed_keywords(entries, self._collect_values("removed keyword"))
        for text in removed - paused:
            self._notes.add("Keywords that another row removes, and that are left out", text)
        inactive = paused | removed
        bids: dict[str, set[float]] = {}
        for keyword in (entry.keyword for entry in entries if entry.keyword.notation not in inactive):
            keyword_bids = bids.setdefault(keyword.notation, set())
            if keyword.bid:
                keyword_bids.add(min(keyword.bid, self._max_bid))
        return [Keyword(text, self._select_lowest_bid(bids[text], text)) for text in sorted(bids)]

    def _resolve_bid(self, default_bid: float | None) -> float | None:
        """Return the bid for pages and for keywords without one, capped by the bid limit.

        It is the first of: the ad group's, the campaign's, `default_bid`, and the lowest keyword bid.
        """
        min_keyword_bid = min((keyword.bid for keyword in self._keywords if keyword.bid), default=None)
        bid = self._select_lowest_bid(self._get_nearest_values("bid"), self._name) or default_bid or min_keyword_bid
        if bid:
            return min(bid, self._max_bid)
        return self._max_bid if self._max_bid < DEFAULT_BID else None

    def _select_lowest_bid(self, bids: set[float], name: str) -> float | None:
        if len(bids) > 1:
            self._notes.add("Keywords and ad groups with several bids, of which the lowest applies", name)
        return min(bids, default=None)

    def _collect_values(self, kind: FactKind) -> set[Any]:
        return {value for node in self._nodes for value in node.get(kind, ())}

    def _get_nearest_values(self, kind: FactKind) -> set[Any]:
        return next((set(node[kind]) for node in self._nodes if kind in node), set())


def _find_removed_keywords(entries: list[KeywordEntry], removals: set[KeywordRemoval]) -> set[str]:
    """Compare ids if both rows have one, since a keyword that was removed and added again has a new id."""
    if not removals:
        return set()
    removed_ids = {removal.id for removal in removals} - {""}
    removal_keys = {(removal.words, removal.match_type, bool(removal.id)) for removal in removals}

    def is_removed_by_text(entry: KeywordEntry) -> bool:
        keys = product([entry.keyword.words.casefold()], ("", entry.keyword.match_type), (False, not entry.id))
        return not removal_keys.isdisjoint(keys)

    return {entry.keyword.notation for entry in entries if entry.id in removed_ids or is_removed_by_text(entry)}


def _compute_digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=5).hexdigest()
