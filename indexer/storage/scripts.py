"""Installs the stored Painless scripts and search templates. Serving never calls this module."""

import hashlib
import re
from functools import cache
from typing import get_args

from indexer.client.engine import build_path
from indexer.domain.errors import EngineError, RefusedError
from indexer.storage import definitions
from indexer.storage.generations import Generations, RecordKind
from indexer.storage.store import Store

TEMPLATE_NAMES = ("neighbours", "query-feedback", "match-bm25", "match-tfidf", "match-lm", "match")
"""In the order of installation: `match` is last, so if it is current, all are."""

_OWNERSHIP_MARKER = "{{! esplugin "
_SCRIPT_REFERENCE_PATTERN = re.compile(r"\{\{@ (\w+)\}\}")


def install_scripts(store: Store) -> list[str]:
    """Store every script and template, and return their ids. Raise `RefusedError` if another program owns an id."""
    scripts, templates = _build_sources(store.prefix)
    for template_id in templates:
        source = _fetch_source(store, template_id)
        if source is not None and not source.startswith(_OWNERSHIP_MARKER):
            raise RefusedError(f"The stored script {template_id} wasn't made by esplugin. Choose another --prefix.")
    for kind in get_args(RecordKind):  # Mappings first, since the scripts may read new fields.
        for generation in Generations(store, kind).find_by_role("live", "previous"):
            store.update_mapping(generation.name, kind)
    for script_id, source in scripts.items():
        body = {"script": {"lang": "painless", "source": source}}
        store.engine.request("PUT", build_path("_scripts", script_id, "score"), body)
    for template_id, source in templates.items():
        body = {"script": {"lang": "mustache", "source": source}}
        store.engine.request("PUT", build_path("_scripts", template_id), body)
    return [*scripts, *templates]


def install_if_allowed(store: Store) -> None:
    """Install the scripts if they are missing or outdated. Do nothing if the user lacks the cluster privilege."""
    template_id = store.get_name("match")
    _, templates = _build_sources(store.prefix)
    try:
        if _fetch_source(store, template_id) != templates[template_id]:
            install_scripts(store)
    except EngineError as error:
        if error.status != 403:
            raise


def load_template_source(prefix: str, name: str) -> str:
    """Return the template `name` with `{{@}}` replaced by `prefix`.

    Comments and indentation are removed, since each search would render them.
    """
    source = definitions.load_definition(f"templates/{name}.mustache").replace("{{@}}", prefix)
    return re.sub(r"\n\s+", "\n", re.sub(r"(?s)\{\{!.*?\}\}", "", source))


def _fetch_source(store: Store, script_id: str) -> str | None:
    response = store.engine.request("GET", build_path("_scripts", script_id), ignore_statuses=(404,))
    return response and str(response["script"]["source"])


@cache
def _build_sources(prefix: str) -> tuple[dict[str, str], dict[str, str]]:
    """Return the sources of the scripts and of the templates, by id.

    A template refers to a script as `{{@ name}}`. The script's id contains a hash of its source, so that replacing a
    template switches to its script atomically.
    """
    scripts = {}

    def register_script(reference: re.Match[str]) -> str:
        source = definitions.load_definition(f"scripts/{reference[1]}.painless")
        script_id = f"{prefix}-{reference[1]}-{_compute_digest(source)}"
        scripts[script_id] = source
        return script_id

    bodies = {
        name: _SCRIPT_REFERENCE_PATTERN.sub(register_script, load_template_source(prefix, name))
        for name in TEMPLATE_NAMES
    }
    header = _OWNERSHIP_MARKER + _compute_digest("".join(bodies.values())) + " }}\n"
    return scripts, {f"{prefix}-{name}": header + body for name, body in bodies.items()}


def _compute_digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:12]
