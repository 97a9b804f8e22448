"""The facts of all files, grouped by the account, campaign, ad group or shared list that they apply to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from indexer.domain.values import format_value
from indexer.readers.ads.provenance import normalize_name
from indexer.readers.campaigns.facts import EntityLevel, EntityPath, Fact, FactKind
from indexer.readers.rows import Reject, SourceLocation

NodeKey = tuple[str, ...]
"""A prefix of (account, campaign, ad group), of which any may be empty, or (`SHARED_LIST_KEY`, list name)."""
Node = defaultdict[FactKind, dict[Any, SourceLocation]]
"""For each kind of fact, its values and the first location of each."""

SHARED_LIST_KEY = "\0list"
ROOT_KEY: NodeKey = ("",)
"""The unnamed account, whose facts apply to the ads of every account."""
_KEY_LENGTHS: dict[EntityLevel, int] = {"account": 1, "campaign": 2, "group": 3, "list": 2}


class CampaignTree:
    """Collects facts in any order, and resolves their names and ids to nodes."""

    def __init__(self) -> None:
        self.nodes: defaultdict[NodeKey, Node] = defaultdict(_create_node)
        """Empty until `resolve_nodes` has run."""
        self._unresolved_nodes: defaultdict[tuple[EntityPath, EntityLevel], Node] = defaultdict(_create_node)
        self._display_names: dict[str, str] = {}

    def add_fact(self, entity_path: EntityPath, fact: Fact, location: SourceLocation) -> None:
        """Record `fact`, from the row at `location`. A repeated fact keeps its first location."""
        self._unresolved_nodes[entity_path, fact.level][fact.kind].setdefault(fact.value, location)

    def resolve_nodes(self) -> Iterator[Reject]:
        """Fill `nodes`. Yield a reject for each ambiguous entity path, and mark the root as invalid for it."""
        keys = self._resolve_ids()
        completions: defaultdict[NodeKey, set[NodeKey]] = defaultdict(set)
        for key in filter(None, keys.values()):
            for depth in (2, 3):
                for start in range(1, depth):
                    if all(key[start - 1 : depth]):
                        completions[("",) * start + key[start:depth]].add(key[:depth])
        for (path, level), node in self._unresolved_nodes.items():
            key = self.get_list_key(path.shared_list) if level == "list" else _complete_key(keys[path], completions)
            if not key:
                reject = _create_ambiguity_reject(path, node)
                self.nodes[ROOT_KEY]["invalid"][True] = reject.location
                yield reject
                continue
            for kind, values in node.items():
                self.nodes[key[: _KEY_LENGTHS[level]]][kind].update(values)

    def get_list_key(self, name: str) -> NodeKey:
        """Return the key of the shared list `name`, which need not be in `nodes`."""
        return SHARED_LIST_KEY, self._register_name(name)

    def get_display_name(self, normalized_name: str) -> str:
        """Return a component of a `NodeKey` as the files spell it. Of several spellings, the first in sort order."""
        return self._display_names.get(normalized_name, normalized_name)

    def _register_name(self, name: str) -> str:
        """Return `name` normalized, so that rows that spell it differently are joined, and record this spelling."""
        normalized_name = normalize_name(name)
        self._display_names[normalized_name] = min(name, self._display_names.get(normalized_name, name))
        return normalized_name

    def _resolve_ids(self) -> dict[EntityPath, NodeKey]:
        """Return each path's account, campaign and ad group, or an empty key if one of its ids is ambiguous."""
        paths = {path for path, _ in self._unresolved_nodes}
        definitions = {(path, level) for (path, level), node in self._unresolved_nodes.items() if "defined" in node}
        file_accounts = _get_file_accounts(path for path, level in definitions if level == "account")
        campaign_ids, group_ids = _IdResolver(), _IdResolver()

        def get_names(path: EntityPath) -> NodeKey:
            account = path.account or file_accounts.get(path.source, "")
            return self._register_name(account), self._register_name(path.campaign)

        for path in paths:
            if path.campaign:
                is_definition = (path, "campaign") in definitions
                campaign_ids.add_id(path.source, path.campaign_id, get_names(path), is_definition=is_definition)
        keys: dict[EntityPath, NodeKey] = {}
        for path in paths:
            account, campaign = get_names(path)
            default_key = account, campaign or _format_id(path.campaign_id)
            campaign_key = campaign_ids.resolve_id(path.source, path.campaign_id, default_key)
            keys[path] = campaign_key and (*campaign_key, self._register_name(path.group) or _format_id(path.group_id))
            if campaign_key and (campaign_key[1] or path.group):
                group_ids.add_id(path.source, path.group_id, keys[path], is_definition=(path, "group") in definitions)
        return {path: key and group_ids.resolve_id(path.source, path.group_id, key) for path, key in keys.items()}


class _IdBinding(NamedTuple):
    """The key that a row associates with an id. The binding that sorts first takes precedence."""

    is_reference: bool
    unnamed_count: int
    key: NodeKey


class _IdResolver:
    """Maps vendor ids to keys. A negative id is temporary, so another file may use it for another entity."""

    def __init__(self) -> None:
        self._bindings: defaultdict[str, dict[str, _IdBinding]] = defaultdict(dict)

    def add_id(self, source: str, entity_id: str, key: NodeKey, *, is_definition: bool) -> None:
        """Bind `entity_id` to `key`, unless it is empty or a row with higher precedence has bound it."""
        if entity_id:
            binding = _IdBinding(not is_definition, sum(not name or name.startswith("#") for name in key), key)
            bindings, scope = self._bindings[entity_id], _get_id_scope(source, entity_id)
            bindings[scope] = min(binding, bindings.get(scope, binding))

    def resolve_id(self, source: str, entity_id: str, default: NodeKey) -> NodeKey:
        """Return the key of `entity_id`: `default` if it is unbound, or an empty key if it is ambiguous."""
        bindings = self._bindings.get(entity_id, {})
        if binding := bindings.get(_get_id_scope(source, entity_id)):
            return binding.key
        keys = {binding.key for binding in bindings.values()} or {default}
        return keys.pop() if len(keys) == 1 else ()


def _get_file_accounts(account_paths: Iterable[EntityPath]) -> dict[str, str]:
    """Return the account of each file that defines exactly one. It is the default for that file's other rows."""
    accounts: defaultdict[str, set[str]] = defaultdict(set)
    for path in account_paths:
        if path.account:
            accounts[path.source].add(path.account)
    return {source: min(names) for source, names in accounts.items() if len(set(map(normalize_name, names))) == 1}


def _get_id_scope(source: str, entity_id: str) -> str:
    return source if entity_id.startswith("-") else ""


def _format_id(entity_id: str) -> str:
    return f"#{entity_id}" if entity_id else ""


def _complete_key(key: NodeKey, completions: dict[NodeKey, set[NodeKey]]) -> NodeKey:
    """Fill in an omitted campaign or account from other rows. Return an empty key if they are ambiguous."""
    for depth in (3, 2):
        if candidates := completions.get(key[:depth]):
            if len(candidates) > 1:
                return ()
            key = (*next(iter(candidates)), *key[depth:])
    return key


def _create_ambiguity_reject(path: EntityPath, node: Node) -> Reject:
    name = path.group or path.campaign or path.group_id or path.campaign_id
    locations = (location for values in node.values() for location in values.values())
    first_location = min(locations, key=lambda location: location.line or 0)
    reason = f"{format_value(name)} is ambiguous in these files; add its campaign and account"
    return Reject(first_location, reason, name)


def _create_node() -> Node:
    return defaultdict(dict)
