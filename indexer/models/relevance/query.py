"""Interprets a typed query: its weighted terms, what may stand for each, what contradicts each, and a price range."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from itertools import zip_longest

import msgspec
from msgspec.structs import replace

from indexer.models.relevance import lexicon
from indexer.models.relevance.analysis import (
    MIN_IDENTIFIER_DIGITS,
    NEGATION_PREFIX,
    Token,
    analyze_text,
    find_head_indices,
    join_terms,
    normalize_identifier,
)
from indexer.models.relevance.signature import CLASS_PREFIX, is_product_code, parse_amount
from indexer.models.relevance.statistics import TermStatistics
from indexer.models.relevance.thesaurus import Thesaurus, is_expandable

MAX_TERM_COUNT = 64
_MAX_COMPLETION_COUNT = 3
_MAX_CODE_TERM_COUNT = 8
_MIN_PREFIX_LENGTH = 2
_MIN_OPENED_SENTENCE_TERM_COUNT = 3
_MIN_SENTENCE_TERM_COUNT, _MAX_PHRASE_TERM_COUNT = 5, 11
"""Between these lengths, a query is verbose if it has the function words of a sentence."""
_MIN_HEAD_PROBABILITY = 0.15
_FEEDBACK_TERM_COUNT, _FEEDBACK_WEIGHT = 10, 0.35
_COMPLETION_STRENGTH, _INFLECTION_STRENGTH = 0.9, 0.7
_BARE_NUMBER_STRENGTH = 0.7
"""The strength with which `55` matches `55 inch`."""
_MIN_BARE_PRICE = 20
"""A smaller number with no currency, as in `toys under 5`, is more often an age or a size."""

_VERB_ENDING = re.compile(r"(?<=...)(?:(?<=([bdgmnprt]))\1)?(?:ed|ing)$|(?<=...)e$")
_CURRENCY = r"(?:[$€£¥₹]|(?:usd|eur|gbp|dollars?|euros?|bucks|quid)\b)"
_PRICE = rf"(?:{_CURRENCY} ?)?\d[\d,.]*(?: ?{_CURRENCY})?"
_PRICE_RANGE = re.compile(
    rf"\b(?:between (?P<low>{_PRICE}) and|(?P<is_minimum>over|above|more than|at least)"
    rf"|under|below|less than|cheaper than|no more than|up to|max|at most) (?P<price>{_PRICE})",
    re.IGNORECASE,
)


class Constraint(IntEnum):
    """What it means that an ad lacks a query's term and has its `rival`."""

    VARIANT = 0
    """The ad states another colour, brand, size or model number."""
    CONTRADICTION = 1
    """The ad is for the other gender, or is free of what the query asks for."""
    EXCLUSION = 2
    """The term is negated, and the ad has what the query excludes."""


class QueryTerm(msgspec.Struct, frozen=True):
    """One distinct term of a query."""

    term: str
    word: str
    weight: float
    """The weights of a query's terms sum to 1."""
    is_head: bool
    pair: str
    """The term of its pair with the next term, or an empty string."""
    alternatives: tuple[tuple[str, float], ...]
    """Other terms with their strengths, the strongest first. One of strength 1 is equivalent to `term`."""
    constraint: Constraint
    rival: str


class ParsedQuery(msgspec.Struct, frozen=True):
    """The interpretation of a query."""

    terms: list[QueryTerm]
    semantic_text: str
    """The words to embed. It is empty if the encoder's vector would be meaningless."""
    is_verbose: bool
    """Whether it is a sentence, of which a fitting ad repeats only a part."""
    is_head_unknown: bool
    """Whether no title has its head noun."""
    mean_ad_length: float
    min_price: float = 0.0
    max_price: float = math.inf


