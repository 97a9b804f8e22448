"""Reads the files of `mappings/`.

In any of them, `{{> file}}` includes another file, and `{{> file argument}}` also substitutes `argument` for each `$1`
in it. Painless that is included in JSON is encoded as a JSON string. `{{> constants.toml name}}` includes the value
of that constant as a literal.
"""

import json
import re
from functools import cache
from pathlib import Path

import mappings

MAPPINGS_DIRECTORY = Path(mappings.__file__).parent
_INCLUDE = re.compile(r"\{\{> (\S+?)(?: (\S+?))?\}\}")


@cache
def load_definition(name: str | Path, argument: str | None = None) -> str:
    """Return the text of `mappings/<name>`, with `$1` replaced by `argument` and its includes expanded."""
    file = MAPPINGS_DIRECTORY / name

    def expand_include(match: re.Match[str]) -> str:
        included_file = file.parent / match[1]
        if included_file.name == "constants.toml":
            return json.dumps(mappings.CONSTANTS[match[2]])
        text = load_definition(included_file, match[2])
        return json.dumps(text) if (file.suffix, included_file.suffix) == (".json", ".painless") else text

    text = file.read_text(encoding="utf-8").strip()
    return _INCLUDE.sub(expand_include, text if argument is None else text.replace("$1", argument))
