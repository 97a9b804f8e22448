"""The engine's resources, as plain files: index definitions, Painless scripts and search templates."""

import tomllib
from pathlib import Path

CONSTANTS = tomllib.loads(Path(__file__).with_name("constants.toml").read_text(encoding="utf-8"))
"""The values that Python and Painless share. A script includes one with `{{> ../constants.toml name}}`."""
