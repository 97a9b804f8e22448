"""The canonical forms by which advertisers, families and users are compared, in Python and in the indices."""

import re
import unicodedata
from functools import lru_cache

USER_PADDING = (
    "".join(
        map(
            chr,
            [*range(0x21), *range(0x7F, 0xA1), *range(0x2000, 0x2010), *range(0x2028, 0x2030), *range(0x205F, 0x206A)],
        )
    )
    + "\u00ad\u1680\u180e\u3000\ufeff"
)
"""Whitespace, control characters, and zero-width and directional marks."""

_LATIN_MARKS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_UNDECOMPOSABLE = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "ł": "l", "ŋ": "n", "ŧ": "t"}
    | dict.fromkeys("‘’‚‛′", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("‐‒–—", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff", "")
)
"""Latin letters and punctuation that have an ASCII equivalent but no decomposition, and invisible characters."""


@lru_cache(maxsize=4096)
def normalize_advertiser(name: str) -> str:
    """Return the key that identifies the advertiser `name`.

    Case, Latin diacritics, character width and whitespace are ignored: `ÉCLAIR  Thé` and `eclair the` have one key.
    Marks in other scripts distinguish words, so they are retained. The function is idempotent.
    """
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).casefold())
    folded = _LATIN_MARKS.sub("", decomposed.translate(_UNDECOMPOSABLE))
    return " ".join(unicodedata.normalize("NFC", folded).split())


def build_family_key(advertiser: str | None, family: str | None) -> str | None:
    """Return the key that identifies `family`, or None without one. Two advertisers may use the same family name."""
    return family and f"{normalize_advertiser(advertiser or '')}/{family}"


def normalize_user(user: str) -> str:
    """Return `user` without the whitespace, control and invisible characters around it. Nothing else is changed."""
    return user.strip(USER_PADDING)


def replace_surrogates(text: str) -> str:
    """Return `text` with `?` for each lone surrogate, which results from truncating an emoji and is invalid JSON."""
    return text.encode(errors="replace").decode()
