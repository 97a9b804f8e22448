"""An author's long-term interests, from their other pages."""

from collections.abc import Sequence

from indexer.models.profiles.topic import Topic, TopicBuilder

MAX_AUTHOR_PAGES = 30
_CENTRALITY_EXPONENT = 3


def compute_interests(topics: Sequence[Topic], builder: TopicBuilder) -> Topic:
    """Return the sum of `topics`, each weighted by its similarity to the others, so a recurring subject dominates."""
    centralities = [sum(_compute_similarity(topic, other) for other in topics) for topic in topics]
    weights = [(centrality / max(centralities)) ** _CENTRALITY_EXPONENT for centrality in centralities]
    return builder.blend_topics(*zip(weights, topics, strict=True))


def _compute_similarity(first: Topic, second: Topic) -> float:
    term_similarity = sum(weight * second.terms.get(term, 0.0) for term, weight in first.terms.items())
    if first.vector is None or second.vector is None:
        return term_similarity
    return term_similarity + max(0.0, float(first.vector @ second.vector))
