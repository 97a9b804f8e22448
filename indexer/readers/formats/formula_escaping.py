"""Escapes CSV cells that a spreadsheet would evaluate as formulas, with a leading apostrophe."""

import re

ESCAPED_FORMULA_PATTERN = r"^'('*[-=+@\t\r－＝＋＠])"
"""Also valid in Polars. It allows for the text's own apostrophes, so that escaping is reversible."""
_ESCAPED_FORMULA = re.compile(ESCAPED_FORMULA_PATTERN)


def escape_formula(text: str) -> str:
    """Return `text`, prefixed with an apostrophe if it starts like a formula or like an escaped formula."""
    return f"'{text}" if _ESCAPED_FORMULA.match(f"'{text}") else text


def unescape_formula(cell: str) -> str:
    """Return the text that `escape_formula` turned into `cell`."""
    return cell[1:] if cell.startswith("'") and _ESCAPED_FORMULA.match(cell) else cell
