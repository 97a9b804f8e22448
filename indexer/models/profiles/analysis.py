"""The analysis of a page's own text. It is stored with the page, so re-profiling never needs the encoder."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, get_args

from msgspec import Struct, field

from indexer.domain.records import Page
from indexer.text.languages import ENGLISH

Stance = Literal["neutral", "positive", "negative", "intention"]
STANCES: tuple[Stance, ...] = get_args(Stance)

Tone = Literal["positive", "negative", "intention"]

INTENTION_GROUP, POSITIVE_GROUP, NON_NEGATIVE_GROUP = "intention", "positive", "non_negative"
"""The subsets of a page's clauses from which the cascade may build a topic."""

_MIN_RELATIVE_INTENTION_CONFIDENCE = 0.85
"""Relative to the most confident intention, which a doubtful one must not dilute."""
_MIN_NEGATIVE_TO_POSITIVE_RATIO = 3
_MIN_NEGATIVE_FRACTION = 0.4
"""From this fraction of complaints, the rest of a page mostly describes their circumstances."""


class Clause(Struct, frozen=True, array_like=True):
    """The span `start:end` of `get_page_text`, and its stance. The field order is stored."""

    sentence_index: int
    start: int
    end: int
    stance: Stance
    confidence: float


class PageAnalysis(Struct, frozen=True, omit_defaults=True):
    """The classifiers' and the encoder's outputs for one page."""

    clauses: tuple[Clause, ...] = ()
    language: str = ENGLISH
    sensitivity: float = field(default=0.0, name="gravity")
    """The probability that the page is about death, disaster, violent crime or serious illness."""
    vector: str = ""
    """The page's static embedding in its stored encoding, or empty. It does not depend on the site or the ads."""


class Sentence(Struct, frozen=True):
    """A sentence of a page, and the stance that prevails among its clauses."""

    text: str
    stance: Stance


def get_page_text(page: Page) -> str:
    """Return the title and the text of `page`, joined. Clause offsets refer to this string."""
    return f"{page.title}\n{page.text}"


def is_sensitive(page: Page, analysis: PageAnalysis) -> bool:
    """Return whether ads are withheld from `page`. The publisher's `sensitive` flag overrides the classifier."""
    return analysis.sensitivity >= 0.5 if page.sensitive is None else page.sensitive


def classify_tone(analysis: PageAnalysis) -> Tone:
    """Return the page's class in the scheme of Fan & Chang (2011), which counts a neutral page as positive."""
    if any(clause.stance == "intention" for clause in analysis.clauses):
        return "intention"
    return "negative" if is_mostly_negative(analysis) else "positive"


def is_mostly_negative(analysis: PageAnalysis) -> bool:
    """Return whether complaints fill much of the page, with no more positive clauses than sarcasm would explain."""
    counts = Counter(clause.stance for clause in analysis.clauses)
    return (
        compute_stance_fraction(analysis, "negative") >= _MIN_NEGATIVE_FRACTION
        and counts["negative"] >= _MIN_NEGATIVE_TO_POSITIVE_RATIO * counts["positive"]
    )


def compute_stance_fraction(analysis: PageAnalysis, stance: Stance) -> float:
    """Return the fraction of the analyzed characters that are in clauses with `stance`."""
    stance_length = sum(clause.end - clause.start for clause in analysis.clauses if clause.stance == stance)
    return stance_length / max(1, sum(clause.end - clause.start for clause in analysis.clauses))


def get_clause_indices(clauses: Sequence[Clause], group: str) -> list[int]:
    """Return the indices of the `clauses` that belong to `group`."""
    if group == NON_NEGATIVE_GROUP:
        return [index for index, clause in enumerate(clauses) if clause.stance != "negative"]
    if group == POSITIVE_GROUP:
        return [index for index, clause in enumerate(clauses) if clause.stance == "positive"]
    confidences = {index: clause.confidence for index, clause in enumerate(clauses) if clause.stance == "intention"}
    min_confidence = _MIN_RELATIVE_INTENTION_CONFIDENCE * max(confidences.values(), default=0)
    return [index for index, confidence in confidences.items() if confidence >= min_confidence]


def get_clause_texts(page: Page, analysis: PageAnalysis, group: str) -> list[str]:
    """Return the text of each clause of `page` that belongs to `group`."""
    text, clauses = get_page_text(page), analysis.clauses
    return [text[clauses[index].start : clauses[index].end].strip() for index in get_clause_indices(clauses, group)]


def get_sentences(page: Page, analysis: PageAnalysis) -> list[Sentence]:
    """Return the analyzed sentences of `page`, in order."""
    text = get_page_text(page)
    sentences = (list(clauses) for _, clauses in groupby(analysis.clauses, lambda clause: clause.sentence_index))
    return [Sentence(text[clauses[0].start : clauses[-1].end], _combine_stances(clauses)) for clauses in sentences]


def _combine_stances(clauses: Sequence[Clause]) -> Stance:
    """An intention takes precedence. Otherwise the last non-neutral clause decides, as the one after "but" does."""
    stances = [clause.stance for clause in clauses if clause.stance != "neutral"]
    if "intention" in stances:
        return "intention"
    return stances[-1] if stances else "neutral"
