"""The public representation of a page's profile."""

from typing import Self

from msgspec import Struct

from indexer.domain.records import Page
from indexer.models.profiles.analysis import (
    INTENTION_GROUP,
    PageAnalysis,
    Sentence,
    Tone,
    classify_tone,
    get_clause_texts,
    get_sentences,
    is_sensitive,
)
from indexer.models.profiles.cascade import CascadeResult, Stage


class Profile(Struct, frozen=True):
    """What a page is matched by, and the analysis that led to it."""

    id: str
    stage: Stage
    """The stage of the cascade that selected the terms."""
    terms: dict[str, float]
    """The query terms for ads, by descending weight."""
    expansion: list[str]
    """The terms that pseudo-relevance feedback added."""
    wants: list[str]
    """The clauses that state an intention."""
    avoid: list[str]
    """The brands and products complained about."""
    sensitive: bool
    """Whether ads are withheld. The publisher's `sensitive` flag overrides `gravity`."""
    gravity: float
    """The classifier's probability that the page is sensitive."""
    category: str | None
    language: str
    tone: Tone
    sentences: list[Sentence]

    @classmethod
    def from_analysis(cls, page: Page, analysis: PageAnalysis, result: CascadeResult, category: str | None) -> Self:
        """Return the profile of `page`, given its `analysis` and the cascade's `result`."""
        return cls(
            id=page.id,
            stage=result.stage,
            terms={term: round(weight, 3) for term, weight in result.ranking.terms.items()},
            expansion=[term for term in result.ranking.terms if term not in result.source_terms],
            wants=get_clause_texts(page, analysis, INTENTION_GROUP),
            avoid=[*result.exclusions.brands, *result.exclusions.products],
            sensitive=is_sensitive(page, analysis),
            gravity=analysis.sensitivity,
            category=category,
            language=analysis.language,
            tone=classify_tone(analysis),
            sentences=get_sentences(page, analysis),
        )