def parse_query(text: str, statistics: TermStatistics, thesaurus: Thesaurus | None) -> ParsedQuery:
    """Interpret the first `MAX_TERM_COUNT` distinct terms of `text`."""
    text, min_price, max_price = _extract_price_range(text)
    all_tokens = analyze_text(text, statistics.names) or analyze_text(_describe_symbols(text))
    tokens = _select_tokens([t for t in all_tokens if t.word not in lexicon.INTENT_WORDS] or all_tokens)
    is_verbose = _is_verbose(text, sum(token.word.isascii() for token in tokens))
    head_index = None if is_verbose else _find_head_index(tokens, statistics)
    weights = [statistics.compute_idf(token.term.removeprefix(NEGATION_PREFIX)) for token in tokens]
    is_code = len(tokens) <= _MAX_CODE_TERM_COUNT and is_product_code(text.strip())
    identifiers = ((normalize_identifier(text), 1.0),) if is_code else ()
    total_weight = sum(weights)
    terms = []
    for index, (token, next_token) in enumerate(zip_longest(tokens, tokens[1:])):
        alternatives = _find_alternatives(token, statistics, thesaurus)
        if is_verbose and NEGATION_PREFIX + token.term in statistics.title_frequencies:
            alternatives[NEGATION_PREFIX + token.term] = _COMPLETION_STRENGTH
        if next_token is None:
            alternatives |= _find_completions(token, statistics, thesaurus, is_code=is_code)
        ranked = identifiers + tuple(sorted(alternatives.items(), key=lambda alternative: -alternative[1]))
        pair = join_terms(token, next_token) if next_token and next_token.is_adjacent else ""
        weight, rival = weights[index] / total_weight, _find_rival(token, statistics, is_verbose=is_verbose)
        terms.append(QueryTerm(token.term + token.unit, token.word, weight, index == head_index, pair, ranked, *rival))
    is_head_unknown = head_index is not None and tokens[head_index].term not in statistics.title_frequencies
    return ParsedQuery(
        terms, _get_semantic_text(tokens), is_verbose, is_head_unknown, statistics.mean_length, min_price, max_price
    )


def add_feedback_terms(query: ParsedQuery, titles: Sequence[str], statistics: TermStatistics) -> ParsedQuery:
    """Return `query` with part of its weight moved to the terms of `titles`, which are in rank order (RM3)."""
    scores: defaultdict[str, float] = defaultdict(float)
    tokens: dict[str, Token] = {}
    for rank, title in enumerate(titles):
        for token in _select_tokens([token for token in analyze_text(title) if is_expandable(token.term)]):
            scores[token.term] += statistics.compute_idf(token.term) / (rank + 2)
            tokens[token.term] = token
    best = dict(sorted(scores.items(), key=lambda item: -item[1])[:_FEEDBACK_TERM_COUNT])
    added = {term: _FEEDBACK_WEIGHT * score / sum(best.values()) for term, score in best.items()}
    retained = 1 - sum(added.values())
    terms = [replace(term, weight=retained * term.weight + added.pop(term.term, 0)) for term in query.terms]
    terms += [QueryTerm(term, tokens[term].word, w, False, "", (), Constraint.VARIANT, "") for term, w in added.items()]
    return replace(query, terms=terms)


def _select_tokens(tokens: list[Token]) -> list[Token]:
    """Return the first occurrence of each of the first `MAX_TERM_COUNT` terms."""
    selected: dict[str, Token] = {}
    for token in tokens:
        selected.setdefault(token.term + token.unit, token)
    return [*selected.values()][:MAX_TERM_COUNT]


def _find_head_index(tokens: list[Token], statistics: TermStatistics) -> int | None:
    """Skip the words that rarely name a product in the inventory, such as the last of `snow blower gas`."""
    indices = find_head_indices(tokens)
    return next(
        (n for n in indices if statistics.compute_head_probability(tokens[n].term) >= _MIN_HEAD_PROBABILITY), None
    )


def _is_verbose(text: str, term_count: int) -> bool:
    words = text.lower().split()
    if term_count >= _MIN_OPENED_SENTENCE_TERM_COUNT and words[0] in lexicon.SENTENCE_OPENERS:
        return True
    if term_count < _MIN_SENTENCE_TERM_COUNT or term_count > _MAX_PHRASE_TERM_COUNT:
        return term_count > _MAX_PHRASE_TERM_COUNT
    link_count = sum(word in lexicon.PREPOSITIONS or word in lexicon.CONNECTORS for word in words)
    has_function_word = not lexicon.FUNCTION_WORDS.isdisjoint(word for word in words if word != "a")
    return link_count >= 3 or has_function_word or (link_count > 0 and text.rstrip().endswith((".", "?")))


