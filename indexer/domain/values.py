"""Parsers of scalar values. Each raises `ValueError` with a message that is meant to follow the field's name."""

import html
import math
import re
import reprlib
import unicodedata
from collections.abc import Callable, Collection, Mapping
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

from indexer.domain.limits import MAX_ID_BYTES, MAX_LABEL_BYTES, MAX_NESTING_DEPTH, MAX_PAGE_LENGTH, MAX_TEXT_CHARACTERS

_TAG_PATTERN = re.compile(
    r"<(script|style)\b[^<>]*>[^<]*</\1>|</?(?:[a-z][a-z\d]*(?:\s[^<>=]*+=[^<>]*+)?) ?/?>", re.IGNORECASE
)
_MARKUP_PATTERN = re.compile(r"</[a-z][a-z\d]*>|/>|<(?:br|hr|li|p)>|<[a-z]+\s[^<>=]*+=", re.IGNORECASE)
"""Distinguishes HTML from plain text such as `Cable <USB>`."""
_ENTITY_PATTERN = re.compile(r"&(?:#\d{1,7}|#x[\da-fA-F]{1,6}|[a-zA-Z]{2,8});")
_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")
_ACTIVE_WORDS = ("active", "enabled", "live", "running", "published", "publish")
_PAUSED_WORDS = (
    *("paused", "disabled", "inactive", "removed", "deleted", "archived", "ended", "expired", "stopped", "draft"),
    *("suspended", "unpublished"),
)
_TRUE_WORDS = (
    "true t yes y on 1 1.0 vrai wahr verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz adevărat "
    "doğru истина істина αληθες αληθές oui ja sí si sì sim tak evet kyllä да так 是 はい 예"
)
_FALSE_WORDS = (
    "false f no n off 0 0.0 faux falsch falso onwaar falskt falsk usann epätosi fałsz nepravda hamis fals yanliş "
    "yanlış ложь хибність ψευδες ψευδές non nein nee nej nei não nie hayır ei нет ні 否 いいえ 아니요"
)
_FLAGS_BY_WORD = dict.fromkeys(_TRUE_WORDS.split(), True) | dict.fromkeys(_FALSE_WORDS.split(), False)
"""Spreadsheets save booleans in the language of their user interface."""
_SCIENTIFIC_NOTATION_PATTERN = re.compile(r"\d(?:[.,]\d+[eE]\+?|[eE]\+)\d{1,3}")
_AVAILABILITY_BY_WORD = (
    _FLAGS_BY_WORD
    | dict.fromkeys(("instock", "available", "limitedavailability", "preorder", "backorder", "onbackorder"), True)
    | dict.fromkeys(("availablefororder", "buildtoorder"), True)
    | dict.fromkeys(("outofstock", "soldout", "unavailable", "discontinued"), False)
)


def format_value(value: object) -> str:
    """Return `value` quoted and truncated for an error message."""
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else value[:60] + "...")
    return str(value) if isinstance(value, Decimal | date) else reprlib.repr(value)


def sanitize_text(text: str) -> str:
    """Return `text` in NFC, without the NULs and lone surrogates that JSON encoders or the engine reject."""
    text = text.replace("\0", "")
    return text if text.isascii() else unicodedata.normalize("NFC", _SURROGATE_PATTERN.sub("\ufffd", text))


def parse_text(value: object, limit: int = MAX_TEXT_CHARACTERS) -> str:
    """Return a scalar as sanitized, trimmed text. A string may have at most `limit` characters."""
    if not isinstance(value, str):
        return _format_scalar(value)
    if len(value) > limit:
        raise ValueError(f"is longer than {limit:,} characters")
    return (value if value.isascii() and "\0" not in value else sanitize_text(value)).strip()


def parse_ad_text(value: object) -> str:
    """As `parse_text`, followed by `decode_html`."""
    return decode_html(parse_text(value))


def decode_html(text: str) -> str:
    """Return `text` without the HTML tags and entities that shop platforms leave in titles and descriptions."""
    if "&" in text:
        text = sanitize_text(_ENTITY_PATTERN.sub(lambda match: html.unescape(match[0]), text)).strip()
    text = text.replace("\xa0", " ")
    return " ".join(_TAG_PATTERN.sub(" ", text).split()) if "<" in text and _MARKUP_PATTERN.search(text) else text


def parse_page_text(value: object) -> str:
    """As `parse_text`, with the limit for a page."""
    return parse_text(value, MAX_PAGE_LENGTH)


def parse_label(value: object) -> str | None:
    """Return text that fits in one indexed term, or None if it is empty."""
    if type(value) is str and len(value) <= MAX_LABEL_BYTES and value.isascii() and "\0" not in value:
        return value.strip() or None  # A fast path for most cells.
    label = parse_text(value)
    if len(label.encode()) > MAX_LABEL_BYTES:
        raise ValueError(f"is longer than {MAX_LABEL_BYTES:,} bytes")
    return label or None


