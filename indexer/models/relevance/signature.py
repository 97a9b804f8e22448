"""An ad's terms, as the rescoring script and the first pass read them. They depend on no model and no other ad.

Layout of a signature, big-endian: the title's term count (1 byte), the whole text's (2), and then
one entry per term, sorted by hash: the hash (4), the flags (1) and the term frequency (1).
"""

import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import msgspec

from indexer.domain.records import Ad, Keyword
from indexer.models.relevance import lexicon
from indexer.models.relevance.analysis import (
    MIN_IDENTIFIER_DIGITS,
    NEGATION_PREFIX,
    Role,
    Token,
    analyze_text,
    find_head_indices,
    join_terms,
    normalize_identifier,
)

IN_TITLE, IN_ATTRIBUTES, IN_PRODUCT_PHRASE, IS_HEAD, IN_TARGET, IS_PAIR, IN_KEYWORDS = (1 << bit for bit in range(7))
PROMINENT = IN_TITLE | IN_ATTRIBUTES | IN_KEYWORDS
"""The flags of a term that states what the ad offers. A term of the body alone has none of them."""
CLASS_PREFIX = "#"
"""Marks a term which records that the ad states some value of a class: `#color`, `#brand`, `#number`, `#inch`."""
ACCESSORY_MARKER = f"{CLASS_PREFIX}accessory"
HASH_BITS = 30
MAX_TERM_COUNT = 4_096
MAX_AMOUNT = 1e15
MAX_LENGTH = 127
"""The limit of a title's length and of a term frequency: one signed byte."""
_MAX_TEXT_LENGTH = 32_767
_IDENTIFIER_NAMES = frozenset({"gtin", "mpn", "sku", "isbn", "ean", "upc"})
_MIN_CODE_LENGTH = 5
_HEADER = struct.Struct(">BH")
_AMOUNT = re.compile(r"\d+(?:[.,' ]\d{3})*(?!\d)(?:[.,]\d{1,2})?")


class AdTerms(msgspec.Struct, frozen=True):
    """The analyzed text of one ad."""

    flags: dict[str, int]
    """The flags of each prominent term, pair of adjacent prominent terms and class marker."""
    frequencies: dict[str, int]
    """The number of occurrences of each single term."""
    length: int
    title: list[Token]
    brand_terms: list[str]
    price: float | None

    def get_frequency(self, term: str) -> int:
        """Return the frequency of `term` as a signature stores it."""
        return min(self.frequencies.get(term, 0), MAX_LENGTH)

    def encode_signature(self) -> bytes:
        """Return the value of the `signature` field. Prominent terms take precedence within `MAX_TERM_COUNT`."""
        flags, frequencies = self.flags, self.frequencies
        entries = [
            _encode_entry(term, flags.get(term, 0), frequencies.get(term, 0))
            for term in [*(flags | frequencies)][:MAX_TERM_COUNT]
        ]
        return _HEADER.pack(min(len(self.title), MAX_LENGTH), self.length) + b"".join(sorted(entries))


def analyze_ad(ad: Ad, corrected_words: Sequence[str] = ()) -> AdTerms:
    """Return the terms of `ad`. `corrected_words` are the corrections of its own misspellings."""
    flags: dict[str, int] = {}
    title = analyze_text(ad.title)
    head_index = next(iter(find_head_indices(title)), None)
    role_flags = {Role.PRODUCT: IN_TITLE | IN_PRODUCT_PHRASE, Role.TARGET: IN_TITLE | IN_TARGET, Role.DETAIL: IN_TITLE}
    _add_phrase(flags, title, [role_flags[token.role] | IS_HEAD * (n == head_index) for n, token in enumerate(title)])

    if head_index is not None and title[head_index].term in lexicon.ACCESSORY_NOUNS:
        flags[ACCESSORY_MARKER] = IN_TITLE

    attribute_values = [value for _, values in sorted(ad.attributes.items()) for value in values]
    phrases = [(analyze_text(text), IN_ATTRIBUTES) for text in (ad.advertiser, *attribute_values) if text]
    keyword_texts = [*(Keyword.parse(written).words for written in ad.keywords), *corrected_words]
    headlines = [asset.text for asset in ad.headlines if asset.text not in ad.title]
    phrases += [(analyze_text(text), IN_KEYWORDS) for text in (*keyword_texts, *headlines)]
    flags |= dict.fromkeys(_iter_identifiers(ad), IN_ATTRIBUTES)
    for tokens, flag in phrases:
        _add_phrase(flags, tokens, [flag] * len(tokens))
    if brand_terms := [token.term for brand in ad.attributes.get("brand", ()) for token in analyze_text(brand)]:
        flags[f"{CLASS_PREFIX}brand"] = IN_ATTRIBUTES

    descriptions = [asset.text for asset in ad.descriptions if asset.text not in ad.body]
    body = analyze_text("\n".join([ad.body, *descriptions])) if ad.body or descriptions else []
    frequencies = Counter([token.term for tokens in (title, *(each for each, _ in phrases), body) for token in tokens])
    for token in body:
        if token.unit:
            frequencies[token.term + token.unit] += 1
        elif token.is_number and len(token.term) >= MIN_IDENTIFIER_DIGITS:
            flags.setdefault(token.term, IN_ATTRIBUTES)
    length = min(frequencies.total(), _MAX_TEXT_LENGTH)
    return AdTerms(flags, frequencies, length, title, brand_terms, parse_amount(ad.price) if ad.price else None)


