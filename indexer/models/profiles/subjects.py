"""The tokens by which a negative is compared with a page: `match_params.about` and `negative_rules.words`.

A negative blocks a page that has all its tokens. A number or a lone letter is a *qualifier*: it forms one token with
the word that it qualifies (`iphone12`, `vitamin_d`), so "iPhone 15 with 12 MP" does not match `iphone 12`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from indexer.text.tokenization import STOP_WORDS, extract_content_words, tokenize_rule, tokenize_words

MAX_SUBJECT_COUNT = 200
"""Each is a query clause. The `topic_words` analyzer reads 256."""
_MAX_TOKEN_LENGTH = 60
_MAX_TITLE_LENGTH = 1_000
_MAX_NAME_WORDS = 4
"""How many words a qualifier applies to: 90 qualifies each of "Nike Air Max"."""
_MIN_MENTION_FRACTION = 0.25
"""The fraction of a term's occurrences that must have a qualifier, unless the title has it."""
_MIN_STANDALONE_COUNT = 3
"""Occurrences from which a qualifier is a subject by itself, as in "the 737"."""

_CLAUSE_BOUNDARY = re.compile(r"[,.;:!?](?!\w)|[\n()\[\]|–—，。；：！？]|\s-\s")
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b", re.IGNORECASE)
_MARKED_WORD = re.compile(r"(?<!\w)\w++(?:(?:['’]\w++)++|[+#]++)")
_FUNCTION_LETTERS = frozenset("ai")
_LETTERED_NOUNS = frozenset(
    {"vitamin", "hepatitis", "influenza", "strep", "type", "class", "grade", "group", "series", "serie", "model", "usb"}
)
"""After these, `a` is a qualifier and not the article."""


def extract_negative_subjects(negative: str) -> list[str]:
    """Return the alternative token sets of `negative`, each joined by spaces. A possessive has two spellings."""
    spellings = (_POSSESSIVE.sub("", negative), negative)
    return [*dict.fromkeys(" ".join(_bind_qualifiers(tokenize_rule(text.lower()))) for text in spellings)]


@lru_cache(maxsize=4)  # A page's match_params and topic_params usually have the same terms.
def extract_page_subjects(title: str, text: str, terms: tuple[str, ...]) -> tuple[str, ...]:
    """Return `terms`, the page's top words, followed by the spellings and qualifiers that it uses them with."""
    title = title[:_MAX_TITLE_LENGTH]
    spellings = [
        token
        for word in dict.fromkeys(_MARKED_WORD.findall(f"{title}\n{text}".lower()))
        if not set(terms).isdisjoint(tokenize_words(word))
        for token in (*tokenize_rule(word), *tokenize_rule(_POSSESSIVE.sub("", word)))
    ]
    subjects = dict.fromkeys([*terms, *spellings])
    title_clauses, text_clauses = _split_clauses(title), _split_clauses(text)
    clauses = title_clauses + text_clauses
    word_counts = Counter(word.lower() for clause in clauses for word in clause)
    subjects |= dict.fromkeys(_find_name_words(clauses, set(subjects), word_counts))

    qualifiers = {word for word in word_counts if _is_qualifier(word)}
    title_pairs = Counter(_find_pairs(title_clauses, set(subjects), qualifiers))
    pair_counts = title_pairs + Counter(_find_pairs(text_clauses, set(subjects), qualifiers))
    max_counts: Counter[tuple[str, bool]] = Counter()
    for (term, qualifier, follows), count in pair_counts.items():
        if qualifier not in _FUNCTION_LETTERS:
            max_counts[term, follows] = max(max_counts[term, follows], count)
    for pair, count in pair_counts.most_common():
        term, qualifier, follows = pair
        is_usual = 2 * count > max_counts[term, follows] and count >= _MIN_MENTION_FRACTION * word_counts[term]
        if is_usual or pair in title_pairs:
            for spelling in [term, f"{term}s"] if f"{term}s" in spellings else [term]:  # Levi's 501 is also levis 501.
                subjects |= dict.fromkeys([qualifier, f"{qualifier}_{spelling}"])
                if follows:
                    subjects[_join_qualifier(spelling, qualifier)] = None
    title_words = {word.lower() for clause in title_clauses for word in clause}
    for word, count in word_counts.most_common():
        is_prominent = count >= _MIN_STANDALONE_COUNT or word in title_words
        if is_prominent and word in qualifiers and word not in _FUNCTION_LETTERS:
            subjects[word] = None
    return tuple(token for token in subjects if len(token) <= _MAX_TOKEN_LENGTH)[:MAX_SUBJECT_COUNT]


