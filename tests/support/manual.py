"""The requests that the docs show for Kibana's console."""

import json
import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def read_console_requests(page, prefix, stands_for="esplugin"):
    """Return the method, target and body of each request on `page`, with its index names under `prefix`."""
    text = (DOCS / page).read_text(encoding="utf-8").replace(f"{stands_for}-", f"{prefix}-")
    matches = re.findall(r"^```console\n(\w+) (\S+)\n(.*?)```", text, re.MULTILINE | re.DOTALL)
    return [(method, target, json.loads(body) if body else None) for method, target, body in matches]
