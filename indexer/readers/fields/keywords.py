"""Parses keywords and negatives in the notation `[exact]`, `"phrase"` or broad. A keyword may have a bid."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise

from indexer.domain.records import Keyword
from indexer.domain.values import format_value, parse_label
from indexer.readers.dialect import Dialect
from indexer.readers.fields import amounts
from indexer.readers.fields.lists import JSON_LIST_PATTERN, parse_items

MAX_WORDS = 16  # Google's own limit is no higher.
MAX_KEYWORDS = 20_000  # Google's limit for an ad group.
MAX_NEGATIVES = 30_000  # A full campaign and four full lists.
MATCH_TYPES = frozenset({"exact", "phrase", "broad"})

COMMA_PATTERN = re.compile(r"[，、]|,(?:(?<!\d,)|(?!\d))")  # Any comma except a thousands separator.
_PYTHON_LIST = re.compile(r"\['.*'\]")  # With one item, it would pass for an exact keyword.
_CURLY_QUOTE = re.compile("[“”„]")
_NOTATION = re.compile(r'\[[^][]+\]|"[^"]+"|(?:[^]["]|(?<=\d)")+')  # A quote after a digit means inches.
NEGATIVE_PREFIX_PATTERN = re.compile(r"^-[-\s]*+(?!\d)")
_INLINE_MINUS = re.compile(r'("[^"]*"|\[[^][]*\])|(?<!\S)[-–—−]+(\s*)(?=\S)')
"""A dash that starts a word. The first group skips quoted and bracketed text."""
_IDEOGRAPHS = "\u3400-\u9fff"
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W_](?:[^\s{_IDEOGRAPHS}!-&(-/:-@[-`{{-~])*")
_NOTATION_FORMATS = {"exact": "[{}]", "phrase": '"{}"', "broad": "{}"}
_TYPE_WORD = re.compile("exact|phrase|broad|negative|exclu(?:ded|sion)|campaign|account|keywords?")
_MATCH_TYPE = re.compile(rf"(?:{_TYPE_WORD.pattern}|match|adgroup|shared|level|positive|modifie[dr])+")
_TYPE_WORD_SYNONYMS = {"excluded": "negative", "exclusion": "negative", "keywords": "keyword"}


def parse_keywords(dialect: Dialect, value: object) -> tuple[str, ...]:
    """Return the distinct keywords in `value`, each with its bid if any. Raise `ValueError` for an invalid one."""
    keywords: dict[str, Keyword] = {}
    for notation, bid in _split_entries(value, MAX_KEYWORDS):
        validate_positive(notation)
        try:
            amount = None if bid is None else amounts.parse_bid(dialect, bid)
        except ValueError as error:
            raise ValueError(f"has {format_value(notation)}, whose bid {error}") from None
        keyword = Keyword(_validate_notation(notation), amount)
        if keywords.setdefault(keyword.notation, keyword) != keyword:
            raise ValueError(f"holds {format_value(notation)} twice, with different bids")
    return tuple(map(str, keywords.values()))


def parse_negatives(value: object) -> tuple[str, ...]:
    """Return the distinct negatives in `value`, without minus signs. Raise `ValueError` for an invalid one."""
    entries = _split_entries(value, MAX_NEGATIVES)
    for notation, bid in entries:
        if bid is not None:
            raise ValueError(f"holds {format_value(notation)} with a bid, which only a keyword can have")
    return merge_negatives(
        _validate_notation(negative) for notation, _ in entries for negative in split_negatives(notation)
    )


def split_negatives(text: str) -> list[str]:
    """Return the negatives in `text`, without their minus signs: `-free -"second hand"` holds two.

    A dash before a digit or a space (`bag -20`, `a - b`) separates negatives only if `text` also starts with one.
    """
    starts: list[int] = []
    for match in _INLINE_MINUS.finditer(text):
        is_ambiguous = match[2] or text[match.end() : match.end() + 1].isdigit()
        if not match[1] and (not is_ambiguous or not match.start() or starts[:1] == [0]):
            starts.append(match.start())
    parts = (text[start:end].strip() for start, end in pairwise([0, *starts, len(text)]))
    return [NEGATIVE_PREFIX_PATTERN.sub("", re.sub("^[–—−]", "-", part)) for part in parts if part] or [text]


def validate_positive(text: str) -> None:
    """Raise `ValueError` if the keyword `text` contains a negative, as `hose -free` does."""
    first, *others = split_negatives(text)
    if first != text.strip() or others:
        raise ValueError(f"holds {format_value(text)}, which looks like a negative; move it to negatives")


def parse_type_words(value: object) -> frozenset[str]:
    """Return the significant words of a match type such as `Campaign Negative Exact`, or raise `ValueError`."""
    text = re.sub(r"[\W_]", "", (parse_label(value) or "").lower())
    if len(text) > 100 or not _MATCH_TYPE.fullmatch(text):
        raise ValueError(
            f"{format_value(value)} is unknown; write Exact, Phrase or Broad, after Negative for a negative"
        )
    return frozenset(_TYPE_WORD_SYNONYMS.get(word, word) for word in _TYPE_WORD.findall(text))


def get_match_type(type_words: frozenset[str]) -> str:
    """Return the match type among `type_words`, or "" if there is none. Raise `ValueError` if there are several."""
    if len(match_types := sorted(type_words & MATCH_TYPES)) > 1:
        raise ValueError(f"the match types {' and '.join(match_types)} disagree")
    return "".join(match_types)


def apply_match_type(text: str, match_type: str) -> str:
    """Return `text` in the notation of `match_type`, which may be "". Raise `ValueError` if the two conflict."""
    notation, bid = _parse_object_entry({"text": text, "match": match_type})
    if bid is not None:
        raise ValueError(f"holds {format_value(text)}, with a bid among its words")
    return _validate_notation(notation)


def normalize_keyword_text(text: str) -> str:
    """Return `text` with straight quotes and single spaces."""
    return " ".join(_CURLY_QUOTE.sub('"', text).split())


def merge_negatives(*groups: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct negatives of all `groups`. Raise `ValueError` if they exceed `MAX_NEGATIVES`."""
    negatives = tuple(dict.fromkeys(chain(*groups)))
    if len(negatives) > MAX_NEGATIVES:
        raise ValueError(f"the ad would have {len(negatives):,} negatives, and {MAX_NEGATIVES:,} is the limit")
    return negatives


