"""Splits the text of an ad or a query into normalized terms, with their roles in the phrase.

Only plurals are stemmed, so `anime` stays distinct from `animal`. Other related forms match by their vectors.
"""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache

import msgspec
import regex

from indexer.models.relevance import lexicon

NEGATION_PREFIX = "-"
"""Marks the term of something that is absent: `sugar-free` and `no sugar` are both `-sugar`."""
MIN_IDENTIFIER_DIGITS = 8
"""The length of the shortest GTIN."""
_MAX_TERM_LENGTH = 40

_NUMBER_PATTERN = (
    rf"[0-9](?:-?[0-9]){{{MIN_IDENTIFIER_DIGITS - 1},}}"
    r"|(?:[0-9]{1,3}[- ])?[0-9]{1,2}/(?:16|32|64|[2348])(?![0-9])"
    r"|[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+(?:\.[0-9]+)?|(?<!\w)\.[0-9]+"
)
_PUNCTUATION_PATTERN = r"""''|["',;:|()\[\]!?\n]|\.(?!\S)|(?<!\S)[-+](?!\S)|-(?=[Ff]ree\b)"""
_ASCII_TOKEN = re.compile(rf"[A-Za-z]+(?:['&][A-Za-z]+)*(?:\+\+|#)?|{_NUMBER_PATTERN}|{_PUNCTUATION_PATTERN}")
_UNSPACED = r"\p{Han}\p{Hiragana}"
_LETTERS = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
_UNICODE_TOKEN = regex.compile(
    rf"[{_UNSPACED}]|{_LETTERS}(?:['&]{_LETTERS})*(?:\+\+|#)?|{_NUMBER_PATTERN}|\d+|{_PUNCTUATION_PATTERN}", regex.V1
)
_VULGAR_FRACTION = re.compile("(?=[¼-¾⅐-⅞])")
_DIACRITICS = re.compile("[\u0300-\u036f\u064b-\u0655\u00ad\u200b-\u200d\ufe0f™®©]")
_REPLACEMENTS = str.maketrans(
    dict(zip("’‘′”“⁄×–—øØłŁđĐı", "'''\"\"/x--oOlLdDi", strict=True))
    | {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
)


class Role(IntEnum):
    """The part of a title or query in which a token occurs."""

    PRODUCT = 0
    """The first noun phrase: `case` in `case for iPhone, with strap`."""
    TARGET = 1
    """What the product is for: `iPhone`."""
    DETAIL = 2
    """Anything else: `strap`."""


class Token(msgspec.Struct, gc=False):
    """One occurrence of a term."""

    term: str
    word: str
    """The lowercase word before stemming."""
    role: Role
    is_adjacent: bool
    """Whether no punctuation or preposition separates it from the previous token."""
    is_number: bool
    unit: str = ""
    """The canonical unit that follows a number."""


class _TokenType(IntEnum):
    WORD = 0
    NUMBER = 1
    PUNCTUATION = 2
    PREPOSITION = 3
    CONNECTOR = 4
    FUNCTION_WORD = 5
    NEGATION = 6
    FREE = 7


def fold_text(text: str) -> str:
    """Return `text` with diacritics removed, and typographic characters replaced by their ASCII forms."""
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", _VULGAR_FRACTION.sub(" ", _DIACRITICS.sub("", text)))
    return unicodedata.normalize("NFC", _DIACRITICS.sub("", decomposed)).translate(_REPLACEMENTS)


def stem_word(word: str) -> str:
    """Return the term that the singular and the plural of the lowercase `word` share. It need not be a word."""
    if word in lexicon.CANONICAL_FORMS:
        return lexicon.CANONICAL_FORMS[word]
    if len(word) > 6 and word.startswith("non"):
        return NEGATION_PREFIX + stem_word(word[3:])
    if word.endswith("shelves"):
        return word[:-3] + "f"
    if len(word) > 2 and word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if len(word) > 3 and word.endswith("ie"):
        return word[:-2] + "y"
    if word.endswith(("sse", "xe", "che", "she")) or (len(word) > 5 and word.endswith("oe")):
        return word[:-1]
    return word


def analyze_text(text: str, names: frozenset[str] = frozenset()) -> list[Token]:
    """Return the tokens of `text` in order. The function words in `names` are terms, however they are written."""
    text = fold_text(text)
    lexemes = [*map(_classify_lexeme, (_ASCII_TOKEN if text.isascii() else _UNICODE_TOKEN).findall(text))]
    tokens: list[Token] = []
    role, is_adjacent, is_negated, follows_number = Role.PRODUCT, False, False, False
    for index, (token_type, term, word, is_uppercase) in enumerate(lexemes):
        if token_type is _TokenType.WORD and not (follows_number or is_negated):  # The common case.
            tokens.append(Token(term, word, role, is_adjacent, False))
            is_adjacent = True
            continue
        next_type, next_term, *_ = lexemes[index + 1] if index + 1 < len(lexemes) else (_TokenType.PUNCTUATION, "")
        if follows_number:
            follows_number = False
            if word == "x" or (word in ("by", "in") and next_type is _TokenType.NUMBER):
                continue
            if unit := lexicon.UNITS.get(word) or lexicon.UNITS.get(term):
                tokens[-1].unit = unit
                continue
        if token_type is _TokenType.FUNCTION_WORD:
            is_letter_name = word == "a" and is_adjacent and (is_uppercase or next_type is _TokenType.PUNCTUATION)
            is_acronym = is_uppercase and len(word) > 1 and not text.isupper()
            if not (is_letter_name or is_acronym or word in names):
                continue
        elif token_type is _TokenType.NEGATION and next_type is not _TokenType.NUMBER and next_term not in ("", "."):
            is_negated = True
            if word == "without" and tokens:
                role = Role.DETAIL
            continue
        elif token_type is _TokenType.FREE:
            if next_term in ("of", "from"):
                is_negated = True
                continue
            is_hyphenated = index > 0 and lexemes[index - 1][2] == "-"
            precedes_noun = next_type is _TokenType.WORD and next_term not in lexicon.FREE_COLLOCATIONS
            if is_adjacent and (is_hyphenated or precedes_noun or tokens[-1].term in lexicon.AVOIDED_SUBSTANCES):
                tokens[-1].term = NEGATION_PREFIX + tokens[-1].term.removeprefix(NEGATION_PREFIX)
                continue
        elif token_type is _TokenType.CONNECTOR:
            is_negated |= word == "or" and is_adjacent and tokens[-1].term.startswith(NEGATION_PREFIX)
            continue
        elif token_type is _TokenType.PREPOSITION or token_type is _TokenType.PUNCTUATION:
            is_abbreviation = word == "." and index > 0 and len(lexemes[index - 1][2]) <= 3
            if (
                is_abbreviation
                or (word, next_type) == ("-", _TokenType.FREE)
                or word in ("'", '"', "''")
                or (word, is_negated) == ("from", True)
            ):
                continue
            is_adjacent = is_negated = False
            if word in lexicon.TARGET_PREPOSITIONS and tokens:
                role = Role.TARGET
            elif not (word == "with" and index > 0 and lexemes[index - 1][2] == "compatible"):
                role = Role.DETAIL if any(not token.is_number for token in tokens) else role
            continue
        if is_negated and word in lexicon.NEGATION_MODIFIERS:
            continue
        follows_number = token_type is _TokenType.NUMBER
        tokens.append(Token(NEGATION_PREFIX * is_negated + term, word, role, is_adjacent, follows_number))
        is_adjacent, is_negated = True, False
    return tokens or [
        Token(term, word, Role.PRODUCT, index > 0, False)
        for index, (token_type, term, word, _) in enumerate(lexemes)
        if token_type is not _TokenType.PUNCTUATION  # A name made of stop words: `The Who`.
    ]


def find_head_indices(tokens: list[Token]) -> list[int]:
    """Return the indices of the words of the first noun phrase that could name the product, the likeliest first."""
    indices = [
        index
        for index, token in enumerate(tokens)
        if token.role is Role.PRODUCT and not token.is_number and not token.term.startswith(NEGATION_PREFIX)
    ]
    nouns = [index for index in indices if _is_product_noun(tokens[index].term)]
    return (nouns or indices)[::-1]


def join_terms(first: Token, second: Token) -> str:
    """Return the term of two adjacent tokens. For two words it equals the term of their closed compound."""
    return f"{first.term}_{second.term}" if first.is_number and second.is_number else first.term + second.term


def normalize_identifier(text: str) -> str:
    """Return the term of a whole GTIN, MPN or SKU, without case, punctuation or leading zeros."""
    return "=" + "".join(filter(str.isalnum, text.lower())).lstrip("0")[:_MAX_TERM_LENGTH]


def _is_product_noun(term: str) -> bool:
    is_modifier = term in lexicon.PACKAGING_WORDS or term in lexicon.COLORS or term in lexicon.OPPOSITE_GENDERS
    return not is_modifier and (len(term) > 1 or not term.isascii())


@lru_cache(maxsize=1 << 16)
def _classify_lexeme(lexeme: str) -> tuple[_TokenType, str, str, bool]:
    """Return the type, the term and the lowercase form of `lexeme`, and whether it is in uppercase."""
    word = lexeme.lower()[:_MAX_TERM_LENGTH]
    if word[-1].isdecimal():
        return _TokenType.NUMBER, _normalize_number(word), word, False
    if word.isascii() and not word[0].isalpha():
        return _TokenType.PUNCTUATION, word, word, False
    bare_word = word.replace("'", "").replace("&", "")
    for token_type, words in (
        (_TokenType.PREPOSITION, lexicon.PREPOSITIONS),
        (_TokenType.CONNECTOR, lexicon.CONNECTORS),
        (_TokenType.FUNCTION_WORD, lexicon.FUNCTION_WORDS),
        (_TokenType.NEGATION, lexicon.NEGATIONS),
        (_TokenType.FREE, ("free",)),
    ):
        if bare_word in words and "&" not in word:
            return token_type, bare_word, bare_word, lexeme.isupper()
    term = stem_word(bare_word)
    return _TokenType.NUMBER if term.isdecimal() else _TokenType.WORD, term, word, False


def _normalize_number(text: str) -> str:
    """Return one form for `1-1/2`, `1.5` and `1.50`. The decimal mark is a comma: a feature name cannot have a dot."""
    if "/" in text:
        *whole, numerator, denominator = map(int, re.split("[- /]", text))
        text = f"{sum(whole) + numerator / denominator:.4f}"
    integer, _, decimals = text.replace("-", "").replace(",", "").partition(".")
    return f"{integer.lstrip('0') or 0},{decimals.rstrip('0')}".rstrip(",")
