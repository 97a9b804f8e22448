"""Selects the topic to advertise beside a page, after Fan & Chang (2011).

The stages are the author's intention, the page's subject, the author's long-term interests, and the page's category.
Unlike in the paper, a stage applies only if some ad is relevant to it. Otherwise "I must ring my mother" would leave a
page without ads.
"""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from indexer.domain.records import Page
from indexer.models.profiles.analysis import (
    INTENTION_GROUP,
    NON_NEGATIVE_GROUP,
    POSITIVE_GROUP,
    PageAnalysis,
    classify_tone,
    compute_stance_fraction,
    get_clause_indices,
    get_clause_texts,
    get_page_text,
)
from indexer.models.profiles.complaints import Exclusions, find_exclusions
from indexer.models.profiles.feedback import NeighbourRanker, Ranking
from indexer.models.profiles.neighbours import Neighbour
from indexer.models.profiles.topic import Topic, TopicBuilder

Stage = Literal["intention", "positive", "neutral", "interests", "category"]

_MIN_STAGE_CONFIDENCE = 0.4
_HIGH_CONFIDENCE = 0.7
"""Required of the praise on a page of complaints, which may be sarcastic."""
_CONTEXT_WEIGHT = 0.3
"""The weight of the whole page beside a few of its clauses, whose pronouns it resolves."""
_INTENTION_OBJECT = re.compile(
    r"\b(?:buy|buying|get|getting|need|want|order|ordering|purchase|book|booking|find|know|recommend|suggest|replace|had"
    r"|(?:look|looking|shopping|market|saving|saving up|hunting|searching|time) for|invest in)"
    r"\s+(?!to\b)((?:[\w'’-]+ ?){1,6})",
    re.IGNORECASE,
)
"""The words after a verb of acquisition. The rest of an intention's clause usually states the reason."""
_OTHER_SUPPLIER = re.compile(r"\b(?:from|by|with) (?:another|a different|(?:some|any) other) \w+", re.IGNORECASE)
"""In "headphones from another maker", the last word names no product."""
_OBJECT_WEIGHT = 1.0
_MIN_COMPLAINT_FRACTION = 0.15
"""Complaints in a smaller fraction of the text barely change the topic."""
_MIN_NEGATIVE_PAGE_FRACTION = 0.6
"""With this fraction of complaints, the subject is not advertised even if no brand or product is identified."""
_MIN_NEGATIVE_PAGE_CONFIDENCE = 0.75
"""Required of one complaint. Praise that describes past problems yields only uncertain complaints."""
_MAX_SARCASTIC_CLAUSES = 1
_MIN_SUBJECT_TERMS = 6
"""A page with fewer terms and no relevant ad has no usable subject."""
_BRAND_NEIGHBOUR_COUNT = 40
"""The best ads, whose advertisers and titles identify the brands on a page."""


@dataclass(frozen=True)
class CascadeResult:
    """The stage that applies to a page, and its ranking."""

    stage: Stage
    ranking: Ranking
    source_terms: Sequence[str]
    """The stage's words before feedback."""
    exclusions: Exclusions
    baseline_ranking: Ranking
    """The ranking by the whole page, with no exclusions."""
    baseline_terms: Sequence[str]


type SearchSteps[T] = Generator[Topic, Sequence[Neighbour] | None, T]
"""Yields topics and receives the neighbours of each, so that many pages can share a request.

It receives None if no ads are indexed, and then selects the first stage that has a topic.
"""
CascadeSteps = SearchSteps[CascadeResult]


@dataclass(frozen=True)
class _RankedTopic:
    topic: Topic
    ranking: Ranking
    confidence: float