def _is_qualifier(word: str) -> bool:
    stem = word.rstrip("+#")
    return stem.isdigit() or (len(stem) == 1 and not extract_content_words(stem))


def _join_qualifier(term: str, qualifier: str) -> str:
    """`ps 5` equals `ps5`, but `model s` must differ from `models`."""
    return term + qualifier if qualifier[0].isdigit() else f"{term}_{qualifier}"


def _bind_qualifiers(tokens: Sequence[str]) -> list[str]:
    """Replace each qualifier by its pair with the term before it, or else the one after it. Drop stop words."""
    retained = [
        word
        for index, word in enumerate(tokens)
        if word not in STOP_WORDS
        or (word == "a" and index > 0 and (index == len(tokens) - 1 or tokens[index - 1] in _LETTERED_NOUNS))
    ]
    terms = [word for word in retained if not _is_qualifier(word)]
    if not terms:
        return retained
    subjects, previous = dict.fromkeys(terms), None
    for word in retained:
        if not _is_qualifier(word):
            previous = word
        elif previous:
            subjects.pop(previous, None)
            subjects[_join_qualifier(previous, word)] = None
        else:
            subjects[f"{word}_{terms[0]}"] = None
    return [*subjects]


def _split_clauses(text: str) -> list[list[str]]:
    return [tokenize_rule(clause) for clause in _CLAUSE_BOUNDARY.split(_POSSESSIVE.sub("", text))]


def _find_name_words(clauses: Sequence[Sequence[str]], terms: set[str], word_counts: Counter[str]) -> list[str]:
    """Return the capitalized words that usually continue a name, however common they are: the "One" of "Xbox One"."""
    counts: Counter[tuple[str, str]] = Counter()
    for clause in clauses:
        term = None
        for word in clause:
            lowered = word.lower()
            if lowered in terms:
                term = lowered
            elif term and not _is_qualifier(lowered):
                if word[0].isupper() and lowered not in STOP_WORDS:
                    counts[term, lowered] += 1
                else:
                    term = None
    return [word for (term, word), count in counts.items() if count >= max(2, word_counts[term] / 2)]


def _find_pairs(
    clauses: Sequence[Sequence[str]], terms: set[str], qualifiers: set[str]
) -> Iterator[tuple[str, str, bool]]:
    """Yield `(term, qualifier, follows)` for each qualifier next to a run of `terms`.

    `follows` is true if the qualifier continues a name, as in "iPhone 12 case", and false in "12 iPhone tips".
    """
    for clause in clauses:
        tokens = [word.lower() for word in clause]
        for index, word in enumerate(tokens):
            if word in qualifiers:
                before = _take_terms(tokens[max(0, index - _MAX_NAME_WORDS) : index][::-1], terms, qualifiers)
                yield from ((term, word, True) for term in before)
                if before or word not in _FUNCTION_LETTERS:
                    after = _take_terms(tokens[index + 1 : index + 1 + _MAX_NAME_WORDS], terms, qualifiers)
                    yield from ((term, word, bool(before)) for term in after)


def _take_terms(tokens: Sequence[str], terms: set[str], qualifiers: set[str]) -> list[str]:
    """Return the leading `tokens` that are `terms`, skipping qualifiers."""
    leading = []
    for word in tokens:
        if word in terms:
            leading.append(word)
        elif word not in qualifiers or word in _FUNCTION_LETTERS:
            break
    return leading
