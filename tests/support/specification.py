"""Checks HTTP requests against one version of Elastic's specification."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

from tests.support.schema import Json, Schema, Violation, build_type_reference

_COMMON_PARAMETERS = {"namespace": "_spec_utils", "name": "CommonQueryParameters"}
_BULK_ACTION = build_type_reference("_global.bulk", "OperationContainer")
_BULK_UPDATE = build_type_reference("_global.bulk", "UpdateAction")


class Specification:
    def __init__(self, file: Path) -> None:
        document = json.loads(file.read_bytes())
        self.version = file.stem
        self._schema = Schema(document["types"])
        self._valid_shapes: set[Hashable] = set()
        self._query_violations: dict[tuple[str, str], list[Violation]] = {}
        routes = [
            (url["methods"], url["path"].strip("/").split("/"), endpoint)
            for endpoint in document["endpoints"]
            for url in endpoint["urls"]
            if endpoint["request"]
        ]
        # The server prefers a literal segment to a placeholder, from left to right.
        self._routes = defaultdict(list)
        for methods, pattern, endpoint in sorted(routes, key=lambda route: [part[:1] == "{" for part in route[1]]):
            for method in methods:
                self._routes[method, len(pattern)].append((pattern, endpoint))
        self.find_endpoint = cache(self._find_endpoint)

    @classmethod
    def load_all(cls, directory: Path) -> list[Self]:
        files = sorted(directory.glob("[89].*.json"))
        if {file.name[0] for file in files} != {"8", "9"}:
            raise FileNotFoundError(f"{directory} must hold Elastic's schemas, named like 8.19.1.json and 9.5.0.json")
        return [cls(file) for file in files]

    def check(self, method: str, target: str, body: bytes = b"") -> list[str]:
        """Return a description of each way in which the request violates the specification."""
        path, _, query = target.partition("?")
        endpoint = self.find_endpoint(method, path)
        if endpoint is None:
            return ["no such endpoint"]
        request = self._schema.get_declaration(endpoint["request"])
        if (parameters := (endpoint["name"], query)) not in self._query_violations:
            self._query_violations[parameters] = [*self._check_query(request, query)]
        return list(map(str, [*self._query_violations[parameters], *self._check_body(endpoint, request["body"], body)]))

    def _find_endpoint(self, method: str, path: str) -> Json | None:
        segments = path.strip("/").split("/")
        for pattern, endpoint in self._routes[method, len(segments)]:
            if all(map(_matches_segment, pattern, segments, strict=True)):
                return endpoint
        return None

    def _check_query(self, request: Json, query: str) -> Iterator[Violation]:
        declared = request["query"] + self._schema.get_declaration(_COMMON_PARAMETERS)["properties"]
        types = {name: member["type"] for member in declared for name in [member["name"], *member.get("aliases", ())]}
        for name, text in parse_qsl(query, keep_blank_values=True):
            where = (f"?{name}",)
            if name not in types:
                yield Violation(where, "no such parameter")
            else:
                yield from min(
                    (self._schema.check(types[name], value, where) for value in _parse_candidates(text)), key=len
                )

    def _check_body(self, endpoint: Json, declared: Json, body: bytes) -> Iterator[Violation]:
        name = endpoint["name"]
        lines = enumerate(body.splitlines(), 1)
        if not body:
            if endpoint["requestBodyRequired"] and any(member["required"] for member in declared.get("properties", ())):
                yield Violation(("body",), "missing")
        elif name == "bulk":
            for number, line in lines:
                action = json.loads(line)
                yield from self._check_value("bulk action", _BULK_ACTION, action, f"line {number}")
                number, line = (number, line) if "delete" in action else next(lines)
                if "update" in action:
                    yield from self._check_value("bulk update", _BULK_UPDATE, json.loads(line), f"line {number}")
        elif name in ("msearch", "msearch_template"):
            header, search = self._schema.get_declaration(declared["value"]["value"]["type"])["type"]["items"]
            for number, line in lines:
                role, expected = ("header", header) if number % 2 else (name, search)
                yield from self._check_value(role, expected, json.loads(line), f"line {number}")
        else:
            yield from self._check_value(name, declared.get("value", declared), json.loads(body), "body")

    def _check_value(self, role: str, expected: Json, value: Any, label: str) -> list[Violation]:
        """Each shape is checked once: a test run sends few shapes many times."""
        shape = role, self._schema.get_shape(value)
        violations = [] if shape in self._valid_shapes else self._schema.check(expected, value, (label,))
        if not violations:
            self._valid_shapes.add(shape)
        return violations


def _matches_segment(pattern: str, segment: str) -> bool:
    if pattern == "{index}":
        return segment == "_all" or segment[:1] not in ("", "_")
    return pattern == segment or (pattern.startswith("{") and segment != "")


def _parse_candidates(text: str) -> list[Any]:
    """Return the values that a query parameter's `text` may represent."""
    candidates = [text or True, text.split(",")]
    with suppress(ValueError):
        candidates.append(json.loads(text))
    return candidates
