"""Converts a query to the normalized words that the kernels read, and applies corrections to the original text."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

MAX_QUERY_LENGTH, MAX_QUERY_WORDS, MAX_WORD_LENGTH = 256, 32, 24
"""Longer queries and words are returned unchanged."""
STOP_WORDS = frozenset("an and are as at be by for from in is it of on or the to with".split())  # noqa: SIM905
"""Corrected after the words around them."""
IGNORED_MARKS_PATTERN = "['’\u0300-\u036f]"
"""Apostrophes and combining accents."""
PROTECTED_PLACEHOLDER = "#"
"""Replaces a word that must not be corrected."""

_MAX_CODE_LENGTH = 4
"""A word of up to this many letters is treated as a code if it is next to a digit, or in capitals among lower case."""
_is_normalized = re.compile(r"[a-z0-9]+(?: [a-z0-9]+)*").fullmatch
_IGNORED_MARK, _ALPHANUMERIC_RUN = re.compile(IGNORED_MARKS_PATTERN), re.compile(r"[^\W_]+")
_CHUNK = re.compile(r"\S+")
_TOKEN = re.compile(r"(?:[A-Za-z0-9]|[^\x00-\xbf\u2000-\u2bff\u3000-\u303f]|(?<=\w)['’](?=\w))+")
_is_literal = re.compile(r"[@_\\=]|://|[A-Za-z]\.[A-Za-z]|\w[+#]|^\W*[#$]").search
"""Matches an email address, a URL, a file name, a hashtag or `c++`."""
_has_digit = re.compile(r"\d").search
_has_inner_capital = re.compile(r"[a-z][A-Z]").search
_DELETE_APOSTROPHES = str.maketrans("", "", "'’")


def tokenize_folded(text: str) -> list[str]:
    """Return the words of `text` in lower case, without accents or apostrophes."""
    return _ALPHANUMERIC_RUN.findall(_IGNORED_MARK.sub("", unicodedata.normalize("NFKD", text).lower()))


def has_stop_word(query: str) -> bool:
    """Return whether any whitespace-separated word of `query` is in `STOP_WORDS`."""
    return not STOP_WORDS.isdisjoint(query.lower().split())


def normalize_query(query: str) -> str:
    """Return the words of `query` in lower-case ASCII, or "" if it is longer than `MAX_QUERY_LENGTH`.

    Each word is followed by a space, or by a hyphen if it must not be joined to the next.
    """
    if len(query) > MAX_QUERY_LENGTH:
        return ""
    if _is_normalized(query):
        return query + " "
    spans = _find_word_spans(query)
    gaps = [query[end:start] for (_, end, _), (start, _, _) in pairwise(spans)]
    return "".join(
        word + (" " if gap.isspace() else "-") for (_, _, word), gap in zip(spans, [*gaps, " "], strict=False)
    )


def apply_replacements(query: str, replacements: Sequence[str | None]) -> str:
    """Return `query` with its words replaced, preserving case, spacing and punctuation.

    `replacements` has an element per word: None keeps the word, and "" marks it as joined to the previous one.
    """
    if _is_normalized(query):
        return " ".join([new or old for old, new in zip(query.split(), replacements, strict=True) if new != ""])
    chunks, offset, spans = [], 0, _find_word_spans(query)
    for index, ((start, end, _), replacement) in enumerate(zip(spans, replacements, strict=True)):
        if replacement:
            joins_next = index + 1 < len(replacements) and replacements[index + 1] == ""
            replaced_end = spans[index + 1][1] if joins_next else end
            chunks += [query[offset:start], _copy_style(replacement, query[start:replaced_end])]
            offset = replaced_end
    return "".join([*chunks, query[offset:]])


def _find_word_spans(query: str) -> list[tuple[int, int, str]]:
    spans, is_all_capitals = [], query.isupper()
    for chunk in _CHUNK.finditer(query):
        is_literal, has_digit = _is_literal(chunk[0]), _has_digit(chunk[0])
        for token in _TOKEN.finditer(query, *chunk.span()):
            text = token[0]
            word = text.translate(_DELETE_APOSTROPHES)
            is_short = word.isalpha() and len(word) <= _MAX_CODE_LENGTH
            is_code = is_short and (has_digit or (text.isupper() and not is_all_capitals))
            is_contraction = word != text and text[-2:].lower() not in ("'s", "’s")
            is_protected = is_literal or is_code or is_contraction or _has_inner_capital(text) or not word.isascii()
            spans.append((*token.span(), PROTECTED_PLACEHOLDER if is_protected else word.lower()))
    return spans


def _copy_style(word: str, original: str) -> str:
    """Return `word` with the capitalization and the possessive apostrophe of `original`."""
    if original[-2:-1] in ("'", "’") and word.endswith("s"):
        word = word[:-1] + original[-2] + "s"
    return word.upper() if original.isupper() else word.capitalize() if original[0].isupper() else word
