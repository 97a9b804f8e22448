"""Checks JSON against the types in Elastic's specification: the `schema.json` of npm's @elastic/request-converter.

Stricter than the specification in one way: types that it leaves open for plugins are closed here, because that is
where OpenSearch's additions would pass. It doesn't check Painless or documents.
"""

import json
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

Json = dict[str, Any]

_BUILTINS = {"string": (str,), "boolean": (bool,), "number": (int, float), "null": (type(None),)}
_ANY_TYPE = {"kind": "user_defined_value"}


class Violation(NamedTuple):
    where: tuple[str | int, ...]
    problem: str

    def __str__(self) -> str:
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.where)
        return f"{steps.removeprefix('.')}: {self.problem}"


def build_type_reference(namespace: str, name: str) -> Json:
    return {"kind": "instance_of", "type": {"namespace": namespace, "name": name}}


class Schema:
    def __init__(self, types: list[Json]) -> None:
        self._types = {_get_type_key(declared["name"]): declared for declared in types}
        self._literals = set(_iter_literals(types))

    def get_declaration(self, name: Json) -> Json:
        return self._types[_get_type_key(name)]

    def get_shape(self, value: Any) -> Hashable:
        """Return a hashable form of `value` without the parts that can't affect validation."""
        if isinstance(value, dict):
            return "object", frozenset((key, self.get_shape(member)) for key, member in value.items())
        if isinstance(value, list):
            return "array", frozenset(map(self.get_shape, value))
        return type(value), value if isinstance(value, bool) or value in self._literals else None

    def check(self, expected: Json, value: Any, where: tuple[str | int, ...]) -> list[Violation]:
        match expected["kind"], value:
            case "user_defined_value", _:
                return []
            case "instance_of", _:
                return self._check_named(expected, value, where)
            case "properties", _:
                return self._check_object(expected | {"name": {"name": "this request"}}, value, where)
            case "literal_value", _:
                return [] if value == expected["value"] else [Violation(where, f"must be {expected['value']!r}")]
            case "union_of", _:
                results = [self.check(option, value, where) for option in expected["items"]]
                return max(results, key=_rank_violations)
            case "array_of", list():
                items = enumerate(value)
                return [
                    violation
                    for index, item in items
                    for violation in self.check(expected["value"], item, (*where, index))
                ]
            case "dictionary_of", dict():
                if expected["singleKey"] and len(value) != 1:
                    return [Violation(where, "must have exactly one key")]
                items = value.items()
                return [
                    violation for key, item in items for violation in self.check(expected["value"], item, (*where, key))
                ]
            case "no_body", _:
                return [Violation(where, "this endpoint takes no body")]
        return [Violation(where, "must be an array" if expected["kind"] == "array_of" else "must be an object")]

    def _check_named(self, expected: Json, value: Any, where: tuple[str | int, ...]) -> list[Violation]:
        namespace, name = _get_type_key(expected["type"])
        if namespace == "_builtins" and name in _BUILTINS:
            return [] if type(value) in _BUILTINS[name] else [Violation(where, f"must be a {name}")]
        if (namespace, name) not in self._types:  # A request's type parameter: the user's own document.
            return []
        declared = self._resolve_type(expected)
        if declared["kind"] == "enum":
            spelling = json.dumps(value) if isinstance(value, bool) else value
            known = any(spelling in _get_names(member) for member in declared["members"])
            return [] if known else [Violation(where, f"{value!r} is not a {name}")]
        if declared["kind"] != "type_alias":
            return self._check_object(declared, value, where)
        if declared.get("variants", {}).get("kind") == "internal_tag" and isinstance(value, dict):
            return self._check_tagged(declared, value, where)
        return self.check(declared["type"], value, where)

    def _check_tagged(self, union: Json, value: Json, where: tuple[str | int, ...]) -> list[Violation]:
        tag = union["variants"]["tag"]
        value = {tag: union["variants"].get("defaultTag")} | value
        for option in union["type"]["items"]:
            declared = self._resolve_type(option)
            if any(p["name"] == tag and p["type"].get("value") == value[tag] for p in self._get_properties(declared)):
                return self._check_object(declared, value, where)
        return [Violation((*where, tag), f"{value[tag]!r} is not a {union['name']['name']}")]

    def _check_object(self, declared: Json, value: Any, where: tuple[str | int, ...]) -> list[Violation]:
        name = declared["name"]["name"]
        members = {spelling: member for member in self._get_properties(declared) for spelling in _get_names(member)}
        if not isinstance(value, dict):
            # The server takes {"_score": "desc"}, though the specification gives that shortcut only to fields.
            if shortcut := declared.get("shortcutProperty", "order" if name == "ScoreSort" else None):
                return self.check(members[shortcut]["type"], value, where)
            return [Violation(where, f"must be an object ({name})")]
        if name == "IndexSettings":
            value, (additional_type, additional_count) = _nest_settings(value), (_ANY_TYPE, 0)
        else:
            additional_type, additional_count = self._get_additional_members(declared)

        violations = []
        for key, item in value.items():
            if key in members:
                violations += self.check(members[key]["type"], item, (*where, key))
            elif additional_count > 0:
                additional_count -= 1
                violations += self.check(additional_type, item, (*where, key))
            else:
                violations.append(Violation((*where, key), f"not a member of {name}"))
        present = {members[key]["name"] for key in value if key in members}
        required = {member["name"] for member in members.values() if member["required"]}
        violations += [Violation(where, f"{name} needs {missing}") for missing in sorted(required - present)]
        variants = [key for key in present if not members[key].get("containerProperty")]
        if declared.get("variants", {}).get("kind") == "container" and len(variants) > 1:
            violations.append(Violation(where, f"{name} takes only one of {', '.join(sorted(variants))}"))
        return violations

    def _get_ancestry(self, declared: Json) -> list[Json]:
        return (
            [*self._get_ancestry(self._resolve_type(declared["inherits"])), declared]
            if "inherits" in declared
            else [declared]
        )

    def _get_properties(self, declared: Json) -> list[Json]:
        return [member for ancestor in self._get_ancestry(declared) for member in ancestor.get("properties", ())]

    def _get_additional_members(self, declared: Json) -> tuple[Json, float]:
        """Return the type and the maximum count of the members that the user names, such as fields."""
        limits = {"AdditionalProperty": 1, "AdditionalProperties": float("inf")}
        for ancestor in self._get_ancestry(declared):
            for behaviour in ancestor.get("behaviors", ()):
                if behaviour["type"]["name"] in limits:
                    return behaviour["generics"][1], limits[behaviour["type"]["name"]]
        return _ANY_TYPE, 0

    def _resolve_type(self, instance: Json) -> Json:
        """Return the declaration that `instance` refers to, with its type parameters substituted."""
        declared = self.get_declaration(instance["type"])
        arguments = dict(
            zip(map(_get_type_key, declared.get("generics", ())), instance.get("generics", ()), strict=False)
        )
        return _substitute_generics(declared, arguments) if arguments else declared


