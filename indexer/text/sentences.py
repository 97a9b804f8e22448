"""Splits text into sentences, and sentences into the clauses that can differ in stance."""

from collections.abc import Iterator

import regex

Span = tuple[int, int]

MAX_CLAUSE_WORDS = 40
"""Text without punctuation is split into clauses of at most this many words."""
_MIN_CLAUSE_WORDS = 3

_ABBREVIATION = r"\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rep|Lt|Sgt|vs|approx|e\.g|i\.e)"
_SENTENCE_END = regex.compile(
    rf"""
      (?<![.!?…]) (?<!{_ABBREVIATION}(?=\.\s)) [.!?…]++ ["'”’)\]]*+ (?: ,?(?=\s) | , | (?<=\p{{Ll}}{{2}}.)(?=\p{{Lu}}) )
    | [。！？]++
    | \n (?!\p{{Ll}})  # A newline before a lower-case letter is a line wrap.
    """,
    regex.VERBOSE,
)
_CLAUSE_BOUNDARY = regex.compile(
    r"(?<=\s)(?<!\b(?:anything|anyone|anybody|nothing|all|any)\s)(?=(?:but|however|although|whereas|except)\b)"
    r"|(?<=,\s)(?=(?:so|yet|though|and\s(?:I|we))\b)|(?<=;\s)"
    r"|(?<=,\s|\sand\s)(?=(?:I|we)(?:['’](?:m|re|ll|d)|\s(?:am|are|really|must|need|want|will))\b)",
    regex.IGNORECASE,
)
_CONCESSION = regex.compile(r"(?:although|though|while|even though|much as)\b[^,]{1,200},\s", regex.IGNORECASE)
_TOKEN = regex.compile(r"\S+")


def split_sentences(text: str, start: int, stop: int) -> Iterator[Span]:
    """Yield the span of each sentence in `text[start:stop]`, without surrounding whitespace."""
    for end in [*(match.end() for match in _SENTENCE_END.finditer(text, start, stop)), min(stop, len(text))]:
        segment = text[start:end]
        if any(map(str.isalnum, segment)):
            yield end - len(segment.lstrip()), start + len(segment.rstrip())
        start = end


def split_clauses(text: str, sentence: Span) -> Iterator[Span]:
    """Yield spans that cover `sentence`, split at a contrast such as "but" and before a new first-person clause."""
    start, end = sentence
    boundaries = [match.end() for match in _CLAUSE_BOUNDARY.finditer(text, start, end)]
    if concession := _CONCESSION.match(text, start, end):
        boundaries = sorted([*boundaries, concession.end()])
    word_offsets = [match.start() for match in _TOKEN.finditer(text, start, end)]
    if not boundaries and len(word_offsets) <= MAX_CLAUSE_WORDS:
        yield sentence
        return
    boundary_set, first_index = set(boundaries), 0
    for index, offset in enumerate(word_offsets):
        is_boundary = offset in boundary_set and index - first_index >= _MIN_CLAUSE_WORDS
        if (is_boundary and len(word_offsets) - index >= _MIN_CLAUSE_WORDS) or index - first_index == MAX_CLAUSE_WORDS:
            yield word_offsets[first_index], offset
            first_index = index
    yield word_offsets[first_index], end
