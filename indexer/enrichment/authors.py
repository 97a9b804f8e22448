"""Looks up an author's other pages, for a page that has no subject of its own to advertise."""

from dataclasses import dataclass

from indexer.client.search import search_hits
from indexer.domain.records import Page
from indexer.domain.types import Json
from indexer.models.profiles.interests import MAX_AUTHOR_PAGES, compute_interests
from indexer.models.profiles.site_statistics import MAX_SAMPLED_CHARACTERS
from indexer.models.profiles.topic import Topic, TopicBuilder
from indexer.storage.store import Store

AUTHOR_DEPENDENT_PAGES_QUERY: Json = {
    "bool": {"filter": [{"terms": {"stage": ["interests", "category"]}}, {"exists": {"field": "author"}}]}
}
"""Matches the pages whose profiles depend on other pages."""


@dataclass(frozen=True)
class AuthorLookup:
    """Reads the pages of `index`, which is None if no pages are indexed."""

    store: Store
    index: str | None
    topic_builder: TopicBuilder

    def get_interests(self, page: Page) -> Topic | None:
        """Return the recurring topic of the author's other pages, or None if there are none."""
        if not page.author or not self.index:
            return None
        excluded = [{"term": {"id": page.id}}, {"term": {"tone": "negative"}}, {"term": {"withheld": True}}]
        required = [{"term": {"author": page.author}}, {"exists": {"field": "terms"}}]
        body = {
            "size": MAX_AUTHOR_PAGES,
            "sort": [{"id": {"order": "asc"}}],
            "_source": {"includes": ["title", "text", "language"]},
            "query": {"bool": {"filter": required, "must_not": excluded}},
        }
        sources = [hit["_source"] for hit in search_hits(self.store.engine, self.index, body)]
        topics = [self._build_topic(source) for source in sources]
        return compute_interests(topics, self.topic_builder) if topics else None

    def _build_topic(self, source: Json) -> Topic:
        """The stored `terms` are not used: they depend on whether that page has been profiled for the live ads yet."""
        text = f"{source.get('title', '')}\n{source.get('text', '')}"[:MAX_SAMPLED_CHARACTERS]
        return self.topic_builder.build_topic(text, source["language"])