def _extract_price_range(text: str) -> tuple[str, float, float]:
    """Return `text` without its price limit, and the minimum and maximum price."""
    for match in _PRICE_RANGE.finditer(text):
        price, remainder = parse_amount(match["price"]) or 0.0, f"{text[: match.start()]} {text[match.end() :]}"
        is_bare_limit = not match["is_minimum"] and price >= _MIN_BARE_PRICE and not text[match.end() :].strip()
        if remainder.strip() and (is_bare_limit or re.search(_CURRENCY, match[0], re.IGNORECASE)):
            if match["is_minimum"]:
                return remainder, price, math.inf
            return remainder, parse_amount(match["low"] or "") or 0.0, price
    return text, 0.0, math.inf


def _describe_symbols(text: str) -> str:
    """Return the Unicode names of the emoji in `text`. A name such as `SLICE OF PIZZA` is reduced to its object."""
    names = (unicodedata.name(symbol, "") for symbol in text if unicodedata.category(symbol) == "So")
    return ", ".join(name.lower().rpartition(" of ")[2] for name in names)


def _get_semantic_text(tokens: list[Token]) -> str:
    """The encoder is English, ignores negation, and finds any two long numbers similar."""
    words = [
        token.word
        for token in tokens
        if not token.term.startswith(NEGATION_PREFIX)
        and not (token.is_number and len(token.term) >= MIN_IDENTIFIER_DIGITS)
    ]
    text = " ".join(word for word in words if word.isascii())
    return text if any(map(str.isalpha, text)) and 2 * sum(map(str.isascii, words)) >= len(words) else ""


def _find_alternatives(token: Token, statistics: TermStatistics, thesaurus: Thesaurus | None) -> dict[str, float]:
    if token.unit:
        return {token.term: _BARE_NUMBER_STRENGTH}
    if not is_expandable(token.term):
        return {}
    forms = (form for form in _inflect_verb(token.term) if form in statistics.document_frequencies)
    neighbors = thesaurus.find_neighbors(token.word, token.term) if thesaurus else ()
    return dict.fromkeys(forms, _INFLECTION_STRENGTH) | dict(neighbors)


def _find_completions(
    token: Token, statistics: TermStatistics, thesaurus: Thesaurus | None, *, is_code: bool
) -> dict[str, float]:
    """Complete an unfinished word. A word of the inventory or of English is finished: `organ` is not `organic`."""
    if token.is_number or len(token.word) < _MIN_PREFIX_LENGTH or token.term in statistics.document_frequencies:
        return {}
    if not is_code and (thesaurus is None or thesaurus.encoder.has_word(token.word)):
        return {}
    return dict.fromkeys(statistics.find_completions(token.word, _MAX_COMPLETION_COUNT), _COMPLETION_STRENGTH)


def _find_rival(token: Token, statistics: TermStatistics, *, is_verbose: bool) -> tuple[Constraint, str]:
    term = token.term
    if term.startswith(NEGATION_PREFIX):
        # A sentence also negates verbs, so only a title can contradict it.
        return Constraint.CONTRADICTION if is_verbose else Constraint.EXCLUSION, term.removeprefix(NEGATION_PREFIX)
    if token.is_number:
        return Constraint.VARIANT, CLASS_PREFIX + (token.unit or "number")
    if term in lexicon.COLORS:
        return Constraint.VARIANT, f"{CLASS_PREFIX}color"
    if term in statistics.brand_terms:
        return Constraint.VARIANT, f"{CLASS_PREFIX}brand"
    # A sentence may name a problem: `my dog pulls` asks for a `no-pull harness`.
    return Constraint.CONTRADICTION, lexicon.OPPOSITE_GENDERS.get(term, "" if is_verbose else NEGATION_PREFIX + term)


def _inflect_verb(term: str) -> list[str]:
    """Return the other strings that could be the base form, the participle or the gerund of `term`."""
    stem = _VERB_ENDING.sub("", term)
    forms = (stem, stem + "e", *(base + ending for base in (stem, stem + stem[-1]) for ending in ("ed", "ing")))
    return [form for form in (forms if term.endswith(("ed", "ing")) else forms[2:]) if form != term]