@lru_cache(maxsize=1 << 15)
def hash_term(term: str) -> int:
    """Return the hash of `HASH_BITS` bits by which a signature lists `term`."""
    return zlib.crc32(term.encode(errors="replace")) >> (32 - HASH_BITS)


def parse_amount(text: str) -> float | None:
    """Return the first amount in `text`, such as `1,299.00 USD` or `12,50 €`, or None if there is none."""
    if not (match := _AMOUNT.search(text)):
        return None
    integer, decimals = re.fullmatch(r"(.*?)(?:[.,](\d{1,2}))?", match[0]).groups("0")  # type: ignore[union-attr]
    return min(float(f"{re.sub(r'\D', '', integer)}.{decimals}"), MAX_AMOUNT)


def _add_phrase(flags: dict[str, int], tokens: list[Token], token_flags: list[int]) -> None:
    for token, flag in zip(tokens, token_flags, strict=True):
        flags[token.term] = (flags.get(token.term, 0) | flag) & ~IS_PAIR
        for term in _get_implied_terms(token.term, token.unit, token.is_number):
            flags[term] = flags.get(term, 0) | (flag & ~IS_HEAD)
    for (first, second), flag in zip(pairwise(tokens), token_flags[1:], strict=True):
        if second.is_adjacent:
            pair = join_terms(first, second)
            flags[pair] = flags.get(pair, IS_PAIR) | flag
            if second.term in lexicon.RESISTANCE_SUFFIXES or first.term == "anti":
                flags.setdefault(NEGATION_PREFIX + (second if first.term == "anti" else first).term, flag & ~IS_HEAD)


def _get_implied_terms(term: str, unit: str, is_number: bool) -> Iterable[str]:
    if is_number:
        return (f"{CLASS_PREFIX}number", term + unit, CLASS_PREFIX + unit) if unit else (f"{CLASS_PREFIX}number",)
    if term in lexicon.COLORS:
        return (f"{CLASS_PREFIX}color",)
    if term == "unisex":
        return lexicon.OPPOSITE_GENDERS
    if len(term) > 6 and term.endswith(("less", "free")):
        return (NEGATION_PREFIX + term[:-4],)
    return ()


def _iter_identifiers(ad: Ad) -> Iterator[str]:
    """Yield the terms of the ad's product codes. A feed's item id is usually its SKU."""
    codes = [code for name in _IDENTIFIER_NAMES & ad.attributes.keys() for code in ad.attributes[name]]
    codes += [str(ad.extra[name]) for name in _IDENTIFIER_NAMES & ad.extra.keys()]
    return (normalize_identifier(code) for code in sorted([*codes, ad.original_id or ad.id]) if is_product_code(code))


def is_product_code(text: str) -> bool:
    """Return whether `text` could be a GTIN, MPN or SKU, and is too specific to be an ordinary number or word."""
    min_length = MIN_IDENTIFIER_DIGITS if text.isdigit() else _MIN_CODE_LENGTH
    return len(text) >= min_length and any(map(str.isdigit, text))


@lru_cache(maxsize=1 << 17)
def _encode_entry(term: str, flags: int, frequency: int) -> bytes:
    return struct.pack(">IBB", hash_term(term), flags, min(frequency, MAX_LENGTH))
