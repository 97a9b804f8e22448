"""Language names and tags as ISO 639-1 codes."""

import re
from functools import cache

from indexer.domain.values import format_value

_EQUIVALENT_CODES = {"iw": ("he",), "in": ("id",)} | dict.fromkeys(("no", "nb"), ("no", "nb"))
_EQUIVALENT_CODES |= dict.fromkeys(("tl", "fil"), ("tl", "fil"))
"""Google uses obsolete codes, and detectors and browsers disagree on Norwegian and Filipino."""
_VARIANT = re.compile(r"\(.*\)|traditional|simplified")
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z\d]{2,8})*")


def parse_language(value: str) -> tuple[str, ...]:
    """Return the codes for a tag (`fr-CA`) or an English name (`TraditionalChinese`), or raise `ValueError`."""
    name, codes = _VARIANT.sub("", value.lower()).strip(), _load_language_codes()
    tag = _LANGUAGE_TAG.fullmatch(name)
    code = codes.get(tag[1] if tag and name not in codes else name)
    if code is None:
        raise ValueError(f"{format_value(value)} is not a known language; write an ISO 639-1 code, such as fr")
    return _EQUIVALENT_CODES.get(code, (code,))


@cache
def _load_language_codes() -> dict[str, str]:
    from babel import Locale

    names = {code: name for code, name in Locale("en").languages.items() if len(code) == 2 or code == "fil"}
    aliases = {"bengali": "bn", "farsi": "fa", "slovene": "sl"} | {code: code for code in (*names, *_EQUIVALENT_CODES)}
    return {name.lower(): code for code, name in names.items()} | aliases