@dataclass(frozen=True)
class Cascade:
    """The cascade of one page."""

    page: Page
    analysis: PageAnalysis
    topic_builder: TopicBuilder
    ranker: NeighbourRanker

    def run_topic_only(self) -> CascadeSteps:
        """Rank by the whole page, whatever its stances."""
        ranking, terms = self.ranker.rank(self._page_topic, (yield self._page_topic) or ()), [*self._page_topic.terms]
        return CascadeResult("neutral", ranking, terms, Exclusions(), ranking, terms)

    def run(self, get_interests: Callable[[], Topic | None]) -> CascadeSteps:
        """Select the stage. `get_interests` is called only if the page has no usable subject."""
        neighbours = yield self._page_topic
        baseline = self._rank_topic(self._page_topic, neighbours, Exclusions())
        exclusions = find_exclusions(self.page, self.analysis, baseline.ranking.neighbours[:_BRAND_NEIGHBOUR_COUNT])
        stage, selected = yield from self._select_stage(baseline, neighbours, exclusions, get_interests)
        terms, baseline_terms = [*selected.topic.terms], [*baseline.topic.terms]
        return CascadeResult(stage, selected.ranking, terms, exclusions, baseline.ranking, baseline_terms)

    def _select_stage(
        self,
        baseline: _RankedTopic,
        neighbours: Sequence[Neighbour] | None,
        exclusions: Exclusions,
        get_interests: Callable[[], Topic | None],
    ) -> SearchSteps[tuple[Stage, _RankedTopic]]:
        negative_fraction = compute_stance_fraction(self.analysis, "negative")
        positive_fraction = compute_stance_fraction(self.analysis, "positive")
        if classify_tone(self.analysis) == "intention":
            intention = yield from self._search_topic(self._build_intention_topic(), exclusions)
            if intention.confidence >= _MIN_STAGE_CONFIDENCE:
                return "intention", intention
            if exclusions or negative_fraction >= _MIN_COMPLAINT_FRACTION:  # "I want another": the page says what.
                return "intention", self._rank_topic(self._page_topic, neighbours, exclusions)

        subject = baseline
        if is_negative_page := self._is_negative_page(exclusions):
            subject = self._rank_topic(Topic({}), (), exclusions)
        elif exclusions:
            topic = self._page_topic
            if negative_fraction >= _MIN_COMPLAINT_FRACTION:
                topic = self.topic_builder.blend_topics((1, self._build_group_topic(NON_NEGATIVE_GROUP)), (1, topic))
            subject = self._rank_topic(topic, neighbours, exclusions)
        if positive_fraction and subject.confidence < _MIN_STAGE_CONFIDENCE:
            topic = (
                self._build_group_topic(POSITIVE_GROUP)
                if is_negative_page
                else self._add_context(self._build_group_topic(POSITIVE_GROUP))
            )
            praise = yield from self._search_topic(topic, exclusions)
            threshold = _HIGH_CONFIDENCE if is_negative_page else _MIN_STAGE_CONFIDENCE
            if praise.confidence >= threshold:
                return "positive", praise
        if len(subject.topic.terms) >= (1 if subject.confidence >= _MIN_STAGE_CONFIDENCE else _MIN_SUBJECT_TERMS):
            return "positive" if positive_fraction > negative_fraction else "neutral", subject

        if interests_topic := get_interests():
            interests = yield from self._search_topic(interests_topic, exclusions)
            if interests.confidence >= _MIN_STAGE_CONFIDENCE:
                return "interests", interests
        return "category", subject

    def _search_topic(self, topic: Topic, exclusions: Exclusions) -> SearchSteps[_RankedTopic]:
        return self._rank_topic(topic, (yield topic), exclusions)

    def _rank_topic(self, topic: Topic, neighbours: Sequence[Neighbour] | None, exclusions: Exclusions) -> _RankedTopic:
        allowed = [ad for ad in neighbours or () if not exclusions.matches_ad(ad)]
        ranking = self.ranker.rank(topic, allowed, exclusions.words)
        return _RankedTopic(topic, ranking, ranking.confidence if allowed else float(neighbours is None))

    def _is_negative_page(self, exclusions: Exclusions) -> bool:
        """The criteria are strict: a wrong exclusion removes a few ads, but a wrong result here may remove all."""
        clauses = self.analysis.clauses
        complaint_confidences = [clause.confidence for clause in clauses if clause.stance == "negative"]
        return (
            classify_tone(self.analysis) == "negative"
            and max(complaint_confidences, default=0) >= _MIN_NEGATIVE_PAGE_CONFIDENCE
            and len(get_clause_indices(clauses, POSITIVE_GROUP)) <= _MAX_SARCASTIC_CLAUSES
            and (bool(exclusions) or compute_stance_fraction(self.analysis, "negative") >= _MIN_NEGATIVE_PAGE_FRACTION)
        )

    @cached_property
    def _page_topic(self) -> Topic:
        return self.topic_builder.build_topic(get_page_text(self.page), self.analysis.language)

    def _add_context(self, topic: Topic) -> Topic:
        return self.topic_builder.blend_topics((1, topic), (_CONTEXT_WEIGHT, self._page_topic))

    def _build_intention_topic(self) -> Topic:
        texts = get_clause_texts(self.page, self.analysis, INTENTION_GROUP)
        clauses = [_OTHER_SUPPLIER.sub(",", text) for text in texts]
        objects = [match[1] for clause in clauses for match in _INTENTION_OBJECT.finditer(clause)]
        topics = [self.topic_builder.build_topic("\n".join(lines)) for lines in (clauses, objects)]
        return self._add_context(self.topic_builder.blend_topics((1, topics[0]), (_OBJECT_WEIGHT, topics[1])))

    def _build_group_topic(self, group: str) -> Topic:
        text = "\n".join(get_clause_texts(self.page, self.analysis, group))
        return self.topic_builder.build_topic(text, self.analysis.language)
