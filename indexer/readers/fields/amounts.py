"""Parses numbers, with currency symbols and localized separators."""

import re
import unicodedata
from decimal import Decimal

from indexer.domain.limits import MAX_BID, MIN_BID
from indexer.domain.values import format_value, parse_text
from indexer.readers.dialect import Dialect

MAX_GRADE = 100_000  # trec_eval keeps a counter for every grade up to the highest, and crashes without the memory.

_CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₱₴₦฿]|kr\.?|zł|Kč|Ft|Rs\.?|Rp|USD|EUR|GBP|JPY|CNY|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN"
    r"|CZK|HUF|RON|TRY|RUB|UAH|ILS|AED|SAR|ZAR|NGN|BRL|MXN|ARS|CLP|COP|KRW|HKD|TWD|SGD|MYR|THB|IDR|PHP|VND)"
)
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MONEY = re.compile(rf"(?:{_CURRENCY} ?)?([\d.,](?:[\d.,'’ ]*\d)?)(?: ?{_CURRENCY})?", re.IGNORECASE)
_NUMBER_FORMATS = {
    "point": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,'’ ]\d{2,3})*[,'’ ]\d{3})(?:\.(\d+))?"),
    "comma": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?:,(\d+))?"),
}


def parse_bid(dialect: Dialect, value: object) -> float:
    """Return `value` as a bid. Raise `ValueError` if it is not a number, is ambiguous, or is out of range."""
    amount = _parse_amount(dialect, value)
    if not MIN_BID <= amount <= MAX_BID:
        raise ValueError(f"{format_value(value)} isn't between {MIN_BID:f} and {MAX_BID:,.0f}")
    return amount


def parse_grade(value: object) -> int:
    """Return `value` as a relevance grade. Raise `ValueError` unless it is an integer within ±`MAX_GRADE`."""
    text = parse_text(value, limit=100).replace(",", ".")
    if not _PLAIN_NUMBER.fullmatch(text) or not float(text).is_integer():
        raise ValueError(f"{format_value(value)} isn't an integer")
    if abs(float(text)) > MAX_GRADE:
        raise ValueError(f"{format_value(value)} isn't between -{MAX_GRADE:,} and {MAX_GRADE:,}")
    return int(float(text))


def _parse_amount(dialect: Dialect, value: object) -> float:
    if isinstance(value, float | Decimal):
        return float(value)
    text = unicodedata.normalize("NFKC", parse_text(value, limit=100))
    is_plain = _PLAIN_NUMBER.fullmatch(text)
    if is_plain and not (isinstance(value, str) and (dialect.localised or dialect.decimal == "comma")):
        return float(text)
    money = _MONEY.fullmatch(text)
    if is_plain and not money:  # It has a sign or an exponent.
        return float(text)
    candidates = {
        float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0"))
        for separator, pattern in _NUMBER_FORMATS.items()
        if money and dialect.decimal in (separator, None) and (match := pattern.fullmatch(money[1]))
    }
    if len(candidates) > 1:
        low, high = sorted(candidates)
        raise ValueError(f"{format_value(value)} may be {low:g} or {high:g}; pass --decimal point or --decimal comma")
    if not candidates:
        qualifier = f" with a decimal {dialect.decimal}" if dialect.decimal else ""
        raise ValueError(f"{format_value(value)} isn't a number{qualifier}")
    return candidates.pop()