def _split_entries(value: object, limit: int) -> list[tuple[str, object]]:
    """Return the notation and the unparsed bid, or None, of each keyword in `value`."""
    if isinstance(value, str) and COMMA_PATTERN.search(value) and not JSON_LIST_PATTERN.match(value.lstrip()):
        raise ValueError(f"{format_value(value)} holds a comma; separate them with ; or |, or give a JSON list")
    if isinstance(value, str) and _PYTHON_LIST.fullmatch(value.strip()):
        raise ValueError(f"{format_value(value)} is a Python list; write it as JSON, with double quotes")
    items = parse_items(value, limit=limit)
    entries = (_parse_object_entry(item) if isinstance(item, Mapping) else _parse_text_entry(item) for item in items)
    return [(notation, bid) for notation, bid in entries if notation or bid is not None]


def _parse_text_entry(value: object) -> tuple[str, object]:
    notation, separator, bid = normalize_keyword_text(parse_label(value) or "").partition("**")
    return notation.strip(), bid.strip() if separator else None


def _parse_object_entry(fields: Mapping[str, object]) -> tuple[str, object]:
    """Reject an unknown key or match type, since defaulting to broad could spend money on unintended queries."""
    notation, bid = _parse_text_entry(fields.get("text"))
    match_type = (parse_label(fields.get("match")) or "").lower()
    if not notation or fields.keys() - {"text", "match", "bid"} or (match_type and match_type not in MATCH_TYPES):
        raise ValueError(
            f'holds {format_value(fields)}; write it as {{"text": "red shoes", "match": "exact", "bid": 0.5}}'
        )
    if match_type and Keyword(notation).match_type not in (match_type, "broad"):
        raise ValueError(f"holds {format_value(notation)}, whose marks disagree with its match type {match_type}")
    return _NOTATION_FORMATS[match_type].format(Keyword(notation).words) if match_type else notation, fields.get(
        "bid", bid
    )


def _validate_notation(notation: str) -> str:
    if not _NOTATION.fullmatch(notation) or not (word_count := len(_WORD.findall(notation))):
        raise ValueError(f'holds {format_value(notation)}, which is not one of [exact], "phrase" or broad')
    if word_count > MAX_WORDS:
        raise ValueError(f"holds {format_value(notation)}, which has more than {MAX_WORDS} words")
    return notation