def _get_type_key(name: Json) -> tuple[str, str]:
    return name["namespace"], name["name"]


def _get_names(member: Json) -> list[str]:
    return [member["name"], *member.get("aliases", ())]


def _rank_violations(violations: list[Violation]) -> tuple[float, int]:
    """Of a union's options, the one that matched is reported, or else the one that failed deepest."""
    return max((len(violation.where) for violation in violations), default=float("inf")), -len(violations)


def _substitute_generics(node: Any, arguments: dict[tuple[str, str], Json]) -> Any:
    if isinstance(node, list):
        return [_substitute_generics(item, arguments) for item in node]
    if not isinstance(node, dict):
        return node
    if node.get("kind") == "instance_of" and _get_type_key(node["type"]) in arguments:
        return arguments[_get_type_key(node["type"])]
    return {key: _substitute_generics(item, arguments) for key, item in node.items()}


def _iter_literals(node: Any) -> Iterator[Hashable]:
    """Yield every literal and enumeration member."""
    if isinstance(node, dict):
        if node.get("kind") == "literal_value":
            yield node["value"]
        for member in node.get("members", ()):
            yield from _get_names(member)
        node = list(node.values())
    if isinstance(node, list):
        for item in node:
            yield from _iter_literals(item)


def _nest_settings(settings: Json) -> Json:
    """Return `settings` as the specification declares them: no dotted keys, and no null, which only resets one."""
    nested: Json = {}
    for key, value in settings.items():
        *parents, last = key.split(".")
        level = nested
        for parent in parents:
            level = level.setdefault(parent, {})
        if isinstance(value, dict):
            level.setdefault(last, {}).update(_nest_settings(value))
        elif value is not None:
            level[last] = value
    return nested