def parse_identifier(value: object) -> str:
    """Return a string or an integer as an id. Ids refer to the user's other systems, so they are only trimmed."""
    if isinstance(value, str):
        identifier = value.strip()
    elif isinstance(value, bool | float | Decimal):
        raise ValueError(f"{format_value(value)} is neither text nor an integer")
    else:
        identifier = _format_scalar(value)
    if not identifier.isprintable() and re.search("[\0-\x1f\ud800-\udfff]", identifier):
        raise ValueError(f"{format_value(identifier)} holds a control character or half of a surrogate pair")
    if len(identifier.encode()) > MAX_ID_BYTES:
        raise ValueError(f"is longer than {MAX_ID_BYTES} bytes")
    return identifier


def parse_id(value: object) -> str:
    """Return `value` as the id of a record. Raise `ValueError` if it is invalid or has been rounded."""
    return validate_not_rounded(parse_identifier(value))


def parse_key(value: object) -> str | None:
    """Return `value` as a label that groups records. Raise `ValueError` if it is invalid or has been rounded."""
    return (key := parse_label(value)) and validate_not_rounded(key)


def validate_not_rounded(code: str) -> str:
    """Return `code`. Raise `ValueError` if it is in scientific notation, which has lost its last digits."""
    if _SCIENTIFIC_NOTATION_PATTERN.fullmatch(code):
        raise ValueError(
            f"{format_value(code)} was rounded by a spreadsheet; export it again with the column formatted as text"
        )
    return code


def parse_or_none[T](parse: Callable[..., T], *arguments: object) -> T | None:
    """Return `parse(*arguments)`, or None if it raises `ValueError`."""
    try:
        return parse(*arguments)
    except ValueError:
        return None


def parse_flag(value: object) -> bool:
    """Return the boolean that `value` denotes, in any language of `_FLAGS_BY_WORD`."""
    if (flag := _FLAGS_BY_WORD.get(_normalize_word(value))) is None:
        raise ValueError(f"{format_value(value)} is neither true nor false")
    return flag


def parse_status(value: object) -> str:
    """Return `active` or `paused` for a status word or a flag."""
    word = _normalize_word(value)
    if word in _ACTIVE_WORDS or _FLAGS_BY_WORD.get(word):
        return "active"
    if word in _PAUSED_WORDS or word in _FLAGS_BY_WORD:
        return "paused"
    raise ValueError(f"{format_value(value)} is unknown; write active or paused")


def parse_in_stock(value: object) -> bool:
    """Return whether a flag, a count or a product feed's availability means that the product can be ordered."""
    return _parse_availability(parse_text(value, limit=100))


@lru_cache(maxsize=256)  # A feed may have a million rows, but only two or three distinct values.
def _parse_availability(value: str) -> bool:
    word = re.sub(r"^https?://schema\.org/|[\s_]|(?<=[a-z])-", "", _normalize_word(value))
    if re.fullmatch(r"[-−+]?\d+([.,'’]\d+)*[.+]?", word):  # Only the sign matters, so no separator is ambiguous.
        return word[0] not in "-−" and any(character.isdecimal() and int(character) for character in word)
    if (is_available := _AVAILABILITY_BY_WORD.get(word)) is None:
        raise ValueError(f"{format_value(value)} is unknown; write in stock, out of stock, or a count")
    return is_available


def to_json_value(value: object, depth: int = MAX_NESTING_DEPTH) -> Any:
    """Return `value` converted so that it survives a JSON round trip. It may nest `depth` levels."""
    if isinstance(value, str):
        return sanitize_text(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value) if int(value).bit_length() < 64 else str(value)
    if isinstance(value, Real | Decimal):
        return float(value) if math.isfinite(value) else None
    if depth == 0:
        raise ValueError(f"is nested more than {MAX_NESTING_DEPTH} deep")
    if isinstance(value, Mapping):
        return {sanitize_text(str(name)): to_json_value(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [to_json_value(item, depth - 1) for item in value]
    return value.isoformat() if isinstance(value, date | time) else sanitize_text(str(value))


def _normalize_word(value: object) -> str:
    return unicodedata.normalize("NFKC", parse_text(value)).lower()


def _format_scalar(value: object) -> str:
    if isinstance(value, Collection):
        raise ValueError(f"should be one piece of text, not {format_value(value)}")
    if value is None or value != value:  # Data frames represent a missing value as NaN.
        return ""
    return str(value).lower() if isinstance(value, bool) else sanitize_text(str(value)).strip()
